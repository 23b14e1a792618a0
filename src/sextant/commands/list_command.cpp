#include "sextant/commands/command.hpp"
#include "sextant/query/list.hpp"
#include "sextant/render/terminal/list_screen.hpp"

namespace sextant::commands {
namespace {

class ListCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"list",
                "List the steps, nodes, series and fields in a profile or recording",
                {"sextant list job_1025.h5", "sextant list 1025 profile/"}};
    }

    void declare(Flags& flags) override {
        flags.positionals("[ID] [INPUT...]", request_.arguments,
                          "A raw job id, to choose one job; then profiles, recordings or folders (default: "
                          "Slurm's profile folder)");
    }

    void run(Session& session) override {
        session.plan_outputs(request_.arguments);
        const query::ListResult result = query::list_profiles(request_, session.context());
        session.protect(result.files);
        if (!session.for_screen()) return query::write_list(result, session.tables());
        session.output().write(render::list_screen(result, session.writer_options()));
    }

private:
    query::ListRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_list_command() {
    return std::make_unique<ListCommand>();
}

}  // namespace sextant::commands
