#include "recorder/probes/stacks/profiler/symbols.hpp"

#include <elfutils/libdwelf.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "journal/codec.hpp"

namespace sextant::recorder {
namespace {

class SymbolTable {
public:
    SymbolTable(const Descriptor& file, Elf* elf, GElf_Word type) : file_(file.get()) {
        for (Elf_Scn* section = nullptr;
             elf != nullptr && (section = ::elf_nextscn(elf, section)) != nullptr;) {
            GElf_Shdr header;
            if (::gelf_getshdr(section, &header) != nullptr && header.sh_type == type &&
                ::gelf_getshdr(::elf_getscn(elf, header.sh_link), &names_) != nullptr)
                symbols_ = header;
        }
    }

    [[nodiscard]] bool empty() const { return symbols_.sh_size == 0; }
    [[nodiscard]] bool is_complete() const { return symbols_.sh_type == SHT_SYMTAB; }

    template <typename Visit>
    void for_each(Visit visit) const {
        std::vector<Elf64_Sym> block(2048);
        for (Count at = 0; at < symbols_.sh_size;) {
            const Count wanted = std::min<Count>(symbols_.sh_size - at, block.size() * sizeof(Elf64_Sym));
            const ssize_t got =
                ::pread(file_, block.data(), wanted, static_cast<off_t>(symbols_.sh_offset + at));
            if (got <= 0) return;
            for (const Elf64_Sym& symbol : std::span(block).first(got / sizeof(Elf64_Sym))) {
                if (symbol.st_shndx != SHN_UNDEF) visit(symbol);
            }
            at += wanted;
        }
    }

    [[nodiscard]] std::string name_of(const Elf64_Sym& symbol) const {
        const std::string text = text_at(symbol.st_name, longest_symbol);
        return text.substr(0, text.find('\0'));
    }

    /// By their place among the names. That is far cheaper than reading each symbol's.
    [[nodiscard]] std::map<Count, std::string> names_beginning(
        std::initializer_list<std::string_view> prefixes) const {
        constexpr Count block = 64 << 10;
        std::map<Count, std::string> names;
        for (Count from = 0; from < names_.sh_size; from += block) {
            const std::string text = text_at(from, block + longest_symbol);
            if (text.empty()) break;
            for (const std::string_view prefix : prefixes) {
                for (std::size_t at = text.find(prefix); at < block; at = text.find(prefix, at + 1))
                    names.emplace(from + at, std::string(text.c_str() + at).substr(0, longest_symbol));
            }
        }
        return names;
    }

private:
    static constexpr Count longest_symbol = 2048;

    [[nodiscard]] std::string text_at(Count offset, Count size) const {
        std::string text(std::min(size, excess(names_.sh_size, offset)), '\0');
        text.resize(std::max<ssize_t>(
            ::pread(file_, text.data(), text.size(), static_cast<off_t>(names_.sh_offset + offset)), 0));
        return text;
    }

    int file_;
    GElf_Shdr symbols_{}, names_{};
};

std::string build_id_of(Elf* elf) {
    const void* bytes = nullptr;
    const ssize_t size = ::dwelf_elf_gnu_build_id(elf, &bytes);
    std::string digits;
    for (ssize_t at = 0; at < size; ++at) {
        const unsigned byte = static_cast<const unsigned char*>(bytes)[at];
        digits += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 0xf]};
    }
    return digits;
}

// Of two names for one function, `read` is better than `__read`, and `MPI_Send` than `PMPI_Send`.
bool is_plainer(const std::string& name, std::string_view other) {
    return std::pair(name.find_first_not_of('_'), name.size()) <
           std::pair(other.find_first_not_of('_'), other.size());
}

