#include "recorder/probes/stacks/profiler/object.hpp"

#include <dwarf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstring>
#include <ranges>

namespace sextant::recorder {

ElfHandle map_elf(const Descriptor& file) {
    ::elf_version(EV_CURRENT);
    ElfHandle elf(file ? ::elf_begin(file.get(), ELF_C_READ_MMAP, nullptr) : nullptr);
    return elf && ::gelf_getclass(elf.get()) == ELFCLASS64 ? std::move(elf) : nullptr;
}

Descriptor open_file(const std::string& path, struct stat& status) {
    // Merely opening a device can have effects.
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    return file && ::fstat(file.get(), &status) == 0 ? std::move(file) : Descriptor();
}

bool is_installed_path(std::string_view path) {
    for (const std::string_view start :
         {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/", "/lib64/", "/bin/", "["}) {
        if (path.starts_with(start)) return true;
    }
    if (path.find("-packages/") != std::string_view::npos) return true;
    const std::size_t folder = std::min(path.rfind("/lib/"), path.rfind("/bin/"));
    return folder != std::string_view::npos &&
           ::access(std::string(path.substr(0, folder)).append("/conda-meta").c_str(), F_OK) == 0;
}

Object::Object(std::string path, std::string name, Descriptor file, const struct stat& status)
    : path_(std::move(path)),
      name_(std::move(name)),
      code_(code_of_library(name_)),
      is_installed_(is_installed_path(path_)),
      status_(status),
      file_(std::move(file)) {
    struct statfs system{};
    is_on_nfs_ = file_ && ::fstatfs(file_.get(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC;
    GElf_Phdr segment;
    for (int index = 0; elf() != nullptr && ::gelf_getphdr(elf_.get(), index, &segment) != nullptr; ++index) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) code_segments_.push_back(segment);
        if (segment.p_type == PT_GNU_EH_FRAME) function_index_ = segment;
    }
    rest();
}

bool Object::is_same_file(const struct stat& status) const {
    return status.st_dev == status_.st_dev && status.st_ino == status_.st_ino &&
           status.st_size == status_.st_size && status.st_mtim.tv_sec == status_.st_mtim.tv_sec &&
           status.st_mtim.tv_nsec == status_.st_mtim.tv_nsec;
}

Count Object::address_of(Count offset) const {
    for (const GElf_Phdr& segment : code_segments_) {
        if (offset - segment.p_offset < segment.p_filesz) return offset - segment.p_offset + segment.p_vaddr;
    }
    return offset;
}

const Descriptor& Object::file() {
    struct stat status{};
    // It may have been overwritten in place.
    if (file_ && (::fstat(file_.get(), &status) != 0 || !is_same_file(status))) {
        rest();
        file_ = {};
    }
    for (const std::string* path : {&path_, &other_path_}) {
        if (file_ || status_.st_size == 0) break;
        Descriptor again = open_file(*path, status);
        if (again && is_same_file(status)) file_ = std::move(again);
    }
    return file_;
}

Elf* Object::elf() {
    if (!elf_) elf_ = map_elf(file());
    return elf_.get();
}

Dwarf_CFI* Object::unwind_tables() {
    if (!tables_ && elf() != nullptr) tables_.reset(::dwarf_getcfi_elf(elf_.get()));
    return tables_.get();
}

MaybeCount Object::function_start(Count address) {
    // As every linker writes .eh_frame_hdr: a count, then each function's start and its entry, in 32 bits.
    struct Header {
        std::uint8_t version, pointer_form, count_form, table_form;
        std::uint32_t pointer, count;
    } header{};
    std::size_t size = 0;
    const char* image = elf() != nullptr ? ::elf_rawfile(elf_.get(), &size) : nullptr;
    if (image == nullptr || !function_index_ || excess(size, function_index_->p_offset) < sizeof header)
        return std::nullopt;
    const GElf_Phdr& index = *function_index_;
    std::memcpy(&header, image + index.p_offset, sizeof header);
    if (header.count_form != DW_EH_PE_udata4 || header.table_form != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        header.count > (size - index.p_offset - sizeof header) / 8)
        return std::nullopt;
    const auto start_of = [&](std::uint32_t row) {
        std::int32_t start = 0;
        std::memcpy(&start, image + index.p_offset + sizeof header + (std::size_t{8} * row), sizeof start);
        return index.p_vaddr + static_cast<Count>(std::int64_t{start});
    };
    const auto rows = std::views::iota(std::uint32_t{0}, header.count);
    const auto next = std::ranges::upper_bound(rows, address, {}, start_of);
    return next == rows.begin() ? std::nullopt : MaybeCount(start_of(*(next - 1)));
}

void Object::rest() {
    tables_.reset();
    elf_.reset();
}

void Object::close() {
    rest();
    // The vDSO's copy has no path to open again.
    if (!path_.starts_with('[')) file_ = {};
}

}  // namespace sextant::recorder
