#include "sextant/import/slurm_profile/fields.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>
#include <utility>
#include <vector>

namespace sextant::profile {
namespace {

// "GPU0Power" becomes "gpu0_power", and "L3MissRate" "l3_miss_rate".
std::string snake_case(std::string_view name) {
    const auto byte = [&](std::size_t at) {
        return at < name.size() ? static_cast<unsigned char>(name[at]) : 0;
    };
    std::string key;
    for (std::size_t at = 0; at < name.size(); ++at) {
        const bool starts_word = at > 0 && std::isupper(byte(at)) != 0 &&
                                 (std::islower(byte(at - 1)) != 0 || std::islower(byte(at + 1)) != 0);
        const bool separator = std::isalnum(byte(at)) == 0;
        if ((starts_word || separator) && !key.empty() && key.back() != '_') key += '_';
        if (!separator) key += static_cast<char>(std::tolower(byte(at)));
    }
    return key.empty() ? "field" : key;
}

FieldList numeric_fields(SeriesKind kind, const hdf5::Type& type) {
    FieldList fields;
    for (const hdf5::Member& member : type.members) {
        if (!member.type.is_number()) continue;
        Field field = describe_field(kind, member.name, member.type.kind == hdf5::TypeClass::real);
        // Negative values must survive, and a cell is either unsigned or real.
        if (member.type.is_signed && field.kind == FieldKind::unknown) field.is_real = true;
        while (std::ranges::find(fields, field.key, &Field::key) != fields.end()) field.key += '_';
        fields.push_back(std::move(field));
    }
    return fields;
}

}  // namespace

Field describe_field(SeriesKind series, std::string name, bool is_real) {
    const std::string_view usual_name = name == "CurrPower" ? "Power" : std::string_view(name);
    const auto known = FieldId::where([&](const FieldEntry& entry) {
        return !name.empty() && entry.slurm.name == usual_name &&
               (entry.slurm.series == series || entry.kind == FieldKind::clock);
    });
    if (!known.empty()) {
        const FieldEntry::InSlurm& stored = known.front()->slurm;
        Field field = field_for(known.front());
        field.name = std::move(name);
        field.is_real = is_real;
        field.scale = stored.scale;
        field.stored_unit = stored.unit;
        if (!stored.key.empty()) field.key = stored.key;
        return field;
    }
    const std::string key = snake_case(name);
    if (series == SeriesKind::energy && name.ends_with("Power"))
        return {std::move(name),    is_real, key + "_w",           FieldKind::power, 1,
                table::Unit::watts, "W",     "Power at one sensor"};
    return {.name = std::move(name),
            .is_real = is_real,
            .key = key,
            .meaning = "Not known to Sextant; as stored"};
}

// Thousands of tables have one of a few types.
std::shared_ptr<const FieldList> shared_fields(SeriesKind kind,
                                               const std::shared_ptr<const hdf5::Type>& type) {
    struct Described {
        SeriesKind kind;
        std::shared_ptr<const hdf5::Type> type;
        std::shared_ptr<const FieldList> fields;
    };
    constexpr std::size_t max_remembered = 16;
    thread_local std::vector<Described> recent;
    for (const Described& one : recent) {
        if (one.kind == kind && (one.type == type || *one.type == *type)) return one.fields;
    }
    if (recent.size() == max_remembered) recent.clear();
    recent.push_back({kind, type, std::make_shared<const FieldList>(numeric_fields(kind, *type))});
    return recent.back().fields;
}

}  // namespace sextant::profile
