#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <string>
#include <vector>

#include "sextant/hdf5/file.hpp"

namespace sextant::hdf5::testing {

inline std::string spell_out(const Type& type) {
    std::string text = fmt::format("{} {} {}", describe(type), type.size, type.variable);
    for (const Member& member : type.members) {
        text += fmt::format(" ({} at {}: {})", member.name, member.offset, spell_out(member.type));
    }
    return text;
}

inline std::string spell_out(const Attribute::Value& value) {
    if (const auto* integer = std::get_if<std::int64_t>(&value)) return fmt::format("integer {}", *integer);
    if (const auto* real = std::get_if<double>(&value)) return fmt::format("real {}", *real);
    if (const auto* text = std::get_if<std::string>(&value)) return "text " + *text;
    return "none";
}

inline std::string spell_out(File& file, const Dataset& dataset) {
    std::string text =
        fmt::format("{} shape {} of {} elements {} layout {} chunk {} stored {}", spell_out(*dataset.type),
                    dataset.shape, dataset.max_shape, dataset.elements, static_cast<int>(dataset.layout),
                    dataset.chunk, file.stored_bytes(dataset));
    for (const Filter& filter : dataset.filters) text += " " + describe(filter);
    constexpr std::uint64_t max_bytes = 4 << 20;
    if (dataset.logical_bytes() > max_bytes) return text;
    if (dataset.type->variable) return text + fmt::format(" text {}", file.text_bytes(dataset));
    Bytes rows;
    for (const std::uint64_t first : {std::uint64_t{0}, dataset.rows() / 3}) {
        file.read(dataset, rows, first, dataset.rows() - 2 * first);
        const std::string_view content(reinterpret_cast<const char*>(rows.data()), rows.size());
        text += fmt::format(" values {}", std::hash<std::string_view>()(content));
    }
    return text;
}

/// Everything that the interface can say of a file, one fact to a line.
inline std::vector<std::string> dump(File& file) {
    std::vector<std::string> lines;
    std::set<std::uint64_t> seen;
    for (std::vector<Object> pending{file.root()}; !pending.empty();) {
        const Object object = std::move(pending.back());
        pending.pop_back();
        if (!seen.insert(object.address).second) continue;
        for (const Attribute& attribute : file.attributes(object)) {
            lines.push_back(
                fmt::format("{} @{} {}", object.path, attribute.name, spell_out(attribute.value)));
        }
        const ObjectKind kind = file.kind(object);
        if (kind == ObjectKind::dataset)
            lines.push_back(object.path + " " + spell_out(file, file.dataset(object)));
        if (kind != ObjectKind::group) continue;
        for (const Link& link : file.links(object)) {
            lines.push_back(fmt::format("{} link {} {} {} {}", object.path_of(link.name),
                                        static_cast<int>(link.kind), link.address, link.target_file,
                                        link.target_path));
            if (link.kind == LinkKind::hard) pending.push_back({link.address, object.path_of(link.name)});
        }
    }
    return lines;
}

}  // namespace sextant::hdf5::testing
