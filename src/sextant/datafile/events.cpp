#include "sextant/datafile/events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/datafile/key_check.hpp"

namespace sextant::datafile {
namespace {

constexpr std::uint64_t max_events = 200'000'000;
/// Deflate packs 300 equal IDs into a byte, and each event takes about 60 bytes of memory.
constexpr std::uint64_t max_events_of_small_file = 8'000'000;
constexpr std::uint64_t usual_id_parts = 3;
constexpr std::uint64_t max_id_parts = 16;

/// The members of one kind. What cannot be read is passed over, as the walk has reported it.
template <typename Visit>
void for_each_member(LinkedFiles& files, const Located& group, hdf5::ObjectKind kind, const Visit& visit) {
    for (const hdf5::Link& link : files.handles()[group.file].links(group.object)) {
        try {
            const Located member = files.follow(group, link);
            if (files.handles()[member.file].kind(member.object) == kind) visit(member);
        } catch (const Error&) {
            continue;
        }
    }
}

TableColumns list_columns(LinkedFiles& files, const Located& group) {
    TableColumns table{.group = group.object};
    for_each_member(files, group, hdf5::ObjectKind::dataset, [&](const Located& member) {
        Column column{member.file, files.handles()[member.file].dataset(member.object)};
        if (!column.dataset.shape.empty()) table.all.push_back(std::move(column));
    });
    return table;
}

const Column* column_named(const TableColumns& table, std::string_view name) {
    const auto found = std::find_if(table.all.begin(), table.all.end(),
                                    [&](const Column& each) { return each.name() == name; });
    return found == table.all.end() ? nullptr : &*found;
}

bool can_identify(const Column* column) {
    return column != nullptr && column->holds_integers() && column->width() > 0 &&
           column->width() <= max_id_parts;
}

class EventAnalysis {
public:
    EventAnalysis(LinkedFiles& files, const StatRequest& request, const Context& context, FileStats& stats)
        : files_(files), request_(request), context_(context), stats_(stats) {}

    /// Throws MissingEventId if the file has no such columns.
    void open_event_table(EventId id) {
        const std::optional<Located> group = files_.find(files_.root(), id.table);
        if (!group || files_.handles()[group->file].kind(group->object) != hdf5::ObjectKind::group) {
            throw MissingEventId(fmt::format("{}: there is no group {}", stats_.path, id.table), true);
        }
        event_table_ = list_columns(files_, *group);
        // An event number repeats between subruns.
        if (id.columns.size() == 1 && id.columns[0] != "run" && id.columns[0] != "subrun" &&
            can_identify(column_named(event_table_, "run")) &&
            can_identify(column_named(event_table_, "subrun"))) {
            id.columns.insert(id.columns.begin(), {"run", "subrun"});
            id_is_inferred_ = true;
        }
        for (const std::string& name : id.columns) {
            const Column* column = column_named(event_table_, name);
            const std::string place = fmt::format("{}: {}", stats_.path, group->object.path_of(name));
            if (column == nullptr) throw MissingEventId(place + ": there is no such column", false);
            if (!can_identify(column)) {
                throw MissingEventId(
                    fmt::format("{}: an event ID must be 1 to {} integers a row", place, max_id_parts),
                    false);
            }
            event_table_.ids.push_back(column);
        }
        event_group_ = *group;
    }

    Events run() {
        EventIndex index = read_ids();
        if (index.duplicates().count > 0 && add_overlay_ids()) index = read_ids();
        list_tables();
        events_.bytes.assign(index.events(), 0);
        events_.keys_checked = !request_.trust_keys;
        if (index.duplicates().count > 0) {
            report(key_finding("duplicate_ids", event_table_.group, event_table_.ids.back()->dataset.object,
                               index.duplicates(), "with the ID of an earlier event"));
        }
        check_tables(index);
        events_.largest = largest_indexes(events_.bytes, request_.top);
        std::vector<std::uint64_t> sizes = events_.bytes;
        std::erase(sizes, 0);
        events_.non_empty_bytes = Distribution(std::move(sizes));
        return std::move(events_);
    }

private:
    /// NOvA's simulation uses each event number again in every cycle and batch.
    bool add_overlay_ids() {
        if (!id_is_inferred_) return false;
        std::vector<const Column*>& ids = event_table_.ids;
        const std::size_t before = ids.size();
        for (const char* name : {"cycle", "batch"}) {
            const Column* column = column_named(event_table_, name);
            if (can_identify(column) && column != ids.back()) ids.insert(ids.end() - 1, column);
        }
        return ids.size() > before;
    }

