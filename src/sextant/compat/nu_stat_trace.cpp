#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "sextant/base/text/unicode.hpp"
#include "sextant/compat/nu_stat.hpp"

namespace sextant::compat {
namespace {

/// The original has no names for unsigned types, and its output for them is kept.
std::string_view hdf5_type_name(const std::string& type) {
    static const std::map<std::string_view, std::string_view> names{
        {"int8", "H5T_STD_I8LE"},   {"int16", "H5T_STD_I16LE"},    {"int32", "H5T_STD_I32LE"},
        {"int64", "H5T_STD_I64LE"}, {"float32", "H5T_IEEE_F32LE"}, {"float64", "H5T_IEEE_F64LE"}};
    const auto found = names.find(type);
    return found == names.end() ? "unknown" : found->second;
}

std::string traced_maximum(const hdf5::Shape& maximum) {
    std::string text = "(";
    for (std::size_t axis = 0; axis < maximum.size(); ++axis) {
        const bool last = axis + 1 == maximum.size();
        if (maximum[axis] == hdf5::Dataset::unlimited) {
            text += last ? " H5S_UNLIMITED" : " H5S_UNLIMITED,";
        } else {
            text += fmt::format(" {}", maximum[axis]);
        }
    }
    return text + (maximum.size() == 1 ? " )" : ")");
}

std::string traced_dataset(const datafile::DatasetInfo& dataset) {
    const std::string path = printable(std::string_view(dataset.path).substr(1));
    std::string text =
        fmt::format("H5O_TYPE_DATASET {0}\ncheck dataset {0}\n\tDATASET \"{1}\"\n\t\tDATATYPE {2}\n", path,
                    path.substr(path.rfind('/') + 1), hdf5_type_name(dataset.type));
    if (!dataset.shape.empty()) {
        text += fmt::format("\t\tDATASPACE ( {} ) / {}\n", fmt::join(dataset.shape, ", "),
                            traced_maximum(dataset.max_shape));
    }
    if (!dataset.chunk.empty()) {
        text += fmt::format("\t\tSTORAGE_LAYOUT ( {}{})\n", fmt::join(dataset.chunk, ", "),
                            dataset.chunk.size() == 1 ? " " : "");
    }
    return text;
}

}  // namespace

std::string nu_stat_trace(const datafile::FileStats& stats) {
    std::vector<std::string> by_group(stats.groups.size());
    std::vector<std::size_t> counts(stats.groups.size());
    for (const datafile::DatasetInfo& dataset : stats.datasets) {
        by_group[dataset.group] += traced_dataset(dataset);
        ++counts[dataset.group];
    }
    std::string text = fmt::format("input file: {}\nNumber of groups = {}\n{}", printable(stats.path),
                                   stats.group_bytes.sorted().size(), by_group.front());
    for (std::size_t group = 1; group < by_group.size(); ++group) {
        text += fmt::format("GROUP {} (contains {} datasets)\n{}",
                            printable(stats.group_path(group).substr(1)), counts[group], by_group[group]);
    }
    return text;
}

}  // namespace sextant::compat
