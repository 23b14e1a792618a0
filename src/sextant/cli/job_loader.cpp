#include "sextant/cli/job_loader.hpp"

#include "sextant/query/configuration.hpp"

namespace sextant::cli {

void JobLoader::declare(Flags& flags) {
    flags.text("--html", "FILE", html, "Also write a self-contained page");
    flags.text("--svg", "FILE", svg, "Also write the charts as one figure");
    flags.text("--config", "FILE", config_, "Thresholds, over those of $SEXTANT_CONFIG or /etc/sextant.conf");
    accounting_.declare_format(flags);
}

analysis::Thresholds JobLoader::thresholds() const {
    return query::site_thresholds(config_);
}

query::LoadedJob JobLoader::load(const query::JobQuery& query, Session& session) const {
    for (const auto& named : {query.inputs, query.shared_inputs, {config_}})
        session.protect(named, {html, svg});
    query::LoadedJob loaded = query::load_job(query, accounting_.options, thresholds(), session.context());
    session.protect(loaded.files, {html, svg});
    return loaded;
}

}  // namespace sextant::cli
