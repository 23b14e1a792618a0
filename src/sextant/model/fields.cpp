#include "sextant/model/fields.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::profile {
namespace {

using table::Unit;

struct KnownField {
    SeriesKind series;
    std::string_view name;
    std::string_view key;
    FieldKind kind;
    double scale;
    Unit unit;
    std::string_view stored_unit;
    std::string_view meaning;
};

// Files store no units, so they stand here. Units are the same in every version of Slurm.
// clang-format off
constexpr std::array known_fields = std::to_array<KnownField>({
    {SeriesKind::other, "ElapsedTime", "elapsed_s", FieldKind::clock, 1, Unit::seconds, "s", "Time since the step began on this node"},
    {SeriesKind::other, "EpochTime", "epoch_s", FieldKind::clock, 1, Unit::none, "s", "Unix time"},
    {SeriesKind::tasks, "CPUFrequency", "cpu_frequency", FieldKind::running_mean, 1, Unit::count, "MHz or kHz", "Mean clock since the start; unreliable"},
    {SeriesKind::tasks, "CPUTime", "cpu_s", FieldKind::amount, 1, Unit::seconds, "s", "User and system CPU time"},
    {SeriesKind::tasks, "CPUUtilization", "cpu_utilization", FieldKind::rate, 0.01, Unit::fraction, "% of a core", "Cores kept busy"},
    {SeriesKind::tasks, "GPUMemMB", "gpu_mem_bytes", FieldKind::level, mib, Unit::bytes, "MiB", "GPU memory in use"},
    {SeriesKind::tasks, "GPUUtilization", "gpu_utilization", FieldKind::level, 0.01, Unit::fraction, "%", "GPUs kept busy"},
    {SeriesKind::tasks, "RSS", "rss_bytes", FieldKind::level, kib, Unit::bytes, "KiB", "Resident memory"},
    {SeriesKind::tasks, "VMSize", "vm_bytes", FieldKind::level, kib, Unit::bytes, "KiB", "Virtual memory"},
    {SeriesKind::tasks, "Pages", "major_faults", FieldKind::counter, 1, Unit::count, "faults", "Major page faults"},
    {SeriesKind::tasks, "ReadMB", "read_bytes", FieldKind::amount, mib, Unit::bytes, "MiB", "Data passed to read calls"},
    {SeriesKind::tasks, "WriteMB", "write_bytes", FieldKind::amount, mib, Unit::bytes, "MiB", "Data passed to write calls"},
    {SeriesKind::energy, "Power", "power_w", FieldKind::power, 1, Unit::watts, "W", "Power of the node"},
    {SeriesKind::energy, "CurrPower", "power_w", FieldKind::power, 1, Unit::watts, "W", "Power of the node"},
    {SeriesKind::energy, "Energy", "energy_j", FieldKind::amount, 1, Unit::joules, "J", "Energy used by the node"},
    {SeriesKind::network, "PacketsIn", "packets_in", FieldKind::amount, 1, Unit::count, "packets", "Packets received by the node"},
    {SeriesKind::network, "PacketsOut", "packets_out", FieldKind::amount, 1, Unit::count, "packets", "Packets sent by the node"},
    {SeriesKind::network, "InMB", "in_bytes", FieldKind::amount, mib, Unit::bytes, "MiB", "Data received by the node"},
    {SeriesKind::network, "OutMB", "out_bytes", FieldKind::amount, mib, Unit::bytes, "MiB", "Data sent by the node"},
    {SeriesKind::filesystem, "Reads", "reads", FieldKind::amount, 1, Unit::count, "calls", "Lustre reads by the node"},
    {SeriesKind::filesystem, "ReadMB", "read_bytes", FieldKind::amount, mib, Unit::bytes, "MiB", "Data read from Lustre by the node"},
    {SeriesKind::filesystem, "Writes", "writes", FieldKind::amount, 1, Unit::count, "calls", "Lustre writes by the node"},
    {SeriesKind::filesystem, "WriteMB", "write_bytes", FieldKind::amount, mib, Unit::bytes, "MiB", "Data written to Lustre by the node"},
});
// clang-format on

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
    std::erase_if(plain, [](char letter) { return letter == '_' || letter == ' '; });
    return plain;
}

// "GPU0Power" becomes "gpu0_power", and "L3MissRate" "l3_miss_rate".
std::string snake_case(std::string_view name) {
    const auto letter = [&](std::size_t at) {
        return at < name.size() ? static_cast<unsigned char>(name[at]) : 0;
    };
    std::string key;
    for (std::size_t at = 0; at < name.size(); ++at) {
        const bool starts_word = at > 0 && std::isupper(letter(at)) != 0 &&
                                 (std::islower(letter(at - 1)) != 0 || std::islower(letter(at + 1)) != 0);
        const bool separator = std::isalnum(letter(at)) == 0;
        if ((starts_word || separator) && !key.empty() && key.back() != '_') key += '_';
        if (!separator) key += static_cast<char>(std::tolower(letter(at)));
    }
    return key.empty() ? "field" : key;
}

}  // namespace

std::string_view name_of(SeriesKind kind) {
    constexpr std::array names = {"Tasks", "Energy", "Network", "Filesystem", "Other"};
    return names[static_cast<std::size_t>(kind)];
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

Field describe_field(SeriesKind series, std::string name, bool is_real) {
    for (const KnownField& known : known_fields) {
        if (known.name != name || (known.series != series && known.kind != FieldKind::clock)) continue;
        return {std::move(name), is_real,    std::string(known.key),         known.kind,
                known.scale,     known.unit, std::string(known.stored_unit), std::string(known.meaning)};
    }
    const std::string key = snake_case(name);
    if (series == SeriesKind::energy && name.ends_with("Power")) {
        return {std::move(name), is_real, key + "_w",           FieldKind::power, 1,
                Unit::watts,     "W",     "Power at one sensor"};
    }
    return {.name = std::move(name),
            .is_real = is_real,
            .key = key,
            .meaning = "Not known to Sextant; as stored"};
}

std::string plain_field_name(std::string_view name) {
    const std::string plain = without_separators(name);
    const auto* const old =
        std::ranges::find(old_spellings, plain, [](const auto& pair) { return pair.first; });
    return old == old_spellings.end() ? plain : to_lower(old->second);
}

std::optional<std::size_t> find_field(const FieldList& fields, std::string_view name_or_key) {
    for (std::size_t index = 0; index < fields.size(); ++index) {
        if (fields[index].key == name_or_key || fields[index].name == name_or_key) return index;
    }
    return std::nullopt;
}

}  // namespace sextant::profile
