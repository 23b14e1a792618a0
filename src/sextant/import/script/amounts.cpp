#include "sextant/import/script/amounts.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/script/shell.hpp"
#include "sextant/model/batch_script.hpp"

namespace sextant::batch {
namespace {

struct AmountUnit {
    std::string_view spellings;
    double size;
};

/// Chemistry programs count words of eight bytes.
constexpr std::array size_units = std::to_array<AmountUnit>({{"b", 1},
                                                             {"k kb ki kib", kib},
                                                             {"m mb mi mib", mib},
                                                             {"g gb gi gib", gib},
                                                             {"t tb ti tib", kib* gib},
                                                             {"mw", 8 * mib},
                                                             {"gw", 8 * gib}});
constexpr std::array time_units = std::to_array<AmountUnit>(
    {{"ms", 0.001}, {"s sec*", 1}, {"m min*", 60}, {"h hr* hour*", 3600}, {"d day*", 86400}});

}  // namespace

std::optional<Amount> parse_amount(std::string_view text, const OptionSense& sense) {
    const std::string number_bytes = std::string("0123456789.") + unknown_text;
    const std::size_t sign = text.starts_with('-') ? 1 : 0;
    const std::size_t length = std::min(text.find_first_not_of(number_bytes, sign), text.size());
    const std::string suffix = to_lower(text.substr(length));
    const std::optional<double> number = parse_real(text.substr(0, length));
    const bool is_hidden = text.substr(0, length).find(unknown_text) != std::string_view::npos;
    if ((!number && !is_hidden) || text.find_first_of("/_") != std::string_view::npos) return std::nullopt;

    const bool doubtful = sense.doubt != Doubt::none;
    const bool is_count = sense.meaning == Meaning::threads || sense.meaning == Meaning::copies;
    if (is_count && doubtful && (!suffix.empty() || text.find('.') != std::string_view::npos))
        return std::nullopt;
    if (suffix.empty()) {
        if (doubtful && !is_count) return std::nullopt;
        return Amount{number && sense.unit > 0 ? *number * sense.unit : number, sense.unit == 0};
    }
    const bool is_time = sense.meaning == Meaning::deadline;
    for (const AmountUnit& unit : is_time ? std::span<const AmountUnit>(time_units) : size_units) {
        if (!is_count && is_one_of(suffix, unit.spellings))
            return Amount{number ? std::optional(*number * unit.size) : std::nullopt};
    }
    // "71:30" is minutes and seconds to Slurm, and hours and minutes to others.
    const bool is_open = std::ranges::count(text, ':') == 1 && sense.unit != 60;
    const Amount amount{is_time && !is_open ? parse_time_s(text) : std::nullopt};
    return doubtful && !amount.value ? std::nullopt : std::optional(amount);
}

}  // namespace sextant::batch
