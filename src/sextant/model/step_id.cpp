#include "sextant/model/step_id.hpp"

#include <array>
#include <tuple>

#include "sextant/base/text/strings.hpp"

namespace sextant {
namespace {

// Slurm keeps its special steps at the top of the unsigned 32-bit range, and sh5util prints them signed.
std::optional<std::int64_t> signed_step_number(std::string_view text) {
    constexpr std::int64_t range = std::int64_t{1} << 32;
    constexpr std::int64_t special_steps = 16;
    const auto number = parse_integer(text);
    if (!number || *number >= range || *number < -special_steps) return std::nullopt;
    return *number >= range - special_steps ? *number - range : *number;
}

}  // namespace

std::optional<StepId> StepId::parse(std::string_view text) {
    const auto number = signed_step_number(text);
    if (text == "batch" || number == -2 || number == -5) return StepId{Kind::batch};
    if (text == "extern" || number == -1 || number == -4) return StepId{Kind::external};
    if (text == "interactive" || number == -6) return StepId{Kind::interactive};
    if (!number || *number < 0) return std::nullopt;
    return StepId{Kind::numbered, static_cast<std::uint32_t>(*number)};
}

std::string StepId::name() const {
    constexpr std::array names{"batch", "extern", "interactive", "", "?"};
    std::string text =
        kind == Kind::numbered ? std::to_string(number) : names.at(static_cast<std::size_t>(kind));
    if (het_part) text += "+" + std::to_string(*het_part);
    return text;
}

std::strong_ordering StepId::operator<=>(const StepId& other) const {
    return std::tuple(kind, number, het_part.get()) <=>
           std::tuple(other.kind, other.number, other.het_part.get());
}

std::string merged_group_name(std::string_view spelling) {
    const auto step = StepId::parse(spelling);
    if (step && step->kind == StepId::Kind::batch) return "batch";
    const auto number = signed_step_number(spelling);
    return number ? std::to_string(*number) : std::string(spelling);
}

}  // namespace sextant
