#include "sextant/model/fields.hpp"

#include <algorithm>
#include <array>

#include "sextant/base/text/strings.hpp"

namespace sextant::profile {
namespace {

struct KindEntry {
    std::string_view name;
    Scope scope;
};

// In the order of SeriesKind.
constexpr std::array series_kinds = std::to_array<KindEntry>({
    {"Tasks", Scope::task},
    {"Energy", Scope::shared},
    {"Network", Scope::shared},
    {"Filesystem", Scope::shared},
    {"GPUs", Scope::shared},
    {"Processes", Scope::detail},
    {"Other", Scope::detail},
});
static_assert(series_kinds.size() == static_cast<std::size_t>(SeriesKind::other) + 1);

// Names from the layout before 15.08, which Slurm's manual still lists; without case or separators.
constexpr std::array old_spellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"readmegabytes", "ReadMB"},
    {"megabytesread", "ReadMB"},
    {"writemegabytes", "WriteMB"},
    {"megabyteswrite", "WriteMB"},
    {"megabytesin", "InMB"},
    {"megabytesout", "OutMB"},
});

std::string without_separators(std::string_view name) {
    std::string plain = to_lower(name);
    std::erase_if(plain, [](char character) { return character == '_' || character == ' '; });
    return plain;
}

}  // namespace

std::string_view name_of(SeriesKind kind) {
    return series_kinds[static_cast<std::size_t>(kind)].name;
}

Scope scope_of(SeriesKind kind) {
    return series_kinds[static_cast<std::size_t>(kind)].scope;
}

std::string_view name_of(FieldKind kind) {
    constexpr std::array names = {"clock", "level", "amount",       "counter",
                                  "rate",  "power", "running_mean", "unknown"};
    return names[static_cast<std::size_t>(kind)];
}

bool Field::is_called(std::string_view wanted) const {
    return plain_field_name(wanted) == plain_field_name(name) ||
           without_separators(wanted) == without_separators(key);
}

const std::vector<FieldId>& totalled_fields() {
    static const auto ids = FieldId::where([](const FieldEntry& entry) { return !entry.total.name.empty(); });
    return ids;
}

const std::vector<FieldId>& charted_fields() {
    static const auto ids = [] {
        auto found = FieldId::where([](const FieldEntry& entry) { return !entry.chart.title.empty(); });
        std::ranges::stable_sort(found, {}, [](FieldId id) { return id->chart.place; });
        return found;
    }();
    return ids;
}

const std::vector<FieldId>& fields_by_rank() {
    static const auto ids = FieldId::where([](const FieldEntry& entry) { return entry.by_rank; });
    return ids;
}

table::Column total_column(FieldId id) {
    const bool whole = id->unit == table::Unit::bytes || id->unit == table::Unit::count;
    return {std::string(id->total.name), whole ? table::Type::integer : table::Type::real, id->unit,
            std::string(id->total.meaning), std::string(id->total.heading)};
}

Field field_for(FieldId id) {
    return {.name = std::string(id->name),
            .is_real = true,
            .key = std::string(id->name),
            .kind = id->kind,
            .unit = id->unit,
            .meaning = std::string(id->meaning),
            .id = id};
}

std::string plain_field_name(std::string_view name) {
    const std::string plain = without_separators(name);
    const auto* const old =
        std::ranges::find(old_spellings, plain, [](const auto& pair) { return pair.first; });
    return old == old_spellings.end() ? plain : to_lower(old->second);
}

std::optional<std::size_t> find_field(const FieldList& fields, FieldId id) {
    for (std::size_t index = 0; index < fields.size(); ++index) {
        if (fields[index].id == id) return index;
    }
    return std::nullopt;
}

}  // namespace sextant::profile
