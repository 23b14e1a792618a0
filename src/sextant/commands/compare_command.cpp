#include "sextant/commands/command.hpp"
#include "sextant/commands/job_flags.hpp"
#include "sextant/query/compare.hpp"
#include "sextant/render/comparison_view.hpp"
#include "sextant/render/svg/figure.hpp"

namespace sextant::commands {
namespace {

class CompareCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"compare",
                "Compare two jobs, or find the best number of CPUs from three or more",
                {"sextant compare 1023 1025", "sextant compare runs/np1 runs/np2 runs/np4 runs/np8",
                 "sextant compare job_1023.h5 job_1025.h5 sacct.txt --html both.html"}};
    }

    void declare(Flags& flags) override {
        flags.positionals(
            "A B [C...] [INPUT...]", jobs_.arguments,
            "Two or more jobs, each an id, file or folder; then any inputs that hold their records");
        jobs_.declare(flags);
        flags.choice("--table", {"figures", "runs", "functions"}, table_,
                     "Print only this table (default for CSV and Parquet: figures for two jobs, else runs)");
    }

    void run(Session& session) override {
        const query::CompareResult result = query::compare_jobs(jobs_.request(session), session.context());
        std::vector<std::string> files;
        for (const query::JobResult& job : result.jobs)
            files.insert(files.end(), job.files.begin(), job.files.end());
        session.protect(files);
        const analysis::Comparison& comparison = result.comparison;
        if (!jobs_.svg.empty()) {
            session.write_figure(jobs_.svg, render::render_svg(render::comparison_title(comparison),
                                                               render::comparison_charts(comparison)));
        }
        if (!jobs_.html.empty()) {
            const auto sources = session.sources(files, jobs_.accounting.options.filter);
            session.write_page(jobs_.html,
                               render::comparison_page(comparison, sources, session.context().zone));
        }

        using table::Format;
        const Format format = session.format();
        if (!table_.empty() || format == Format::csv || format == Format::parquet) {
            query::write_comparison(comparison, table_, session.tables());
        } else if (format == Format::text) {
            session.output().write(render::comparison_screen(comparison, session.writer_options()));
        } else {
            table::JsonBuilder json(session.context().zone, format == Format::json);
            query::add_comparison_json(json, comparison);
            session.output().write(json.finish());
        }
    }

private:
    JobFlags jobs_;
    std::string table_;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() {
    return std::make_unique<CompareCommand>();
}

}  // namespace sextant::commands
