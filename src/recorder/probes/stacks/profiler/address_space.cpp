#include "recorder/probes/stacks/profiler/address_space.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>

namespace sextant::recorder {
namespace {

constexpr std::size_t most_objects = 4096;

// Every 64-bit process has the same one.
Descriptor copy_of_vdso(Count size, struct stat& status) {
    Descriptor file(::memfd_create("vdso", MFD_CLOEXEC));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
    const auto* image = reinterpret_cast<const void*>(::getauxval(AT_SYSINFO_EHDR));
    const bool is_copied = file && ::write(file.get(), image, size) > 0 && ::fstat(file.get(), &status) == 0;
    return is_copied ? std::move(file) : Descriptor();
}

}  // namespace

std::vector<AddressSpace::Mapping> AddressSpace::read_mappings() const {
    std::vector<Mapping> mappings;
    for_each_code_mapping(thread_, [&](const CodeMapping& one) {
        mappings.push_back({one.begin, one.end, one.offset, one.inode, std::string(one.path)});
    });
    return mappings;
}

void AddressSpace::read(pid_t thread) {
    thread_ = thread;
    std::vector<Mapping> found = read_mappings();
    if (found.empty()) return;
    program_ = without_deleted_mark(read_link(proc_path(thread_, "exe")));
    for (Mapping& mapping : found) {
        const auto known = std::ranges::lower_bound(mappings_, mapping.begin, {}, &Mapping::begin);
        if (known != mappings_.end() && known->begin == mapping.begin && known->inode == mapping.inode) {
            mapping.object = known->object;
        } else if (mapping.path.starts_with('/') && !is_installed_path(mapping.path)) {
            object_of(mapping);  // Before a rebuild replaces it.
        }
    }
    mappings_ = std::move(found);
}

Descriptor AddressSpace::open_mapped(const Mapping& mapping, struct stat& status, std::string& by) const {
    if (mapping.path == "[vdso]") return copy_of_vdso(mapping.end - mapping.begin, status);
    // The first outlives a rebuild, and the second looks into a container.
    const bool is_program = without_deleted_mark(mapping.path) == program_;
    for (const std::string& path : {is_program ? proc_path(thread_, "exe") : std::string(),
                                    proc_path(thread_, "root") + mapping.path, mapping.path}) {
        Descriptor file = open_file(path, status);
        if (!file) continue;
        by = path;
        if (status.st_ino == mapping.inode) return file;
        // Stacked file systems give other numbers, but the kernel marks a file that has been replaced.
        const auto is_unchanged = [&](const Mapping& now) {
            return now.inode == mapping.inode && now.path == mapping.path;
        };
        if (path != mapping.path && std::ranges::any_of(read_mappings(), is_unchanged)) return file;
    }
    status = {};
    return {};
}

Object* AddressSpace::object_of(Mapping& mapping) {
    const bool is_vdso = mapping.path == "[vdso]";
    const bool is_file = mapping.path.starts_with('/') && !mapping.path.starts_with("/memfd:");
    if (mapping.object != nullptr || (!is_file && !is_vdso)) return mapping.object;
    struct stat status{};
    std::string by;
    Descriptor file = open_mapped(mapping, status, by);
    const std::string path(without_deleted_mark(mapping.path));
    const auto known = std::ranges::find_if(objects_, [&](const Object& one) {
        return one.path() == path && (is_vdso || one.is_same_file(status));
    });
    if (known == objects_.end() && objects_.size() >= most_objects) return nullptr;
    mapping.object = known != objects_.end() ? &*known
                                             : &objects_.emplace_back(path, std::string(base_name(path)),
                                                                      std::move(file), status);
    mapping.object->add_path(by);
    mapping.object->file();
    return mapping.object;
}

std::optional<AddressSpace::Spot> AddressSpace::at(Count address) {
    const auto mapping = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
    if (mapping == mappings_.end() || mapping->begin > address) return std::nullopt;
    Object* object = object_of(*mapping);
    return Spot{object,
                object != nullptr ? object->address_of(address - mapping->begin + mapping->offset) : 0};
}

void AddressSpace::find(std::string_view library, const std::function<bool(Object&, Count)>& visit) {
    for (Mapping& mapping : mappings_) {
        if (without_deleted_mark(mapping.path) != program_ && !base_name(mapping.path).starts_with(library))
            continue;
        // Its first page may hold what comes before the code.
        const Count inside = std::min(mapping.begin + page_bytes(), mapping.end) - 1;
        const std::optional<Spot> spot = at(inside);
        if (spot && spot->object != nullptr && visit(*spot->object, inside - spot->address)) return;
    }
}

bool AddressSpace::holds(const Object& object) const {
    return std::ranges::count(mappings_, &object, &Mapping::object) > 0;
}

}  // namespace sextant::recorder
