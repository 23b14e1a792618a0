#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/places.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/robust.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

// A rank's life is cut into equal parts, and each is judged by its floor, the least memory held in it.
// Buffers that come and go leave the floor alone; loading raises it early; one more allocation raises it
// once; a heap or a buffer that fills raises it less and less. A leak keeps raising it, late into the run.
//
// So after start-up the floor must rise in four of the twelve parts, and gain `growth_min_mib` and
// `growth_min_share`. It must rise three times in the second half, and gain that share there even without its
// largest rise. It is a warning if it lasts to the end, and would reach the node's limit within the time
// limit or `growth_horizon` more lifetimes.
namespace sextant::analysis::rules::memory_growth {
namespace {

constexpr Threshold min_samples{"growth_min_samples", 20, 12, 1e9,
                                "samples a rank needs before growth is judged"};
constexpr Threshold min_mib{"growth_min_mib", 32, 0, 1e9, "least growth after start-up"};
constexpr Threshold min_share{"growth_min_share", 0.1, 0, 1000,
                              "least growth, as a share of the memory held before"};
constexpr Threshold min_limit_share{"growth_limit_share", 0.01, 0, 1,
                                    "least growth, as a share of the node's limit"};
constexpr Threshold horizon{"growth_horizon", 4, 0, 1e9,
                            "growth is a warning if this many more lifetimes reach the limit"};

constexpr std::size_t life_parts = 12;
constexpr std::size_t start_up_parts = 2;
constexpr std::size_t min_rising_parts = 4;
constexpr std::size_t min_late_rises = 3;
/// Shares of the whole growth: what counts as a rise, and how much may be given back on the way.
constexpr double min_rise = 0.04;
constexpr double max_released = 0.25;
/// The late climb, against the most ever freed at once and against its own largest rise.
constexpr double swing_margin = 1.25;
constexpr double min_beside_jump = 0.6;
/// A climb has levelled off below this much of its usual rate.
constexpr double min_final_pace = 1.0 / 3;
/// A garbage collector enlarges its heap by less than this, once the program has started.
constexpr double max_heap_gain = 0.6;

struct Growth {
    const RankTrack* track = nullptr;
    double rate = 0;  ///< Bytes a second while it climbs.
    std::size_t first = 0;
    std::size_t last = 0;
    double gained = 0;  ///< Since start-up.
    double life_s = 0;
    bool to_the_end = false;
    bool like_a_heap = false;
};

struct Floor {
    double bytes = std::numeric_limits<double>::infinity();
    std::size_t index = 0;
};

/// Nothing if a part has no samples.
std::optional<std::array<Floor, life_parts>> floors_of(const std::vector<float>& memory) {
    const auto alive = [](float bytes) { return bytes > 0; };
    const std::size_t first = std::find_if(memory.begin(), memory.end(), alive) - memory.begin();
    const std::size_t last = memory.rend() - std::find_if(memory.rbegin(), memory.rend(), alive);
    if (last < first + life_parts) return std::nullopt;
    std::array<Floor, life_parts> floors;
    for (std::size_t index = first; index < last; ++index) {
        auto& floor = floors.at((index - first) * life_parts / (last - first));
        if (alive(memory[index]) && memory[index] < floor.bytes) floor = {memory[index], index};
    }
    const bool complete =
        std::all_of(floors.begin(), floors.end(), [](Floor floor) { return std::isfinite(floor.bytes); });
    return complete ? std::optional(floors) : std::nullopt;
}

/// Moves the ends from part boundaries to where the climb at this rate really began and ended.
void refine_ends(Growth& growth, const Grid& grid) {
    const auto& memory = (*growth.track)["rss_bytes"];
    const double usual = growth.rate * grid.width;
    const auto climbs_into = [&](std::size_t index) {
        const double rise = memory[index] - memory[index - 1];
        return rise > usual / 4 && rise < usual * 2;
    };
    while (growth.first > 0 && climbs_into(growth.first)) --growth.first;
    while (growth.last + 1 < memory.size() && climbs_into(growth.last + 1)) ++growth.last;
    const double bottom = memory[growth.first] + usual / 4;
    const double top = memory[growth.last] - usual / 4;
    while (growth.first + 1 < growth.last && memory[growth.first + 1] <= bottom) ++growth.first;
    while (growth.first + 1 < growth.last && memory[growth.last - 1] >= top) --growth.last;
}

/// The most that was freed at once. Buffers of that size can lift the floor by as much without any leak.
double largest_drop(const std::vector<float>& memory, std::size_t first, std::size_t last) {
    double drop = 0;
    for (std::size_t index = first; index < last; ++index) {
        drop = std::max(drop, known_or_zero(memory[index] - memory[index + 1]));
    }
    return drop;
}

/// Whether the floor still climbs in the second half of life, even without its one largest rise.
bool keeps_climbing(const std::array<Floor, life_parts>& floors, std::size_t top, double min_bytes) {
    std::vector<double> rises;
    double released = 0;
    for (std::size_t part = life_parts / 2; part <= top; ++part) {
        const double rise = floors.at(part).bytes - floors.at(part - 1).bytes;
        if (rise > 0) rises.push_back(rise);
        released += std::max(0.0, -rise);
    }
    if (rises.size() < min_late_rises) return false;
    const double jump = lower_quantile(rises, 1);
    const double steady = std::accumulate(rises.begin(), rises.end(), 0.0) - jump;
    return steady >= std::max(min_bytes, min_beside_jump * jump) && released <= max_released * steady;
}

/// By peaks, as the floor of the last part falls when the program is killed.
bool climbs_to_the_end(const std::vector<float>& memory, std::size_t part_length, double min_bytes) {
    const auto end = std::find_if(memory.rbegin(), memory.rend(), [](float bytes) { return bytes > 0; });
    const auto peak = [](const auto& from, const auto& to) {
        return std::accumulate(from, to, 0.0F,
                               [](float high, float bytes) { return std::fmax(high, bytes); });
    };
    const auto length = static_cast<std::ptrdiff_t>(part_length);
    return peak(end, end + length) - peak(end + length, end + 2 * length) >= min_bytes;
}

/// Whether it stands still in most intervals.
bool climbs_in_steps(const Growth& growth, const Grid& grid) {
    const auto& memory = (*growth.track)["rss_bytes"];
    std::size_t still = 0;
    for (std::size_t index = growth.first; index < growth.last; ++index)
        still += std::abs(memory[index + 1] - memory[index]) < growth.rate * grid.width / 2 ? 1 : 0;
    return 2 * still > growth.last - growth.first;
}

std::optional<Growth> growth_of(const RankTrack& track, const Grid& grid, const Thresholds& thresholds) {
    if (static_cast<double>(track.samples) < thresholds[min_samples]) return std::nullopt;
    const auto found = floors_of(track["rss_bytes"]);
    if (!found) return std::nullopt;
    const auto& floors = *found;
    const auto by_bytes = [](Floor one, Floor other) { return one.bytes < other.bytes; };
    const std::size_t top =
        std::max_element(floors.begin() + start_up_parts, floors.end(), by_bytes) - floors.begin();
    const double before = floors[start_up_parts].bytes;
    const double gained = floors.at(top).bytes - before;
    if (gained <= std::max(thresholds[min_mib] * mib, thresholds[min_share] * before)) return std::nullopt;
    const double halfway = floors[life_parts / 2 - 1].bytes;
    const double swing = largest_drop(track["rss_bytes"], floors[start_up_parts].index, floors.at(top).index);
    const double min_late =
        std::max({thresholds[min_mib] * mib / 2, thresholds[min_share] * halfway, swing_margin * swing});
    if (!keeps_climbing(floors, top, min_late)) return std::nullopt;

    std::vector<std::size_t> rising;
    std::vector<double> rates;
    double released = 0;
    const double part_s =
        grid.width * static_cast<double>(floors.back().index - floors.front().index) / (life_parts - 1);
    for (std::size_t part = start_up_parts + 1; part <= top; ++part) {
        const double rise = floors.at(part).bytes - floors.at(part - 1).bytes;
        released += std::max(0.0, -rise);
        if (rise < min_rise * gained) continue;
        rising.push_back(part);
        const double seconds =
            grid.width * static_cast<double>(floors.at(part).index - floors.at(part - 1).index);
        rates.push_back(rise / (std::abs(seconds - part_s) < part_s / 2 ? seconds : part_s));
    }
    if (rising.size() < min_rising_parts) return std::nullopt;
    if (released > max_released * gained) return std::nullopt;

    Growth growth{&track, lower_quantile(rates, 0.6), floors.at(rising.front() - 1).index,
                  floors.at(rising.back()).index};
    // A few large allocations among small rises are not a steady climb.
    if (growth.rate * part_s * static_cast<double>(rising.size()) < gained / 2) return std::nullopt;
    const double final_pace = (floors.at(top).bytes - floors.at(top - 2).bytes) / (2 * part_s);
    if (top < life_parts * 2 / 3 || final_pace < min_final_pace * growth.rate) return std::nullopt;
    refine_ends(growth, grid);
    growth.gained = gained;
    growth.life_s = part_s * life_parts;
    growth.to_the_end =
        climbs_to_the_end(track["rss_bytes"], std::max<std::size_t>(1, std::lround(part_s / grid.width)),
                          min_final_pace * growth.rate * part_s);
    growth.like_a_heap = gained < max_heap_gain * before && climbs_in_steps(growth, grid);
    return growth;
}

/// A growing rank's node, with all that grows on it.
struct Outlook {
    double gained = 0;
    double seconds_left = 0;  ///< Until it reaches its limit.
};

Outlook outlook_of(const StepTimeline& step, const Growth& growth, std::span<const Growth> all,
                   double limit) {
    const auto& node = growth.track->node;
    double held = 0;
    for (const auto& track : step.ranks)
        held += track.node == node ? known_or_zero(track["rss_bytes"][growth.last]) : 0;
    Outlook outlook;
    double rate = 0;
    for (const auto& other : all) {
        if (other.track->node != node) continue;
        rate += other.rate;
        outlook.gained += other.gained;
    }
    outlook.seconds_left = std::max(0.0, (limit - held) / rate);
    return outlook;
}

/// Nothing for growth that the limit shows to be harmless.
std::optional<Severity> severity_of(const JobReport& report, const Growth& growth, const Outlook& outlook,
                                    double limit, const Thresholds& thresholds) {
    if (growth.to_the_end && report.need.memory.killed) return Severity::warning;
    if (outlook.gained < thresholds[min_limit_share] * limit) return std::nullopt;
    if (growth.like_a_heap && outlook.seconds_left > growth.life_s) return std::nullopt;
    const double time_left_s = report.need.time.limit.value_or(0) - report.last_run.elapsed_s.value_or(0);
    const bool in_reach = outlook.seconds_left <= std::max(thresholds[horizon] * growth.life_s, time_left_s);
    return growth.to_the_end && in_reach ? Severity::warning : Severity::note;
}

std::string describe_outlook(const Growth& growth, const Outlook& outlook, double limit, bool running) {
    if (outlook.seconds_left == 0) return fmt::format(" That filled the node's {}.", format_bytes(limit));
    if (!growth.to_the_end) return {};
    if (running) {
        return fmt::format(" At this rate it reaches the node's {} limit in {}.", format_bytes(limit),
                           format_duration(outlook.seconds_left));
    }
    return fmt::format(" At that rate it would reach the node's {} limit {} later.", format_bytes(limit),
                       format_duration(outlook.seconds_left));
}

Finding growth_finding(const JobReport& report, const StepTimeline& step, const Growth& growth) {
    const auto& track = *growth.track;
    const TimeSpan span{step.grid.edge(growth.first),
                        std::min(step.span.to, step.grid.edge(growth.last + 1))};
    auto finding = finding_at(step, span, &track);
    finding.message = fmt::format("{} grew by {}/s {}, reaching {}.", describe_rank(report, step, track),
                                  format_bytes(growth.rate), describe_span(span),
                                  format_bytes(track["rss_bytes"][growth.last]));
    finding.severity = Severity::note;
    finding.remedy = "Look for a leak, or for results that pile up in memory.";
    finding.amount = growth.rate;
    finding.amount_unit = "bytes_per_s";
    return finding;
}

Findings find_growth(const JobReport& report, const StepTimeline& step, const Thresholds& thresholds) {
    std::vector<Growth> growths;
    for (const auto& track : step.ranks) {
        if (const auto growth = growth_of(track, step.grid, thresholds)) growths.push_back(*growth);
    }
    std::stable_sort(growths.begin(), growths.end(),
                     [](const auto& one, const auto& other) { return one.rate > other.rate; });

    Findings findings;
    const auto limit = report.need.memory.limit;
    // Each node's ranks are added up for each one judged, so of many only the fastest are.
    constexpr std::size_t max_judged = 64;
    for (const auto& growth : std::span(growths).first(std::min(growths.size(), max_judged))) {
        Finding finding = growth_finding(report, step, growth);
        if (limit) {
            const Outlook outlook = outlook_of(step, growth, growths, *limit);
            const auto severity = severity_of(report, growth, outlook, *limit, thresholds);
            if (!severity) continue;
            finding.severity = *severity;
            finding.message += describe_outlook(growth, outlook, *limit, is_active(report.run().state));
        }
        if (!growth.to_the_end) finding.message += " Then it stopped growing.";
        name_growth(finding, report, step, *growth.track);
        findings.push_back(std::move(finding));
    }
    if (findings.empty() || growths.size() <= max_ranks_named) return findings;
    Finding worst = *std::ranges::min_element(findings, {}, &Finding::severity);
    worst.message += fmt::format(" {} also grew.", count_of(growths.size() - 1, "other rank"));
    return {worst};
}

Findings find(const JobReport& report, const Thresholds& thresholds) {
    Findings findings;
    for (const auto& step : report.step_timelines()) append(findings, find_growth(report, step, thresholds));
    return findings;
}

}  // namespace

extern const Rule rule{
    .code = "memory_growth",
    .title = "Memory growth",
    .stake = Stake::risk,
    .clause = "its memory kept growing",
    .needs = {.profile = true},
    .thresholds = {&min_samples, &min_mib, &min_share, &min_limit_share, &horizon},
    .shaded = false,
    .shown_by = "rss_bytes",
    .find = find,
};

}  // namespace sextant::analysis::rules::memory_growth
