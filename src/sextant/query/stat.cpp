#include "sextant/query/stat.hpp"

#include <cstdint>
#include <numeric>

#include "sextant/base/error.hpp"
#include "sextant/datafile/tables.hpp"

namespace sextant::query {

void stat_files(const StatRequest& request, const Context& context, const StatVisitor& visit) {
    using Table = StatRequest::Table;
    if (request.files.empty()) throw UsageError("name an HDF5 file");
    const bool several = request.files.size() > 1;
    if (several && request.for_page) throw UsageError("a page is of one file; name only one");
    if (several && request.table != Table::none) throw UsageError("this table is of one file; name only one");

    datafile::StatRequest options = request.options;
    options.list_datasets = request.table == Table::tree || request.table == Table::datasets;
    options.find_events = request.for_page || (!options.list_datasets && request.table != Table::graphs);

    bool any = false;
    for (const std::string& path : request.files) {
        datafile::FileStats stats;
        try {
            stats = datafile::stat_file(path, options, context);
        } catch (const UsageError&) {
            throw;
        } catch (const Error& error) {
            if (!several) throw;
            context.diagnostics.damage(error.what());
            continue;
        }
        for (const datafile::Finding& finding : stats.findings)
            context.diagnostics.damage(finding.message + " [" + finding.code + "]");
        visit(stats);
        any = true;
    }
    if (!any) throw Error("none of the files could be read");
}

void write_stat_table(const datafile::FileStats& stats, const StatRequest& request,
                      const table::OpenTable& open) {
    using Table = StatRequest::Table;
    if (request.table == Table::tree)
        return write_table(open, datafile::tree_fields(), size_tree(stats, request.depth.value_or(SIZE_MAX)));
    if (request.table == Table::datasets)
        return write_table(open, datafile::dataset_fields(), stats.datasets);
    if (request.table == Table::graphs) {
        if (!stats.graphs)
            throw Error(stats.path + ": has no graphs: nothing in it holds an edge_index array");
        return write_table(open, datafile::graph_fields(), stats.graphs->all);
    }
    if (!stats.events) throw Error(stats.path + ": has no events; name their ID column with -e");
    const auto& events = *stats.events;
    if (request.table == Table::ranks && events.partition)
        return write_table(open, rank_fields(events), events.partition->best.ranks);
    std::vector<std::size_t> indexes(events.count());
    std::iota(indexes.begin(), indexes.end(), 0);
    write_table(open, event_fields(events), indexes);
}

}  // namespace sextant::query
