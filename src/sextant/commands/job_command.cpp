#include "sextant/commands/command.hpp"
#include "sextant/commands/job_flags.hpp"
#include "sextant/commands/stack_flags.hpp"
#include "sextant/query/configuration.hpp"
#include "sextant/query/job_json.hpp"
#include "sextant/render/job_view.hpp"
#include "sextant/render/svg/figure.hpp"

namespace sextant::commands {
namespace {

class JobCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"job",
                "Explain a job or array: why it waits, failed, hung or was slow",
                {"sextant job", "sextant job 1025", "sextant job 1025 --rank 3 --table functions",
                 "sextant job job_1025.h5 sacct.txt --html 1025.html",
                 "sextant job 1016_3 profile/ sacct.txt --format json"}};
    }

    void declare(Flags& flags) override {
        flags.positionals("[ID|NAME] [INPUT...]", job_.arguments,
                          "The job (default: your latest), then its recording, profile or the scheduler's "
                          "records (default: ask the scheduler)");
        job_.declare(flags);
        flags.choice("--table", query::job_table_names(), table_,
                     "Print only this table (default for CSV and Parquet: steps, or an array's tasks)");
        declare_stack_choice(flags, choice_);
        flags.text("--log", "FILE", log_, "The job's output file (default: search for it)");
        flags.toggle("--no-log", skip_log_, "Do not read or quote the job's output");
        flags.toggle("--show-config", show_config_, "Print the thresholds in force, as a configuration file");
    }

    void run(Session& session) override {
        query::JobRequest request = job_.request(session);
        request.log = log_;
        request.skip_log = skip_log_;
        if (show_config_)
            return session.output().write(analysis::format_thresholds(query::site_thresholds(job_.config)));

        const query::JobResult result = query::explain_job(request, session.context());
        session.protect(result.files);
        const auto& job = result.report;
        if (!job_.svg.empty())
            session.write_figure(job_.svg,
                                 render::render_svg(render::job_title(job), render::job_charts(job)));
        if (!job_.html.empty()) {
            const auto sources = session.sources(result.files, request.options.filter);
            session.write_page(job_.html, render::job_page(job, sources, session.context().zone));
        }
        print(job, session);
    }

private:
    void print(const analysis::JobReport& job, Session& session) const {
        using table::Format;
        const Format format = session.format();
        if (!table_.empty() || format == Format::csv || format == Format::parquet)
            return query::write_job_table(job,
                                          !table_.empty() ? table_
                                          : job.array     ? "tasks"
                                                          : "steps",
                                          choice_, format == Format::text, session.tables());
        if (format == Format::text)
            return session.output().write(render::job_screen(job, choice_, session.writer_options()));
        table::JsonBuilder json(session.context().zone, format == Format::json);
        query::add_job_json(json, job, choice_);
        session.output().write(json.finish());
    }

    JobFlags job_;
    analysis::StackChoice choice_;
    std::string table_;
    std::string log_;
    bool skip_log_ = false;
    bool show_config_ = false;
};

}  // namespace

std::unique_ptr<Command> make_job_command() {
    return std::make_unique<JobCommand>();
}

}  // namespace sextant::commands
