#include "sextant/query/script_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/input/batch_script.hpp"

namespace sextant::query {
namespace {

using batch::Allocation;
using batch::Meaning;
using batch::ProgramSetting;
using batch::Resource;
using batch::ScriptSettings;

/// What a request must have for a program that is given so much. An amount that `follows` the request has the
/// script's own margin, but a JVM's code does not shrink with it.
double with_overhead(Meaning meaning, double amount, bool follows) {
    constexpr double jvm_code_bytes = 512 * mib;
    constexpr double grace_s = 300;
    if (follows) return amount + (meaning == Meaning::heap ? jvm_code_bytes / 2 : 0);
    switch (meaning) {
        case Meaning::heap:
            return (1.1 * amount) + jvm_code_bytes;
        case Meaning::deadline:
            return amount + std::max(0.05 * amount, std::min(amount, grace_s));
        case Meaning::threads:
        case Meaning::copies:
            return amount;
        default:
            return 1.1 * amount;
    }
}

/// Compares a script's settings before and after one resource is cut.
class CutCheck {
public:
    CutCheck(Resource resource, const Allocation& held, const Allocation& used, const ScriptSettings& before)
        : resource_(resource), held_(held), used_(used), before_(before) {
        for (const ProgramSetting& setting : before.settings) scales_.push_back(scale_of(setting));
    }

    /// What does not fit, as clauses in the order of the lines. `slopes` has one for each calculation.
    std::vector<std::string> misfits(const ScriptSettings& after, double amount,
                                     const std::vector<double>& slopes) {
        found_.clear();
        amount_ = amount;
        if (const auto& place = before_.shell.too_large)
            return {fmt::format("line {} is nested too deeply, or expands too far, to be read", place->line)};
        if (after.settings.size() != before_.settings.size() ||
            after.shell.calculations.size() != before_.shell.calculations.size())
            return {"the script's commands change with it"};
        follows_.clear();
        for (std::size_t index = 0; index < scales_.size(); ++index)
            follows_.push_back(before_.settings[index].amount.value != after.settings[index].amount.value);
        check_calculations(after, slopes);
        check_each_setting(after);
        // Settings that fit one by one may not fit together.
        if (found_.empty()) check_sums(after);
        std::vector<std::string> clauses;
        clauses.reserve(found_.size());
        for (const auto& [line, text] : found_) {
            std::string clause = fmt::format("line {} {}", line, text);
            if (clauses.empty() || clauses.back() != clause) clauses.push_back(std::move(clause));
        }
        return clauses;
    }

private:
    /// What a setting takes of the request, and what of that is the program's to use.
    struct Share {
        double taken = 0;
        double usable = 0;

        Share operator+(const Share& other) const { return {taken + other.taken, usable + other.usable}; }
    };

    /// A bare number has the largest unit in which it comes near the request. 0 for what is no setting.
    [[nodiscard]] double scale_of(const ProgramSetting& setting) const {
        const double value = setting.amount.value.value_or(0);
        const double held = held_[setting.resource];
        // So far above the request, it is no amount of that kind, or a deadline that is meant never to come.
        const bool may_be_void = setting.sense.doubt == batch::Doubt::some ||
                                 (setting.resource == Resource::time && !setting.amount.lacks_unit);
        if (may_be_void && value > 4 * held) return 0;
        if (setting.sense.doubt == batch::Doubt::much && value != held) return 0;
        const double step = setting.resource == Resource::time ? 60 : kib;
        double scale = !setting.amount.lacks_unit ? 1 : setting.resource == Resource::time ? 3600 : gib;
        while (scale > 1 && value * scale > 2 * held) scale /= step;
        return scale;
    }

    [[nodiscard]] Share share_of(const ScriptSettings& script, std::size_t index) const {
        const ProgramSetting& setting = script.settings[index];
        const double each = setting.amount.value.value_or(0) * scales_[index];
        if (setting.resource != resource_ || each <= 0) return {};
        const double copies = setting.copies.value_or(1);
        return {copies * with_overhead(setting.sense.meaning, each, follows_[index]), copies * each};
    }

