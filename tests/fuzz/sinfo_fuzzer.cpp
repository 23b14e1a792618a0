#include <cstdint>
#include <cstdlib>
#include <string>

#include "sextant/analysis/usage/site_capacity.hpp"
#include "sextant/base/error.hpp"
#include "sextant/query/usage_settings.hpp"
#include "sextant/scheduler/slurm/sacctmgr/sizes.hpp"
#include "sextant/scheduler/slurm/sinfo/nodes.hpp"

// sinfo's list of nodes, and the same bytes as sacctmgr's events and as the value of --capacity, --rate and
// --month.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    const std::string text(reinterpret_cast<const char*>(data), size);
    const auto unless_refused = [](auto read) {
        try {
            read();
        } catch (const Error&) {
            return;
        }
    };
    unless_refused([&] {
        InputStream input = InputStream::from_memory("input", text);
        for (const SiteNode& node : sinfo::read_nodes(input)) {
            if (node.name.empty() || node.cpus < 0 || node.mem_bytes < 0) std::abort();
        }
    });
    unless_refused([&] {
        InputStream input = InputStream::from_memory("input", text);
        const SiteNode node{"n1", "batch", 8, 1024, 1};
        for (const auto& pool : analysis::pools_of_site("", {&node, 1}, sacctmgr::read_sizes(input))) {
            if (pool.span.from > pool.span.to) std::abort();
        }
    });
    unless_refused([&] { query::parse_capacity({&text, 1}); });
    unless_refused([&] { query::parse_rates({&text, 1}); });
    unless_refused([&] { query::parse_month(text, Zone::utc()); });
    return 0;
}
