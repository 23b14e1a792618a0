#include "sextant/query/configuration.hpp"

#include <cmath>
#include <cstdlib>

#include "sextant/base/io/input_stream.hpp"
#include "sextant/base/io/paths.hpp"

namespace sextant::query {

analysis::Thresholds site_thresholds(const std::string& own_file) {
    constexpr const char* usual_file = "/etc/sextant.conf";
    const char* named = std::getenv("SEXTANT_CONFIG");
    const std::string site_file = named != nullptr ? named : (is_file(usual_file) ? usual_file : "");
    analysis::Thresholds thresholds;
    for (const std::string& path : {site_file, own_file}) {
        if (!path.empty())
            thresholds = analysis::parse_thresholds(read_configuration(path), path, thresholds);
    }
    return thresholds;
}

accounting::ReadOptions with_site_settings(accounting::ReadOptions options,
                                           const analysis::Thresholds& thresholds) {
    options.site_settings = thresholds.of_schedulers;
    if (thresholds.sampling_interval_s > 0) {
        options.sample_interval_s = static_cast<std::uint16_t>(std::ceil(thresholds.sampling_interval_s));
    } else {
        input::read_site_sampling(options);
    }
    return options;
}

}  // namespace sextant::query
