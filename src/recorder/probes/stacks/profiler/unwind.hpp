#pragma once

// Finds a function's caller from the unwind tables that every x86-64 and Arm program has, with or without
// frame pointers. libdw reads the tables. Each address's rule is then kept, as applying it takes nanoseconds.

#include <array>
#include <span>

#include "recorder/probes/stacks/profiler/object.hpp"

namespace sextant::recorder {

struct Registers {
    Count pc = 0, sp = 0, fp = 0;
    Count link = 0;  ///< Only in the innermost frame, and not on x86-64.
};

/// For perf_event_attr::sample_regs_user, and back from the values that a sample then has.
Count sampled_registers_mask();
Registers registers_from(std::span<const Count> values);

/// At a function's start they hold its arguments. Just after a system call they still hold that call's.
struct CallRegisters {
    std::array<Count, 3> arguments{};
    std::optional<std::int64_t> result;  ///< Only just after a system call, whose number is gone.
};
/// Only on x86-64, where a system call leaves its return address in a register.
std::optional<CallRegisters> call_registers_from(std::span<const Count> values);

/// The top of a thread's stack, as a sample copied it.
struct StackCopy {
    Count sp = 0;
    std::span<const Count> words;

    [[nodiscard]] MaybeCount at(Count address) const;
};

struct UnwindRule {
    /// A register plus an offset, or what is stored there.
    struct Term {
        enum class Base : std::uint8_t { unknown, sp, fp, link, callers_sp };
        Base base = Base::unknown;
        bool is_stored = false;
        std::int32_t offset = 0;
    };
    enum class Kind : std::uint8_t {
        none,  ///< Assembly and generated code have no tables. They may keep a frame pointer.
        plain,
        outermost,
        signal,  ///< Its caller was interrupted, and made no call.
        stub     ///< It only passes a call on to a library.
    };

    Kind kind = Kind::none;
    Term callers_sp, fp, pc;
};

UnwindRule unwind_rule(Object* object, Count address);

/// Nothing if the copy does not reach that far, or the rule is not known.
std::optional<Registers> caller_of(const Registers& registers, const UnwindRule& rule,
                                   const StackCopy& stack);

}  // namespace sextant::recorder
