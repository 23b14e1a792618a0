#include "sextant/import/legacy_profile/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "sextant/base/text/strings.hpp"
#include "sextant/model/source.hpp"

namespace sextant::profile::legacy {
namespace {

constexpr std::string_view node_prefix = "Node_";
constexpr std::string_view step_prefix = "Step_";
constexpr std::int64_t latest_second = 253'402'300'799;  // The end of the year 9999.

[[noreturn]] void refuse_content(const hdf5::File& file, const hdf5::Object& object, std::string_view why) {
    throw hdf5::FileError(hdf5::Fault::damaged, fmt::format("{}: {}: {}", file.path(), object.path, why));
}

const hdf5::Member* either_spelling(const hdf5::Type& type, std::string_view name) {
    if (const hdf5::Member* member = type.member(name)) return member;
    std::string spaced(name);
    std::ranges::replace(spaced, '_', ' ');
    return type.member(spaced);
}

/// Appends the rows of datasets to a series. A node-step file has a dataset for each row.
class RowDecoder {
public:
    RowDecoder(hdf5::File& file, Series& series, Extent extent)
        : file_(file), series_(series), extent_(extent) {}

    /// Leaves each row's Time, whether absolute or not, in `elapsed`. Returns the dataset's rows.
    std::uint64_t append(const hdf5::Object& object) {
        const hdf5::Dataset dataset = file_.dataset(object);
        if (dataset.type != type_ && (!type_ || !(*dataset.type == *type_))) find_members(dataset);
        if (dataset.lies_elsewhere) refuse_content(file_, object, "its values lie in other files");
        if (dataset.logical_bytes() > max_series_bytes ||
            series_.rows.size() + dataset.elements > max_series_bytes / sizeof(Row)) {
            refuse_content(file_, object, "is over the limit of 1 GiB for one series");
        }
        if (!series_.merged && series_.rows.size() + dataset.elements > file_.size())
            refuse_content(file_, object, "its series has more rows than the file can hold");
        file_.read(dataset, bytes_, 0, extent_ == Extent::first_row ? 1 : hdf5::RowRequest::all);
        for (std::size_t at = 0; at + type_->size <= bytes_.size(); at += type_->size) {
            Row& row = series_.rows.emplace_back();
            const double time = load(*time_, at);
            if (!(std::abs(time) <= latest_second)) refuse_content(file_, object, "holds an impossible time");
            row.elapsed = static_cast<std::int64_t>(time);
            for (std::size_t member = 0; member < members_.size(); ++member) {
                row.values[member] = load(*members_[member], at);
            }
            if (series_.merged) series_.clocks.push_back(load_clock(at));
        }
        return dataset.elements;
    }

private:
    void find_members(const hdf5::Dataset& dataset) {
        type_ = dataset.type;
        const auto number = [&](std::string_view name) {
            const hdf5::Member* member = either_spelling(*type_, name);
            if (member == nullptr || !member->type.is_number()) {
                refuse_content(file_, dataset.object, fmt::format("has no numeric member {}", name));
            }
            return member;
        };
        time_ = number("Time");
        clock_ = either_spelling(*type_, "Date_Time");
        members_.clear();
        for (const Member& member : series_.type->members) members_.push_back(number(member.name));
    }

    // Integers are taken as signed, because the original merge let differences wrap below zero.
    [[nodiscard]] double load(const hdf5::Member& member, std::size_t row_at) const {
        const std::byte* value = &bytes_[row_at + member.offset];
        return member.type.kind == hdf5::TypeClass::real
                   ? hdf5::load_real(member.type, value)
                   : static_cast<double>(hdf5::load_integer(member.type, value));
    }

    [[nodiscard]] std::string load_clock(std::size_t row_at) const {
        if (clock_ == nullptr || clock_->type.kind != hdf5::TypeClass::string) return {};
        std::string text(std::min<std::size_t>(clock_->type.size, clock_bytes), '\0');
        std::memcpy(text.data(), &bytes_[row_at + clock_->offset], text.size());
        return text.substr(0, text.find('\0'));
    }