    /// The tables are the event table and the groups beside it.
    void list_tables() {
        const std::string& path = event_group_.object.path;
        const Located parent =
            files_.find(files_.root(), path.substr(0, path.rfind('/'))).value_or(files_.root());
        const auto identity = [](const Located& group) {
            return std::pair(group.file, group.object.address);
        };
        std::set seen{identity(event_group_)};
        for_each_member(files_, parent, hdf5::ObjectKind::group, [&](const Located& group) {
            if (group.object.path != path && !seen.insert(identity(group)).second) return;
            assign_roles(tables_.emplace_back(list_columns(files_, group)));
        });
    }

    void assign_roles(TableColumns& table) {
        for (const Column* model : event_table_.ids) {
            const Column* column = column_named(table, model->name());
            if (can_identify(column) && column->width() == model->width()) table.ids.push_back(column);
        }
        if (table.ids.size() != event_table_.ids.size()) table.ids.clear();
        const std::string base(event_table_.ids.back()->name());
        table.seq = column_named(table, base + ".seq");
        table.seq_cnt = column_named(table, base + ".seq_cnt");

        EventTable& summary =
            events_.tables.emplace_back(EventTable{.name = std::string(table.group.name())});
        std::set<std::pair<const LinkedFile*, std::uint64_t>> counted;  // A column may have several names.
        const auto is_new = [&](const Column& column) {
            return counted.emplace(column.file, column.dataset.object.address).second;
        };
        for (const Column* key : {column_named(table, base), table.seq, table.seq_cnt}) {
            if (key != nullptr) is_new(*key);
        }
        for (const Column& column : table.all) {
            if (&column == table.seq || &column == table.seq_cnt) continue;
            table.values.push_back(&column);
            if (is_new(column)) summary.row_bytes += column.dataset.row_bytes();
        }
    }

    /// Every part of every ID is held in memory.
    void require_events_within(std::uint64_t events, const IntegerRows& ids, std::string_view scope) const {
        const std::uint64_t limit = std::min(events, usual_id_parts * events / ids.width());
        if (ids.rows() <= limit) return;
        throw Error(fmt::format("{}: {}: has {} events; the limit is {}{}", stats_.path, events_.id_dataset,
                                format_count(ids.rows()), format_count(limit), scope));
    }

    EventIndex read_ids() {
        IntegerRows ids(files_.handles(), event_table_.ids);
        events_.id_dataset = event_table_.ids.back()->dataset.object.path;
        events_.id_width = ids.width();
        require_events_within(max_events, ids, "");
        const std::uint64_t file_bytes = std::min(stats_.file_bytes + stats_.linked_file_bytes, max_events);
        require_events_within(std::max(max_events_of_small_file, file_bytes), ids, " for a file of its size");
        std::span<const std::int64_t> some = ids.next();
        // Only now has the reader judged whether the declared size can be true.
        events_.ids.clear();
        events_.ids.reserve(ids.rows() * ids.width());
        for (; !some.empty(); some = ids.next())
            events_.ids.insert(events_.ids.end(), some.begin(), some.end());
        return {events_.ids, events_.id_width};
    }

