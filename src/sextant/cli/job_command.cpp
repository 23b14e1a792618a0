#include "sextant/base/error.hpp"
#include "sextant/cli/command.hpp"
#include "sextant/cli/job_loader.hpp"
#include "sextant/query/columns/job.hpp"
#include "sextant/query/job_json.hpp"
#include "sextant/render/job_view.hpp"
#include "sextant/render/svg/figure.hpp"

namespace sextant::cli {
namespace {

class JobCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"job",
                "Explain one job: what it did, what was wrong and what to request next time",
                {"sextant job 1025", "sextant job job_1025.h5 sacct.txt --html 1025.html",
                 "sextant job 1016_3 profile/ sacct.txt --format json"}};
    }

    void declare(Flags& flags) override {
        flags.positionals(
            "[ID] [INPUT...]", arguments_,
            "Profiles, accounting records or folders; with none, sacct and Slurm's profile folder");
        loader_.declare(flags);
        flags.choice("--table", {"job", "steps", "nodes", "findings", "advice"}, table_,
                     "Print only this table (default for CSV and Parquet: steps)");
        flags.toggle("--show-config", show_config_, "Print the thresholds in force, as a configuration file");
    }

    void run(Session& session) override {
        if (show_config_) return session.output().write(analysis::format_thresholds(loader_.thresholds()));
        if (arguments_.empty()) throw UsageError("name a job id, a profile or an accounting record");
        query::JobQuery query;
        query.take_id_or_input(arguments_.front());
        query.inputs.insert(query.inputs.end(), arguments_.begin() + 1, arguments_.end());

        const query::LoadedJob loaded = loader_.load(query, session);
        const auto& job = loaded.report;
        if (!loader_.svg.empty())
            write_file(loader_.svg, render::render_svg(render::job_title(job), render::job_charts(job)));
        if (!loader_.html.empty()) write_file(loader_.html, render::job_page(job, session.context().zone));
        print(job, session);
    }

private:
    void print(const analysis::JobReport& job, Session& session) const {
        using table::Format;
        const Format format = session.format();
        if (table_ == "job") return session.print_table(analysis::report_fields(), std::span(&job, 1));
        if (table_ == "nodes") return session.print_table(analysis::node_report_fields(), job.nodes());
        if (table_ == "findings") return session.print_table(analysis::finding_fields(), job.findings);
        if (table_ == "advice") return session.print_table(analysis::advice_fields(), job.advice.requests);
        if (table_ == "steps" || format == Format::csv || format == Format::parquet) {
            return session.print_table(analysis::step_report_fields(), job.steps);
        }
        if (format == Format::text)
            return session.output().write(render::job_screen(job, session.writer_options()));
        table::JsonBuilder json(session.context().zone, format == Format::json);
        sextant::query::add_job_json(json, job);
        session.output().write(json.finish());
    }

    std::vector<std::string> arguments_;
    JobLoader loader_;
    std::string table_;
    bool show_config_ = false;
};

}  // namespace

std::unique_ptr<Command> make_job_command() {
    return std::make_unique<JobCommand>();
}

}  // namespace sextant::cli