    hdf5::File& file_;
    Series& series_;
    Extent extent_;
    std::shared_ptr<const hdf5::Type> type_;
    const hdf5::Member* time_ = nullptr;
    const hdf5::Member* clock_ = nullptr;
    std::vector<const hdf5::Member*> members_;
    hdf5::Bytes bytes_;
};

std::optional<CivilTime> parse_row_clock(std::string_view text) {
    const auto number = [&](std::size_t at, std::size_t digits) {
        return static_cast<int>(parse_integer(text.substr(at, digits)).value_or(-1));
    };
    if (text.size() != std::string_view("2015-03-01 01:00:01").size()) return std::nullopt;
    const CivilTime time{number(0, 4),  number(5, 2),  number(8, 2),
                         number(11, 2), number(14, 2), number(17, 2)};
    return is_valid(time) ? std::optional(time) : std::nullopt;
}

bool read_sampled(hdf5::File& file, Series& series, Extent extent) {
    RowDecoder decoder(file, series, extent);
    const std::vector<hdf5::Object> samples = file.children(series.group);
    series.stored_rows = samples.size();
    for (const hdf5::Object& sample : samples) {
        for (const hdf5::Object& dataset : file.children(sample)) decoder.append(dataset);
        if (extent == Extent::first_row && !series.rows.empty()) break;
    }
    if (!series.rows.empty()) series.start = series.rows.front().elapsed;
    for (Row& row : series.rows) row.elapsed -= series.start;
    return difference_counters(series);
}

bool read_merged(hdf5::File& file, Series& series, const Context& context, Extent extent) {
    const auto dataset = file.find(series.group, series.name + " Data");
    if (dataset) series.stored_rows = RowDecoder(file, series, extent).append(*dataset);
    if (!dataset || series.rows.empty()) return false;
    if (const auto start = file.integer_attribute(*dataset, start_attribute)) {
        if (*start < 0 || *start > latest_second) refuse_content(file, *dataset, "holds an impossible time");
        series.start = *start;
    } else if (const auto clock = parse_row_clock(series.clocks.front())) {
        series.start = context.zone.instant_of(*clock) - series.rows.front().elapsed;
        context.diagnostics.once(
            Diagnostics::Level::detail, "legacy clock",
            file.path() + ": times have no zone, and are read in the local one or that of --tz");
    } else {
        refuse_content(file, *dataset, "its first row has no valid Date_Time");
    }
    return fix_merged_rows(series);
}

Task read_task(hdf5::File& file, const hdf5::Object& group) {
    return {.name = std::string(group.name()),
            .id = file.integer_attribute(group, "Task Id"),
            .cpus = file.integer_attribute(group, "CPUs per Task")};
}

void add_step(hdf5::File& file, const hdf5::Object& step, std::vector<NodePlace>& places) {
    std::map<std::string, std::vector<Task>, std::less<>> tasks;
    for (const hdf5::Object& task : file.children_at(step, "Tasks")) {
        tasks[file.string_attribute(task, "Node Name").value_or("")].push_back(read_task(file, task));
    }
    for (const hdf5::Object& node : file.children_at(step, "Nodes")) {
        const std::string name(node.name());
        places.push_back(
            {std::string(step.name().substr(step_prefix.size())), name, node, std::move(tasks[name])});
    }
}

// A current node-step file has its node's name as it is, which may also begin with "Node_".
bool is_node_step_group(hdf5::File& file, const hdf5::Object& group) {
    return group.name().starts_with(node_prefix) && file.kind(group) == hdf5::ObjectKind::group &&
           file.string_attribute(group, "Node Name") == group.name().substr(node_prefix.size());
}

bool is_step_group(hdf5::File& file, const hdf5::Object& group) {
    return group.name().starts_with(step_prefix) && file.kind(group) == hdf5::ObjectKind::group &&
           file.find(group, "Nodes");
}

}  // namespace

bool is_legacy(hdf5::File& file) {
    return std::ranges::any_of(file.children(file.root()), [&](const hdf5::Object& group) {
        return is_node_step_group(file, group) || is_step_group(file, group);
    });
}

std::vector<NodePlace> find_nodes(hdf5::File& file) {
    std::vector<hdf5::Object> groups = file.children(file.root());
    std::ranges::sort(groups, natural_less, &hdf5::Object::path);
    std::vector<NodePlace> places;
    for (const hdf5::Object& group : groups) {
        if (is_step_group(file, group)) add_step(file, group, places);
        if (is_node_step_group(file, group)) {
            places.push_back({"", std::string(group.name().substr(node_prefix.size())), group, {}});
        }
    }
    return places;
}

void read_rows(hdf5::File& file, Series& series, const Context& context, Extent extent) {
    series.rows.clear();
    series.clocks.clear();
    if (series.merged ? read_merged(file, series, context, extent) : read_sampled(file, series, extent)) {
        const std::string place = fmt::format("{}: {}", file.path(), series.group.path);
        context.diagnostics.once(Diagnostics::Level::warning, place,
                                 place + ": a counter fell, and is taken to have been reset");
    }
}

Node read_node(hdf5::File& file, const NodePlace& place, const Context& context, Extent extent) {
    Node node{.name = place.node,
              .start_time = file.string_attribute(place.group, "Start Time"),
              .task_count = file.integer_attribute(place.group, "Number of Tasks"),
              .tasks = place.indexed_tasks,
              .series = {}};
    for (const hdf5::Object& task : file.children_at(place.group, "Tasks"))
        node.tasks.push_back(read_task(file, task));
    for (const hdf5::Object& group : file.children_at(place.group, "Time Series")) {
        Series& series = node.series.emplace_back();
        series.name = group.name();
        const std::string type =
            file.string_attribute(group, "Data Type").value_or(series.name.substr(0, series.name.find('_')));
        series.type = find_row_type(type);
        if (series.type == nullptr)
            refuse_content(file, group, fmt::format("has the unknown data type '{}'", type));
        series.group = group;
        series.merged = !place.step.empty();
        read_rows(file, series, context, extent);
    }
    return node;
}

}  // namespace sextant::profile::legacy