    /// It may exceed the request no more than it did, and the program must keep what it used.
    [[nodiscard]] bool fits(const Share& before, const Share& after) const {
        return after.taken - amount_ <= std::max(0.0, before.taken - held_[resource_]) + rounding_noise &&
               after.usable + rounding_noise >= std::min(before.usable, used_[resource_]);
    }

    void check_calculations(const ScriptSettings& after, const std::vector<double>& slopes) {
        for (std::size_t index = 0; index < slopes.size(); ++index) {
            const batch::Calculation& was = before_.shell.calculations[index];
            const std::optional<double> value = after.shell.calculations[index].value;
            if (!was.follows[static_cast<std::size_t>(resource_)]) continue;
            if (!was.value || !value) {
                note(was.source, "has", ", which cannot be worked out");
                continue;
            }
            // Whatever its unit, what is left must be worth what the runs used. Division may drop up to 1.
            const double least =
                std::max(1.0, std::floor((slopes[index] * used_[resource_]) + rounding_noise));
            if (*value < std::min(*was.value, least)) note(was.source, "has");
        }
    }

    void check_each_setting(const ScriptSettings& after) {
        for (std::size_t index = 0; index < scales_.size(); ++index) {
            const ProgramSetting& was = before_.settings[index];
            const ProgramSetting& is = after.settings[index];
            if (scales_[index] == 0) continue;
            if (was.resource != resource_) {
                // A heap may be sized by the CPUs, or a thread count by the memory.
                const double least =
                    std::min(was.amount.value.value_or(0), used_[was.resource] / scales_[index]);
                if (is.amount.value.value_or(0) < least) note(was.source, "has");
            } else if (was.is_absent) {
                note(was.source, "runs", fmt::format(" without a known {}", absent_name(was.sense.meaning)));
            } else if (!was.amount.value || !is.amount.value) {
                note(was.source, "has", ", which cannot be worked out");
            } else if (!was.copies || !is.copies) {
                note(was.source, "has", ", for an unknown number of runs at once");
            } else if (!fits({share_of(before_, index).taken}, {share_of(after, index).taken})) {
                note(was.source, "has");
            }
        }
    }

    static std::string_view absent_name(Meaning meaning) {
        if (meaning == Meaning::heap) return "-Xmx";
        if (meaning == Meaning::copies) return "-np";
        return meaning == Meaning::memory ? "amount of memory" : "count of threads";
    }

    /// Commands that run side by side share the CPUs and memory. Deadlines may all pass, one after another.
    [[nodiscard]] std::pair<std::size_t, std::size_t> steps_of(const ProgramSetting& setting) const {
        const batch::ShellCommand& command = before_.shell.commands[setting.command];
        if (resource_ == Resource::time) return {0, 0};
        // A variable that is only set runs nothing.
        return {command.first_step, command.words.empty() ? command.first_step : command.last_step};
    }

    [[nodiscard]] std::vector<Share> sums_by_step(const ScriptSettings& script) const {
        std::vector<Share> sums(before_.shell.steps + 2);
        for (std::size_t index = 0; index < scales_.size();) {
            const ProgramSetting& first = before_.settings[index];
            Share most;
            for (; index < scales_.size() && before_.settings[index].command == first.command; ++index) {
                const Share share = share_of(script, index);
                most = {std::max(most.taken, share.taken), std::max(most.usable, share.usable)};
            }
            // The threads of what it launches are counted with their copies.
            if (index < scales_.size() && share_of(script, index).taken > 0 &&
                before_.shell.commands[before_.settings[index].command].launched_by == first.command &&
                resource_ == Resource::cpus)
                continue;
            const auto [from, to] = steps_of(first);
            sums[from] = sums[from] + most;
            sums[to + 1] = sums[to + 1] + Share{-most.taken, -most.usable};
        }
        std::partial_sum(sums.begin(), sums.end(), sums.begin());
        return sums;
    }

