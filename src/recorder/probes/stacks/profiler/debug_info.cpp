#include "recorder/probes/stacks/profiler/debug_info.hpp"

#include <dwarf.h>

#include <algorithm>

namespace sextant::recorder {
namespace {

std::string_view text_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    const char* text = ::dwarf_formstring(::dwarf_attr_integrate(&die, name, &attribute));
    return text != nullptr ? text : "";
}

MaybeCount number_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return ::dwarf_formudata(::dwarf_attr(&die, name, &attribute), &value) == 0 ? MaybeCount(value)
                                                                                : std::nullopt;
}

std::string symbol_of(Dwarf_Die& function) {
    for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
        // That is every Fortran program's.
        if (const std::string_view symbol = text_of(function, name); !symbol.empty() && symbol != "MAIN__")
            return std::string(symbol);
    }
    return std::string(text_of(function, DW_AT_name));
}

}  // namespace

/// One walk through a unit. libdw's dwarf_getscopes walks it anew for each address, and misses Fortran's
/// modules and OpenMP's regions.
class DebugInfo::Search {
public:
    explicit Search(Unit& unit) : unit_(unit.die), folder_(text_of(unit_, DW_AT_comp_dir)) {
        Dwarf_Die split{};
        const bool is_split =
            ::dwarf_cu_info(unit_.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr) == 0 &&
            split.addr != nullptr;
        Dwarf_Die top = is_split ? split : unit_;
        ::dwarf_getsrcfiles(&top, &files_, nullptr);
        walk(top, unit.wanted, 0);
        // Functions within functions are rare, and looking for them means reading everything.
        std::vector<Wanted> left = unit.wanted;
        std::erase_if(left, [&](const Wanted& one) { return found.contains(one.index); });
        is_thorough_ = true;
        if (!left.empty()) walk(top, left, 0);
        for (const Wanted& one : unit.wanted) add_line(one);
    }

    Found found;

private:
    [[nodiscard]] std::string as_given(const char* path) const {
        std::string_view file = path != nullptr ? path : "";
        if (!folder_.empty() && file.starts_with(folder_ + '/')) file.remove_prefix(folder_.size() + 1);
        if (file.starts_with("./")) file.remove_prefix(2);
        return std::string(file);
    }

    void enter(Dwarf_Die& function, bool is_inlined, std::span<const Wanted> inside) {
        const std::string symbol = symbol_of(function);
        const MaybeCount file = number_of(function, DW_AT_call_file);
        for (const Wanted& one : inside) {
            std::vector<SourcePlace>& places = found[one.index];
            if (!is_inlined) places.clear();
            if (!places.empty() && file) {
                places.back().file = as_given(::dwarf_filesrc(files_, *file, nullptr, nullptr));
                places.back().line = static_cast<int>(number_of(function, DW_AT_call_line).value_or(0));
            }
            places.push_back({symbol});
        }
    }

    void walk(Dwarf_Die& parent, std::span<const Wanted> wanted, int depth) {
        Dwarf_Die die;
        if (depth > 200 || ::dwarf_child(&parent, &die) != 0) return;
        do {
            const int tag = ::dwarf_tag(&die);
            const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
            const std::vector<Wanted> inside =
                is_function || tag == DW_TAG_lexical_block ? within(die, wanted) : std::vector<Wanted>();
            if (is_function && !inside.empty()) enter(die, tag == DW_TAG_inlined_subroutine, inside);
            if (is_thorough_ || tag == DW_TAG_namespace || tag == DW_TAG_module) {
                walk(die, wanted, depth + 1);
            } else if (!inside.empty()) {
                walk(die, inside, depth + 1);
            }
        } while (::dwarf_siblingof(&die, &die) == 0);
    }

    void add_line(const Wanted& one) {
        std::vector<SourcePlace>& places = found[one.index];
        Dwarf_Line* line = ::dwarf_getsrc_die(&unit_, one.address);
        if (line == nullptr) return;
        if (places.empty()) places.emplace_back();
        places.back().file = as_given(::dwarf_linesrc(line, nullptr, nullptr));
        ::dwarf_lineno(line, &places.back().line);
    }

    Dwarf_Die unit_;
    std::string folder_;
    Dwarf_Files* files_ = nullptr;
    bool is_thorough_ = false;
};

std::vector<DebugInfo::Wanted> DebugInfo::within(Dwarf_Die& die, std::span<const Wanted> wanted) {
    std::vector<Wanted> inside;
    Dwarf_Addr base = 0, begin = 0, end = 0;
    for (std::ptrdiff_t next = 0; (next = ::dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
        // The linker puts the code that it has dropped at 0.
        if (begin <= 1 || end <= begin) continue;
        inside.insert(inside.end(), std::ranges::lower_bound(wanted, begin, {}, &Wanted::address),
                      std::ranges::lower_bound(wanted, end, {}, &Wanted::address));
    }
    std::ranges::sort(inside, {}, &Wanted::address);
    return inside;
}

DebugInfo::DebugInfo(Elf* elf, std::span<const Count> addresses, const std::function<bool()>& may_go_on)
    : dwarf_(::dwarf_begin_elf(elf, DWARF_C_READ, nullptr)) {
    std::vector<Wanted> left;
    for (const Count address : addresses) left.push_back({address, left.size()});
    std::ranges::sort(left, {}, &Wanted::address);
    // Clang writes no index of addresses, so each unit is asked.
    Dwarf_Die die;
    for (Dwarf_CU* unit = nullptr;
         dwarf_ && !left.empty() &&
         ::dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
        if (!may_go_on()) return;
        std::vector<Wanted> inside = within(die, left);
        if (inside.empty()) continue;
        std::erase_if(left, [&](const Wanted& one) {
            return std::ranges::binary_search(inside, one.address, {}, &Wanted::address);
        });
        const std::size_t first = std::ranges::min(inside, {}, &Wanted::index).index;
        units_[first] = {die, std::move(inside)};
    }
    for (const Wanted& one : left) nowhere_[one.index];
}

DebugInfo::Found DebugInfo::next_unit() {
    Found found = std::exchange(nowhere_, {});
    if (!units_.empty()) found.merge(Search(units_.extract(units_.begin()).mapped()).found);
    return found;
}

}  // namespace sextant::recorder