std::vector<std::string> symbols_in(const SymbolTable& table, Object& object,
                                    std::span<const Count> addresses) {
    // For each address, the last function to begin since the address before, under all its names.
    std::vector<std::vector<Elf64_Sym>> nearest(addresses.size());
    table.for_each([&](const Elf64_Sym& symbol) {
        const int type = ELF64_ST_TYPE(symbol.st_info);
        const auto next =
            type == STT_FUNC ? std::ranges::lower_bound(addresses, symbol.st_value) : addresses.end();
        if (next == addresses.end()) return;
        std::vector<Elf64_Sym>& best = nearest[next - addresses.begin()];
        if (!best.empty() && best.front().st_value < symbol.st_value) best.clear();
        if (best.empty() || (best.front().st_value == symbol.st_value && best.size() < 16))
            best.push_back(symbol);
    });
    std::vector<std::string> names(addresses.size());
    const std::vector<Elf64_Sym>* before = nullptr;
    for (std::size_t index = 0; index < addresses.size(); ++index) {
        if (!nearest[index].empty()) before = &nearest[index];
        if (before == nullptr) continue;
        for (const Elf64_Sym& symbol : *before) {
            // Assembly often gives no size.
            const bool is_inside =
                symbol.st_size > 0
                    ? addresses[index] - symbol.st_value < symbol.st_size
                    : table.is_complete() && object.function_start(addresses[index]) <= symbol.st_value;
            if (!is_inside) continue;
            std::string name = table.name_of(symbol);
            if (names[index].empty() || is_plainer(name, names[index])) names[index] = std::move(name);
        }
    }
    return names;
}

}  // namespace

bool has_section(Elf* elf, std::string_view name) {
    std::size_t names = 0;
    if (elf == nullptr || ::elf_getshdrstrndx(elf, &names) != 0) return false;
    for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(elf, section)) != nullptr;) {
        GElf_Shdr header;
        const char* its =
            ::gelf_getshdr(section, &header) != nullptr ? ::elf_strptr(elf, names, header.sh_name) : nullptr;
        if (its != nullptr && its == name) return true;
    }
    return false;
}

// libdw's own search may ask a debuginfod server.
Descriptor separate_debug_file(Object& object) {
    if (object.elf() == nullptr) return {};
    const std::string id = build_id_of(object.elf());
    const std::string folder = object.path().substr(0, object.path().rfind('/') + 1);
    std::vector<std::string> paths;
    if (id.size() > 2)
        paths.push_back("/usr/lib/debug/.build-id/" + id.substr(0, 2) + '/' + id.substr(2) + ".debug");
    GElf_Word checksum = 0;
    if (const char* link = ::dwelf_elf_gnu_debuglink(object.elf(), &checksum)) {
        for (const std::string& place : {folder, folder + ".debug/", "/usr/lib/debug" + folder})
            paths.push_back(place + link);
    }
    for (const std::string& path : paths) {
        struct stat status{};
        Descriptor file = open_file(path, status);
        const ElfHandle elf = map_elf(file);
        if (!elf || object.is_same_file(status)) continue;
        // One left over from an earlier build would give wrong names.
        std::size_t size = 0;
        const char* image = ::elf_rawfile(elf.get(), &size);
        if (id.empty() ? journal::checksum({image, size}) == checksum : build_id_of(elf.get()) == id)
            return file;
    }
    return {};
}

std::vector<std::string> symbols_at(Object& object, std::span<const Count> addresses) {
    const Descriptor& file = object.file();
    SymbolTable table(file, object.elf(), SHT_SYMTAB);
    const Descriptor debug_file = table.empty() ? separate_debug_file(object) : Descriptor();
    if (table.empty()) table = SymbolTable(debug_file, map_elf(debug_file).get(), SHT_SYMTAB);
    if (table.empty()) table = SymbolTable(file, object.elf(), SHT_DYNSYM);
    return symbols_in(table, object, addresses);
}

std::string variable_at(Object& object, Count address) {
    const SymbolTable table(object.file(), object.elf(), SHT_SYMTAB);
    std::string name;
    table.for_each([&](const Elf64_Sym& symbol) {
        if (symbol.st_value == address && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT)
            name = table.name_of(symbol);
    });
    return name;
}

std::map<std::string, Extent, std::less<>> symbols_named(Object& object,
                                                         std::initializer_list<std::string_view> prefixes,
                                                         bool are_exported) {
    const Descriptor& file = object.file();
    SymbolTable table(file, object.elf(), are_exported ? SHT_DYNSYM : SHT_SYMTAB);
    if (table.empty()) table = SymbolTable(file, object.elf(), SHT_DYNSYM);
    std::map<std::string, Extent, std::less<>> found;
    const std::map<Count, std::string> names = table.names_beginning(prefixes);
    table.for_each([&](const Elf64_Sym& symbol) {
        if (const auto name = names.find(symbol.st_name); name != names.end())
            found.emplace(name->second, Extent{symbol.st_value, symbol.st_value + symbol.st_size});
    });
    return found;
}

}  // namespace sextant::recorder