    void check_sums(const ScriptSettings& after) {
        const std::vector<Share> was = sums_by_step(before_);
        const std::vector<Share> is = sums_by_step(after);
        const auto fitting = [&](const Share& one, const Share& other) { return fits(one, other); };
        const auto step = static_cast<std::size_t>(std::ranges::mismatch(was, is, fitting).in1 - was.begin());
        for (std::size_t index = 0; index < scales_.size(); ++index) {
            const auto [from, to] = steps_of(before_.settings[index]);
            if (from <= step && step <= to && share_of(before_, index).taken > 0)
                note(before_.settings[index].source, "has");
        }
    }

    void note(const batch::Quote& source, std::string_view verb, std::string_view more = {}) {
        constexpr std::size_t longest_quote = 60;
        found_.emplace(source.line,
                       fmt::format("{} {}{}", verb, shorten(printable(source.text), longest_quote), more));
    }

    static constexpr double rounding_noise = 1e-3;

    Resource resource_;
    const Allocation& held_;
    const Allocation& used_;
    const ScriptSettings& before_;
    std::vector<double> scales_;  ///< One for each setting, as in the next.
    std::vector<bool> follows_;
    double amount_ = 0;
    std::multimap<std::size_t, std::string> found_;  ///< By line.
};

}  // namespace

ScriptFit::ScriptFit(std::string script, const Allocation& held, const Allocation& used)
    : script_(std::move(script)),
      held_(held),
      used_(used),
      before_(input::settings_of_script(script_, held)) {}

ScriptSettings ScriptFit::read_with(Resource resource, double amount) const {
    Allocation allocation = held_;
    allocation[resource] = amount;
    return input::settings_of_script(script_, allocation);
}

ScriptFloor ScriptFit::floor_of(Resource resource, double wanted) const {
    if (wanted >= held_[resource]) return {};
    const double unit = resource == Resource::cpus ? 1 : resource == Resource::memory ? mib : 60;
    const bool follows = before_.shell.follows[static_cast<std::size_t>(resource)];

    // How fast each calculation grows with the resource, seen from so far off that no offset matters.
    std::vector<double> slopes(before_.shell.calculations.size());
    if (follows) {
        const double far = 1e8 * unit;
        const auto calculations = read_with(resource, far).shell.calculations;
        for (std::size_t index = 0; index < std::min(slopes.size(), calculations.size()); ++index)
            slopes[index] = calculations[index].value.value_or(0) / far;
    }

    CutCheck check(resource, held_, used_, before_);
    const auto misfits = [&](double amount) {
        return follows ? check.misfits(read_with(resource, amount), amount, slopes)
                       : check.misfits(before_, amount, slopes);
    };
    ScriptFloor floor{.reasons = misfits(wanted)};
    if (floor.reasons.empty()) return {};
    double too_little = std::floor(wanted / unit);
    double enough = std::ceil(held_[resource] / unit);
    while (enough - too_little > std::max(1.0, 1e-6 * enough)) {
        const double middle = std::floor((too_little + enough) / 2);
        (misfits(middle * unit).empty() ? enough : too_little) = middle;
    }
    floor.amount = std::min(enough * unit, held_[resource]);
    // Where there are many, name those that the floor rests on.
    constexpr std::size_t max_reasons = 6;
    std::vector<std::string> last = misfits(std::max(wanted, too_little * unit));
    const auto is_named = [&](const std::string& reason) {
        return std::ranges::count(floor.reasons, reason) > 0;
    };
    if (floor.reasons.size() > max_reasons || !std::ranges::all_of(last, is_named))
        floor.reasons = std::move(last);
    floor.reasons.resize(std::min(floor.reasons.size(), max_reasons));
    return floor;
}

bool ScriptFit::sets_heap() const {
    return std::ranges::any_of(before_.settings, [](const ProgramSetting& setting) {
        return setting.sense.meaning == Meaning::heap;
    });
}

}  // namespace sextant::query
