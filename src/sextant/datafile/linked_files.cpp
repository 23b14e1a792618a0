#include "sextant/datafile/linked_files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "sextant/base/text/strings.hpp"

namespace sextant::datafile {
namespace {

constexpr unsigned max_link_hops = 16;

std::optional<std::pair<std::uint64_t, std::uint64_t>> inode_of(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return std::nullopt;
    return std::pair<std::uint64_t, std::uint64_t>(status.st_dev, status.st_ino);
}

/// As libhdf5 searches: a moved set of files still works, even if its links are absolute. The environment
/// variable may list further folders.
std::vector<std::string> places_to_look(const std::string& linking_file, std::string name,
                                        const char* prefix_variable) {
    const std::string folder = linking_file.substr(0, linking_file.rfind('/') + 1);
    std::vector<std::string> places;
    if (name.starts_with('/')) {
        places.push_back(name);
        name.erase(0, name.rfind('/') + 1);
    }
    if (const char* prefixes = std::getenv(prefix_variable)) {
        constexpr std::string_view origin = "${ORIGIN}";
        for (const std::string_view prefix : split(prefixes, ":")) {
            places.push_back(prefix.starts_with(origin)
                                 ? fmt::format("{}.{}/{}", folder, prefix.substr(origin.size()), name)
                                 : fmt::format("{}/{}", prefix, name));
        }
    }
    places.insert(places.end(), {folder + name, name});
    return places;
}

}  // namespace

hdf5::File& OpenFiles::operator[](const LinkedFile* file) {
    constexpr std::size_t max_open = 4;
    if (file->index == 0) return first_;
    const auto open =
        std::find_if(recent_.begin(), recent_.end(), [&](const auto& each) { return each.first == file; });
    if (open != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, open);
    } else {
        if (recent_.size() == max_open) recent_.pop_back();
        recent_.emplace_front(file, hdf5::File(file->path, diagnostics_));
    }
    return recent_.front().second;
}

LinkedFiles::LinkedFiles(const std::string& path, Diagnostics& diagnostics)
    : LinkedFiles(hdf5::File(path, diagnostics), diagnostics) {}

LinkedFiles::LinkedFiles(hdf5::File first, Diagnostics& diagnostics)
    : diagnostics_(diagnostics),
      files_{{0, first.path(), first.size(), first.root().address}},
      handles_(std::move(first), diagnostics) {
    if (const auto inode = inode_of(files_.front().path)) by_inode_[*inode] = &files_.front();
}

const LinkedFile& LinkedFiles::target_file(const LinkedFile& from, const std::string& name,
                                           const char* prefix_variable) {
    const LinkedFile*& spelled = by_spelling_[{from.index, name}];
    if (spelled != nullptr) return *spelled;
    for (const std::string& path : places_to_look(from.path, name, prefix_variable)) {
        const auto inode = inode_of(path);
        if (!inode) continue;
        const LinkedFile*& known = by_inode_[*inode];
        if (known == nullptr) {
            const hdf5::File file(path, diagnostics_);
            known = &files_.emplace_back(LinkedFile{files_.size(), path, file.size(), file.root().address});
        }
        spelled = known;
        return *known;
    }
    throw Error(fmt::format("there is no file {}", name));
}

void LinkedFiles::require_source(const hdf5::ValueSource& source) {
    const LinkedFile& first = files_.front();
    if (source.path.empty()) {
        const auto exists = [](const std::string& path) { return inode_of(path).has_value(); };
        if (std::ranges::any_of(places_to_look(first.path, source.file, "HDF5_EXTFILE_PREFIX"), exists))
            return;
        throw Error(fmt::format("there is no file {}", source.file));
    }
    const LinkedFile& file = source.file == "." ? first : target_file(first, source.file, "HDF5_VDS_PREFIX");
    const std::optional<Located> found = find({&file, {file.root, "/"}}, source.path);
    if (!found || handles_[found->file].kind(found->object) != hdf5::ObjectKind::dataset)
        throw Error(fmt::format("there is no dataset {} in {}", source.path, file.path));
}

const std::vector<hdf5::Link>& LinkedFiles::links_of(const Located& group) {
    const std::pair key(group.file->index, group.object.address);
    if (const auto known = listings_.find(key); known != listings_.end()) return known->second;
    hdf5::File& file = handles_[group.file];
    const bool is_group = file.kind(group.object) == hdf5::ObjectKind::group;
    return listings_.emplace(key, is_group ? file.links(group.object) : std::vector<hdf5::Link>())
        .first->second;
}

Located LinkedFiles::follow(const Located& group, const hdf5::Link& link) {
    unsigned hops_left = max_link_hops;
    return follow(group, link, hops_left);
}

std::optional<Located> LinkedFiles::find(const Located& group, std::string_view path) {
    unsigned hops_left = max_link_hops;
    return find(group, path, hops_left);
}

Located LinkedFiles::follow(const Located& group, const hdf5::Link& link, unsigned& hops_left) {
    std::string path = group.object.path_of(link.name);
    if (link.kind == hdf5::LinkKind::hard) return {group.file, {link.address, std::move(path)}};
    if (link.kind == hdf5::LinkKind::user_defined)
        throw Error("only the program that made it knows its kind");
    if (hops_left-- == 0) throw Error("it leads through more than 16 links, or in a circle");

    Located start = group;
    if (link.kind == hdf5::LinkKind::external) {
        const LinkedFile& file = target_file(*group.file, link.target_file, "HDF5_EXT_PREFIX");
        start = {&file, {file.root, "/"}};
    }
    const std::optional<Located> target = find(start, link.target_path, hops_left);
    if (!target) throw Error(fmt::format("there is no {} in {}", link.target_path, start.file->path));
    return {target->file, {target->object.address, std::move(path)}};
}

std::optional<Located> LinkedFiles::find(Located place, std::string_view path, unsigned& hops_left) {
    if (path.starts_with('/')) place.object = {place.file->root, "/"};
    for (const std::string_view name : split(path, "/")) {
        if (name.empty() || name == ".") continue;
        const std::vector<hdf5::Link>& links = links_of(place);
        const auto link = std::partition_point(links.begin(), links.end(),
                                               [&](const hdf5::Link& each) { return each.name < name; });
        if (link == links.end() || link->name != name) return std::nullopt;
        place = follow(place, *link, hops_left);
    }
    return place;
}

}  // namespace sextant::datafile
