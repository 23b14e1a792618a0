#include <fmt/format.h>

#include "sextant/base/error.hpp"
#include "sextant/commands/accounting_flags.hpp"
#include "sextant/commands/command.hpp"
#include "sextant/commands/stack_flags.hpp"
#include "sextant/query/outputs.hpp"
#include "sextant/query/stacks.hpp"
#include "sextant/render/stacks/formats.hpp"
#include "sextant/render/terminal/hot_places.hpp"

namespace sextant::commands {
namespace {

class StacksCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"stacks",
                "Print a recording's call stacks, for flame graphs and pprof",
                {"sextant stacks 1234 > 1234.folded", "sextant stacks recording/ --format pprof -o cpu.pb.gz",
                 "sextant stacks 1234 --rank 0 --from 10m --format text"},
                false};
    }

    void declare(Flags& flags) override {
        flags.positionals("[ID|NAME] [INPUT...]", request_.arguments,
                          "The job (default: your latest), and its recording or an export");
        flags.choice("--format", {"folded", "pprof", "text"}, format_,
                     "Output format (default: pprof for a file named *.pb.gz or *.pprof, else folded)");
        flags.text("-o,--output", "FILE", path_, "Write to FILE instead of standard output");
        declare_stack_choice(flags, choice_);
        flags.toggle("--last", choice_.last_command, "Only the recorded command that ended last");
        declare_config(flags, request_.config);
        accounting_.declare_cluster(flags);
    }

    void run(Session& session) override {
        if (format_.empty())
            format_ = path_.ends_with(".pb.gz") || path_.ends_with(".pprof") ? "pprof" : "folded";
        query::check_outputs_apart(request_.arguments, {path_});
        query::check_report_path(path_, format_ == "pprof" ? "compressed" : "text");
        if (path_.empty()) check_destination(session.output());

        request_.options = accounting_.options;
        const query::StacksResult result = query::read_stacks(request_, choice_, session.context());
        query::check_outputs_apart(result.files, {path_});
        query::check_outputs_apart({request_.config}, {path_});
        session.protect(request_.arguments);
        session.protect(result.files);
        if (format_ != "text") check_for_stacks(result);
        if (path_.empty()) return write(result.chosen, session.output());
        Output file(path_, session.access_for(path_));
        check_destination(file);
        write(result.chosen, file);
        file.commit();
    }

private:
    void check_destination(const Output& output) const {
        if (format_ != "pprof") return;
        if (output.descriptor() < 0) throw UsageError("pprof's format is not text; name a file with output");
        if (Terminal::behind(output.descriptor()).interactive)
            throw UsageError("pprof's format is not for a terminal; add -o FILE");
    }

    static void check_for_stacks(const query::StacksResult& result) {
        const analysis::ChosenStacks& chosen = result.chosen;
        if (!chosen.selection.stacks.empty()) return;
        std::string message =
            "the recording has no stacks" + (chosen.part.empty() ? "" : " in " + chosen.part);
        for (const auto& [source, reason] : result.refusals) {
            if (source == "perf" || source == "python" || source == "stacks")
                message += fmt::format("\n  {}: {}", source, reason);
        }
        throw Error(message);
    }

    void write(const analysis::ChosenStacks& chosen, Output& output) const {
        if (format_ == "folded") return render::write_folded(*chosen.stacks, chosen.selection, output);
        if (format_ == "pprof") return render::write_pprof(*chosen.stacks, chosen.filter, output);
        output.write(render::hot_places_block(analysis::summarise_places(chosen),
                                              Terminal::behind(output.descriptor())));
    }

    query::JobRequest request_;
    AccountingFlags accounting_;
    analysis::StackChoice choice_;
    std::string format_;
    std::string path_;
};

}  // namespace

std::unique_ptr<Command> make_stacks_command() {
    return std::make_unique<StacksCommand>();
}

}  // namespace sextant::commands
