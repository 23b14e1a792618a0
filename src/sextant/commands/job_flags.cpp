#include "sextant/commands/job_flags.hpp"

namespace sextant::commands {

void JobFlags::declare(Flags& flags) {
    flags.text("--html", "FILE", html, "Also write the report as a web page");
    flags.text("--svg", "FILE", svg, "Also write the charts as one image");
    declare_config(flags, config);
    accounting.declare_cluster(flags);
    accounting.declare_format(flags);
}

query::JobRequest JobFlags::request(Session& session) const {
    session.plan_outputs(arguments, html, svg);
    session.protect({config});
    return {arguments, accounting.options, config};
}

}  // namespace sextant::commands
