#include "recorder/probes/stacks/profiler/unwind.hpp"

#include <asm/perf_regs.h>
#include <dwarf.h>

#include <array>
#include <bit>
#include <cstdlib>

namespace sextant::recorder {
namespace {

using Term = UnwindRule::Term;
using Base = Term::Base;

struct RegisterNumbers {
    Count sp, fp, link, pc;
};

#if defined(__x86_64__)
constexpr RegisterNumbers in_perf{PERF_REG_X86_SP, PERF_REG_X86_BP, PERF_REG_X86_IP, PERF_REG_X86_IP};
constexpr RegisterNumbers in_dwarf{7, 6, 99, 16};
constexpr Count address_bits = ~Count{0};
#elif defined(__aarch64__)
constexpr RegisterNumbers in_perf{PERF_REG_ARM64_SP, PERF_REG_ARM64_X29, PERF_REG_ARM64_LR,
                                  PERF_REG_ARM64_PC};
constexpr RegisterNumbers in_dwarf{31, 29, 30, 30};
constexpr Count address_bits = (Count{1} << 48) - 1;  // The rest may hold a signature.
#elif defined(__powerpc64__)
constexpr RegisterNumbers in_perf{PERF_REG_POWERPC_R1, PERF_REG_POWERPC_R31, PERF_REG_POWERPC_LINK,
                                  PERF_REG_POWERPC_NIP};
constexpr RegisterNumbers in_dwarf{1, 31, 65, 65};
constexpr Count address_bits = ~Count{0};
#else
// RISC-V's.
constexpr RegisterNumbers in_perf{2, 8, 1, 0};
constexpr RegisterNumbers in_dwarf{2, 8, 1, 1};
constexpr Count address_bits = ~Count{0};
#endif

#if defined(__x86_64__)
constexpr Count call_registers_mask = 1U << PERF_REG_X86_AX | 1U << PERF_REG_X86_CX | 1U << PERF_REG_X86_DX |
                                      1U << PERF_REG_X86_SI | 1U << PERF_REG_X86_DI;
#else
constexpr Count call_registers_mask = 0;
#endif

Count register_in(std::span<const Count> values, Count number) {
    return values[std::popcount(sampled_registers_mask() & ((Count{1} << number) - 1))];
}

Base base_of(Count number) {
    if (number == in_dwarf.sp) return Base::sp;
    if (number == in_dwarf.fp) return Base::fp;
    return number == in_dwarf.link ? Base::link : Base::unknown;
}

// Compilers write only a few forms: a register and an offset, and for a realigned stack one load.
std::optional<Term> term_of(std::span<const Dwarf_Op> operations, bool gives_address) {
    Term term;
    for (const Dwarf_Op& operation : operations) {
        const auto offset = static_cast<std::int32_t>(operation.number);
        if (operation.atom == DW_OP_call_frame_cfa) {
            term = {Base::callers_sp};
        } else if (operation.atom == DW_OP_bregx) {
            term = {base_of(operation.number), false, static_cast<std::int32_t>(operation.number2)};
        } else if (operation.atom >= DW_OP_breg0 && operation.atom <= DW_OP_breg31) {
            term = {base_of(operation.atom - DW_OP_breg0), false, offset};
        } else if (operation.atom == DW_OP_regx) {
            return Term{base_of(operation.number)};
        } else if (operation.atom == DW_OP_plus_uconst && !term.is_stored) {
            term.offset += offset;
        } else if (operation.atom == DW_OP_deref && !term.is_stored && !gives_address) {
            term.is_stored = true;
        } else if (operation.atom == DW_OP_stack_value) {
            return term;
        } else {
            return std::nullopt;
        }
    }
    term.is_stored |= gives_address;
    return term;
}

// Nothing if the tables say that it has no value.
std::optional<Term> register_term(Dwarf_Frame* frame, Count number) {
    std::array<Dwarf_Op, 3> room;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    if (::dwarf_frame_register(frame, static_cast<int>(number), room.data(), &operations, &count) != 0)
        return Term{};
    if (count > 0) return term_of({operations, count}, true).value_or(Term{});
    return operations == nullptr ? std::optional(Term{base_of(number)}) : std::nullopt;
}

MaybeCount value_of(const Term& term, const Registers& registers, Count callers_sp, const StackCopy& stack) {
    if (term.base == Base::unknown) return std::nullopt;
    const std::array<Count, 5> bases{0, registers.sp, registers.fp, registers.link, callers_sp};
    const Count value =
        bases[static_cast<std::size_t>(term.base)] + static_cast<Count>(std::int64_t{term.offset});
    return term.is_stored ? stack.at(value) : value;
}

}  // namespace

Count sampled_registers_mask() {
    return call_registers_mask | Count{1} << in_perf.sp | Count{1} << in_perf.fp | Count{1} << in_perf.link |
           Count{1} << in_perf.pc;
}

Registers registers_from(std::span<const Count> values) {
    const auto value = [&](Count number) { return register_in(values, number); };
    return {value(in_perf.pc), value(in_perf.sp), value(in_perf.fp), value(in_perf.link)};
}

std::optional<CallRegisters> call_registers_from([[maybe_unused]] std::span<const Count> values) {
#if defined(__x86_64__)
    const auto value = [&](Count number) { return register_in(values, number); };
    CallRegisters call{{value(PERF_REG_X86_DI), value(PERF_REG_X86_SI), value(PERF_REG_X86_DX)}};
    if (value(PERF_REG_X86_CX) == value(PERF_REG_X86_IP))
        call.result = static_cast<std::int64_t>(value(PERF_REG_X86_AX));
    return call;
#else
    return std::nullopt;
#endif
}

MaybeCount StackCopy::at(Count address) const {
    const Count index = (address - sp) / sizeof(Count);
    return index < words.size() && (address - sp) % sizeof(Count) == 0 ? MaybeCount(words[index])
                                                                       : std::nullopt;
}

UnwindRule unwind_rule(Object* object, Count address) {
    using Kind = UnwindRule::Kind;
    Dwarf_CFI* tables = object != nullptr ? object->unwind_tables() : nullptr;
    Dwarf_Frame* found = nullptr;
    if (tables == nullptr || ::dwarf_cfi_addrframe(tables, address, &found) != 0)
        return {Kind::none, {Base::fp, false, 16}, {Base::fp, true, 0}, {Base::fp, true, 8}};
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
    bool is_signal = false;
    ::dwarf_frame_info(found, nullptr, nullptr, &is_signal);
    const std::optional<Term> pc = register_term(found, in_dwarf.pc);
    if (!pc) return {Kind::outermost};
    UnwindRule rule{is_signal ? Kind::signal : Kind::plain,
                    {},
                    register_term(found, in_dwarf.fp).value_or(Term{Base::fp}),
                    *pc};
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    if (::dwarf_frame_cfa(found, &operations, &count) != 0 || count == 0) return rule;
    // Only the linker's table of stubs has a rule that depends on the address, and that is for a first call.
    const bool is_stub = count > 2 && operations[1].atom == DW_OP_breg0 + in_dwarf.pc;
    if (is_stub) rule.kind = Kind::stub;
    rule.callers_sp = term_of({operations, is_stub ? 1 : count}, false).value_or(Term{});
    return rule;
}

std::optional<Registers> caller_of(const Registers& registers, const UnwindRule& rule,
                                   const StackCopy& stack) {
    const MaybeCount sp = value_of(rule.callers_sp, registers, 0, stack);
    const MaybeCount pc = sp ? value_of(rule.pc, registers, *sp, stack) : std::nullopt;
    if (!sp || !pc || *sp < registers.sp) return std::nullopt;
    // A function that is returning has taken it back already, though the tables still point below the stack.
    return Registers{*pc & address_bits, *sp,
                     value_of(rule.fp, registers, *sp, stack).value_or(registers.fp)};
}

}  // namespace sextant::recorder
