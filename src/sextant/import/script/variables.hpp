#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "sextant/import/script/shell.hpp"

namespace sextant::batch {

struct ShellValue {
    std::string text;
    Follows follows;

    static ShellValue unknown() { return {std::string(1, unknown_text)}; }
    ShellValue& operator+=(const ShellValue& more);
};

/// Of two values that a variable may have: the larger of two amounts, and otherwise unknown.
ShellValue either(const ShellValue& first, const ShellValue& second);

/// The shell's variables, starting with those that Slurm sets.
class ShellVariables {
public:
    explicit ShellVariables(const Allocation& allocation);

    /// Null for one that the script has not set, which the environment may hold.
    [[nodiscard]] const ShellValue* find(std::string_view name) const;
    [[nodiscard]] ShellValue get(std::string_view name) const;
    /// An assignment that is not `certain` to run leaves the earlier value possible.
    void set(std::string_view name, ShellValue value, bool certain);

private:
    std::map<std::string, ShellValue, std::less<>> values_;
};

}  // namespace sextant::batch