    void check_tables(const EventIndex& index) {
        // Longest first, so that no thread starts a long table when the others are nearly done.
        std::vector<std::uint64_t> lengths;
        lengths.reserve(tables_.size());
        for (const TableColumns& table : tables_)
            lengths.push_back(1 + (table.all.empty() ? 0 : table.all[0].rows()));
        const std::vector<std::size_t> order = largest_indexes(lengths, lengths.size());

        const unsigned threads = std::max(context_.threads, 1U);
        std::deque<OpenFiles> handles;
        std::deque<KeyCheck> checks;
        for (unsigned i = 0; i < threads; ++i) {
            checks.emplace_back(handles.emplace_back(files_.handles().clone()), index, request_.trust_keys);
        }
        std::vector<std::vector<Finding>> findings(tables_.size());
        std::vector<std::string> failures(tables_.size());
        Progress progress("Checking keys", tables_.size());
        parallel_for(order.size(), threads, [&](std::size_t position, unsigned worker) {
            const std::size_t i = order[position];
            try {
                checks[worker].run(tables_[i], events_.tables[i]);
                add_rows(checks[worker].rows_by_event(), i);
                findings[i] = checks[worker].take_findings();
            } catch (const Error& error) {
                events_.tables[i].source = EventTable::Source::none;
                failures[i] = error.what();
            }
            progress.advance();
        });
        for (std::size_t i = 0; i < tables_.size(); ++i) {
            for (Finding& finding : findings[i]) report(std::move(finding));
            if (failures[i].empty()) continue;
            stats_.findings.push_back({.code = "unreadable",
                                       .table = events_.tables[i].name,
                                       .path = tables_[i].group.path,
                                       .message = failures[i]});
        }
    }

    void add_rows(const std::vector<std::uint64_t>& rows_by_event, std::size_t table_index) {
        EventTable& table = events_.tables[table_index];
        if (table.source == EventTable::Source::none || table.rows == 0) return;
        // A column without rows may declare any width, and the sums over events must not overflow.
        if (table.row_bytes > (std::uint64_t{1} << 62U) / tables_.size() / table.rows) {
            throw Error(fmt::format("{}: {}: its rows are declared impossibly wide", stats_.path,
                                    tables_[table_index].group.path));
        }
        table.has_event.resize(rows_by_event.size());
        for (std::size_t event = 0; event < rows_by_event.size(); ++event) {
            if (rows_by_event[event] == 0) continue;
            table.has_event[event] = true;
            ++table.events_with_rows;
        }
        if (tables_[table_index].group.path == event_table_.group.path) return;
        const std::lock_guard lock(bytes_mutex_);
        for (std::size_t event = 0; event < rows_by_event.size(); ++event) {
            events_.bytes[event] += rows_by_event[event] * table.row_bytes;
        }
    }

    /// What is noticed in passing while keys are trusted is a warning, not a finding.
    void report(Finding finding) {
        finding.message = fmt::format("{}: {}", stats_.path, finding.message);
        if (request_.trust_keys) {
            context_.diagnostics.warning(finding.message);
        } else {
            stats_.findings.push_back(std::move(finding));
        }
    }

    LinkedFiles& files_;
    const StatRequest& request_;
    const Context& context_;
    FileStats& stats_;
    Located event_group_;
    TableColumns event_table_;
    bool id_is_inferred_ = false;
    std::deque<TableColumns> tables_;
    Events events_;
    std::mutex bytes_mutex_;
};

}  // namespace

std::optional<std::string> analyse_events(LinkedFiles& files, const StatRequest& request,
                                          const Context& context, FileStats& stats) {
    std::vector<EventId> candidates;
    if (request.event_id) {
        candidates.push_back(*request.event_id);
    } else if (request.find_events) {
        for (const EventId& known : {EventId{"/spill", {"evt"}}, EventId{"/event_table", {"event_id"}}}) {
            const auto is_it = [&](const GroupInfo& group) {
                return group.parent == 0 && group.name == known.table.substr(1);
            };
            if (std::any_of(stats.groups.begin(), stats.groups.end(), is_it)) candidates.push_back(known);
        }
    }
    std::optional<std::string> failure;
    for (const EventId& id : candidates) {
        try {
            EventAnalysis analysis(files, request, context, stats);
            analysis.open_event_table(id);
            stats.events = analysis.run();
            return std::nullopt;
        } catch (const MissingEventId&) {
            if (request.event_id) throw;
        } catch (const Error& error) {
            stats.findings.push_back({.code = "unreadable",
                                      .table = id.table.substr(1),
                                      .path = id.table,
                                      .message = error.what()});
            failure = error.what();
        }
    }
    return failure;
}

}  // namespace sextant::datafile
