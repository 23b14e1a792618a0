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
                "Put two jobs side by side: time, cost, efficiency, memory and energy",
                {"sextant compare 1023 1025",
                 "sextant compare job_1023.h5 job_1025.h5 sacct.txt --html both.html"}};
    }

    void declare(Flags& flags) override {
        flags.positionals("A B [INPUT...]", jobs_.arguments,
                          "Two ids or files of one job each, then where to find the rest");
        jobs_.declare(flags);
    }

    void run(Session& session) override {
        const query::CompareResult result = query::compare_jobs(jobs_.request(session), session.context());
        session.protect(result.a.files);
        session.protect(result.b.files);
        const auto& a = result.a.report;
        const auto& b = result.b.report;
        if (!jobs_.svg.empty()) {
            const auto title = "A is " + render::job_title(a) + ". B is " + render::job_title(b) + ".";
            session.write_figure(jobs_.svg, render::render_svg(title, render::comparison_charts(a, b)));
        }
        if (!jobs_.html.empty()) {
            auto sources = session.sources(result.a.files, jobs_.accounting.options.filter);
            sources.inputs.insert(sources.inputs.end(), result.b.files.begin(), result.b.files.end());
            session.write_page(jobs_.html, render::comparison_page(a, b, sources, session.context().zone));
        }

        const auto format = session.format();
        if (format == table::Format::text) {
            session.output().write(render::comparison_screen(a, b, session.writer_options()));
        } else if (format == table::Format::json || format == table::Format::jsonl) {
            table::JsonBuilder json(session.context().zone, format == table::Format::json);
            query::add_comparison_json(json, a, b);
            session.output().write(json.finish());
        } else {
            query::write_comparison(result, session.tables());
        }
    }

private:
    JobFlags jobs_;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() {
    return std::make_unique<CompareCommand>();
}

}  // namespace sextant::commands
