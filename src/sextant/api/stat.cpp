#include "sextant/stat.hpp"

#include "sextant/api/call.hpp"
#include "sextant/datafile/stat.hpp"

namespace sextant::api {

FileStat stat_file(const std::string& path, const Options& options, const std::string& event_id) {
    FileStat stat;
    run_call(options, [&](const Context& context) {
        datafile::StatRequest request;
        if (!event_id.empty()) request.event_id = datafile::EventId::parse(event_id);
        datafile::FileStats found = datafile::stat_file(path, request, context);
        stat = {found.groups.size() - 1, found.total().datasets, found.total().logical_bytes,
                found.total().stored_bytes};
        if (found.events) stat.event_bytes = std::move(found.events->bytes);
        if (found.graphs) {
            for (const datafile::Graph& graph : found.graphs->all)
                stat.graphs.push_back({graph.name, graph.bytes, graph.hits, graph.edges});
        }
        for (const datafile::Finding& one : found.findings)
            stat.findings.push_back({one.code, one.table, one.count, one.first_row, one.message});
    });
    return stat;
}

}  // namespace sextant::api
