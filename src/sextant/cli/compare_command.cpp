#include <algorithm>

#include "sextant/base/error.hpp"
#include "sextant/cli/command.hpp"
#include "sextant/cli/job_loader.hpp"
#include "sextant/query/columns/job.hpp"
#include "sextant/query/job_json.hpp"
#include "sextant/render/job_view.hpp"
#include "sextant/render/svg/figure.hpp"

namespace sextant::cli {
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
        flags.positionals("A B [INPUT...]", arguments_,
                          "Two ids or files of one job each, then where to find the rest");
        loader_.declare(flags);
    }

    void run(Session& session) override {
        if (arguments_.size() < 2) throw UsageError("name two jobs, by id or by file");
        if (std::find(arguments_.begin() + 2, arguments_.end(), "-") != arguments_.end()) {
            throw UsageError("standard input cannot be searched for both jobs; save it to a file");
        }
        const query::LoadedJob first = load(arguments_[0], session);
        const query::LoadedJob second = load(arguments_[1], session);
        const auto& a = first.report;
        const auto& b = second.report;
        if (!loader_.svg.empty()) {
            const auto title = "A is " + render::job_title(a) + ". B is " + render::job_title(b) + ".";
            write_file(loader_.svg, render::render_svg(title, render::comparison_charts(a, b)));
        }
        if (!loader_.html.empty())
            write_file(loader_.html, render::comparison_page(a, b, session.context().zone));

        const auto format = session.format();
        if (format == table::Format::text) {
            session.output().write(render::comparison_screen(a, b, session.writer_options()));
        } else if (format == table::Format::json || format == table::Format::jsonl) {
            table::JsonBuilder json(session.context().zone, format == table::Format::json);
            query::add_comparison_json(json, a, b);
            session.output().write(json.finish());
        } else {
            session.print_table(analysis::compared_fields(), analysis::compare_jobs(a, b).figures);
        }
    }

private:
    query::LoadedJob load(const std::string& argument, Session& session) const {
        query::JobQuery query{.shared_inputs = {arguments_.begin() + 2, arguments_.end()}};
        query.take_id_or_input(argument);
        return loader_.load(query, session);
    }

    std::vector<std::string> arguments_;
    JobLoader loader_;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() {
    return std::make_unique<CompareCommand>();
}

}  // namespace sextant::cli
