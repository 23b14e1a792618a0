#include "sextant/import/export/jobstats_text.hpp"

#include "sextant/import/export/stored_json.hpp"
#include "sextant/table/json.hpp"

namespace sextant::exports {

std::string jobstats_text(std::span<const accounting::NodeStats> nodes) {
    if (nodes.empty()) return {};
    table::JsonBuilder json(Zone::utc(), /*indented=*/false);
    json.begin_array();
    for (const accounting::NodeStats& node : nodes) {
        json.begin_object().member("node", node.node).member("cpus", node.cpus).member("cpu_s", node.cpu_s);
        json.member("mem_used_bytes", node.mem_used_bytes).member("mem_total_bytes", node.mem_total_bytes);
        json.key("gpus").begin_array();
        for (const auto& gpu : node.gpus) {
            json.begin_object().member("index", gpu.index).member("utilization", gpu.utilization);
            json.member("mem_used_bytes", gpu.mem_used_bytes).member("mem_total_bytes", gpu.mem_total_bytes);
            json.end_object();
        }
        json.end_array().end_object();
    }
    return json.end_array().finish();
}

std::vector<accounting::NodeStats> parse_jobstats_text(std::string_view text) {
    thread_local StoredJson::Parser parser;
    std::vector<accounting::NodeStats> nodes;
    for (const StoredJson& node : StoredJson::parse(parser, text, "jobstats").items()) {
        nodes.push_back({node["node"].text(), node["cpus"].real(), node["cpu_s"].real(),
                         node["mem_used_bytes"].real(), node["mem_total_bytes"].real()});
        for (const StoredJson& gpu : node["gpus"].items()) {
            nodes.back().gpus.push_back({gpu["index"].text(), gpu["utilization"].real(),
                                         gpu["mem_used_bytes"].real(), gpu["mem_total_bytes"].real()});
        }
    }
    return nodes;
}

}  // namespace sextant::exports
