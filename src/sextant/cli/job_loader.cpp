#include "sextant/cli/job_loader.hpp"

#include "sextant/lookup/configuration.hpp"

namespace sextant::cli {

void JobLoader::declare(Flags& flags) {
    flags.text("--html", "FILE", html, "Also write a self-contained page");
    flags.text("--svg", "FILE", svg, "Also write the charts as one figure");
    flags.text("--config", "FILE", config_, "Thresholds, over those of $SEXTANT_CONFIG or /etc/sextant.conf");
    accounting_.declare_format(flags);
}

analysis::Thresholds JobLoader::thresholds() const {
    return lookup::site_thresholds(config_);
}

lookup::LoadedJob JobLoader::load(const lookup::JobQuery& query, Session& session) const {
    for (const auto& named : {query.inputs, query.shared_inputs, {config_}})
        session.protect(named, {html, svg});
    lookup::LoadedJob loaded = lookup::load_job(query, accounting_.options, thresholds(), session.context());
    session.protect(loaded.files, {html, svg});
    return loaded;
}

}  // namespace sextant::cli
