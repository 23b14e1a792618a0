#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sextant::profile {

/// A step's number or role. Sorts as sacct lists them: batch, extern, interactive, 0, 1, ...
struct StepId {
    enum class Role { batch, external, interactive, numbered };

    Role role = Role::numbered;
    std::uint32_t number = 0;

    /// Any spelling in a file name, a merged file or a request: 3, batch, extern, 4294967292, -4, -1.
    static std::optional<StepId> parse(std::string_view text);

    /// "3", "batch", "extern", "interactive"
    [[nodiscard]] std::string name() const;
    auto operator<=>(const StepId&) const = default;
};

/// The group that sh5util gives a step spelled so in a file name: "4294967292" becomes "-4".
std::string merged_group_name(std::string_view spelling);

}  // namespace sextant::profile
