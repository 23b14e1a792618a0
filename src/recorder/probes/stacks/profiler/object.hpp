#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include <memory>

#include "journal/frames.hpp"
#include "recorder/libraries.hpp"

namespace sextant::recorder {

struct EndElf {
    void operator()(Elf* elf) const { ::elf_end(elf); }
    void operator()(Dwarf_CFI* cfi) const { ::dwarf_cfi_end(cfi); }
    void operator()(Dwarf* dwarf) const { ::dwarf_end(dwarf); }
};
using ElfHandle = std::unique_ptr<Elf, EndElf>;

/// Null unless it is a 64-bit ELF file.
ElfHandle map_elf(const Descriptor& file);
/// An ordinary file, without waiting for anything else.
Descriptor open_file(const std::string& path, struct stat& status);

/// A program or library. Addresses are those that it was linked at.
class Object {
public:
    /// `file` may be empty, and then nothing can be told of it but its name.
    Object(std::string path, std::string name, Descriptor file, const struct stat& status);

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] Code code() const { return code_; }
    /// It came with the system or a package manager, so it is not the user's to change.
    [[nodiscard]] bool is_installed() const { return is_installed_; }
    [[nodiscard]] bool is_same_file(const struct stat& status) const;

    /// Of a byte in the file's code.
    [[nodiscard]] Count address_of(Count offset) const;
    /// Empty if the file has gone or changed.
    const Descriptor& file();
    /// Both are null for a file that cannot be read, and valid until rest().
    Elf* elf();
    Dwarf_CFI* unwind_tables();
    /// Of the function that the unwind tables have around an address, which even a stripped file does.
    MaybeCount function_start(Count address);

    /// Gives back the memory that reading it took.
    void rest();
    /// Also closes the file. It is opened again if need be.
    void close();
    /// There, a file that we hold open cannot be deleted, nor then its folder.
    [[nodiscard]] bool is_on_nfs() const { return is_on_nfs_; }
    [[nodiscard]] bool is_open() const { return static_cast<bool>(file_); }
    /// Another way to the same file, such as through /proc.
    void add_path(const std::string& path) { other_path_ = path; }

private:
    std::string path_, other_path_, name_;
    Code code_;
    bool is_installed_;
    bool is_on_nfs_ = false;
    struct stat status_;
    std::vector<GElf_Phdr> code_segments_;
    std::optional<GElf_Phdr> function_index_;
    Descriptor file_;
    ElfHandle elf_;
    std::unique_ptr<Dwarf_CFI, EndElf> tables_;
};

bool is_installed_path(std::string_view path);

}  // namespace sextant::recorder
