#include "sextant/scheduler/slurm/text_log/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::accounting {
namespace {

constexpr Instant release_of_18_08 = 1'533'081'600;
constexpr Instant never_in_bytes = Instant{1} << 32U;

/// When each telling step ended, and whether it shows bytes.
using UnitVotes = std::vector<std::pair<std::uint32_t, bool>>;

struct LogFileUnits {
    UnitVotes votes;
    Instant last_step = 0;
    Instant change = never_in_bytes;
    std::uint64_t cut = 0;
    std::uint32_t first_cut = 0;
};

/// The one instant of change that the fewest steps contradict.
Instant infer_change_of_units(UnitVotes& votes) {
    const auto for_bytes = static_cast<std::size_t>(
        std::count_if(votes.begin(), votes.end(), [](const auto& vote) { return vote.second; }));
    if (for_bytes == 0) return never_in_bytes;
    if (for_bytes == votes.size()) return 0;

    std::sort(votes.rbegin(), votes.rend());
    Instant best = never_in_bytes;
    std::int64_t best_lead = 0;
    std::int64_t lead = 0;
    for (const auto& [time, in_bytes] : votes) {
        lead += in_bytes ? 1 : -1;
        if (lead <= best_lead) continue;
        best_lead = lead;
        best = time;
    }
    return best == votes.back().first ? 0 : best;
}

void divide(Maybe<double>& value, Maybe<float>& mean, double divisor) {
    if (value) value = *value / divisor;
    if (mean) mean = *mean / static_cast<float>(divisor);
}

void convert_from_bytes(LogStep& step) {
    step.in_bytes = true;
    divide(step.max_rss, step.mean_rss, kib);
    if (!step.detail) return;
    for (const auto& [measure, divisor] : {std::pair{log_vsize, kib}, {log_rss, kib}, {log_cpu, 1000.0}}) {
        LogExtreme& extreme = step.detail->usage.extremes[measure];
        divide(extreme.value, extreme.mean, divisor);
    }
}

void report_assumed_units(Instant change, Instant last_step, const std::string& name,
                          const Context& context) {
    std::string units = "bytes and milliseconds, as Slurm 18.08 and later wrote them";
    if (change == never_in_bytes) {
        units = "KiB and seconds, as Slurm wrote them before 18.08";
    } else if (change != 0) {
        units = fmt::format("KiB and seconds before {}, and from then on in {}",
                            context.zone.format_clock(change), units);
    }
    const bool beyond_doubt = change == never_in_bytes && last_step < release_of_18_08;
    context.diagnostics.report(
        beyond_doubt ? Diagnostics::Level::detail : Diagnostics::Level::note,
        fmt::format("{}: usage is taken to be in {}; --log-version overrides this", name, units));
}

void collect_unit_votes(const std::deque<LogJob>& jobs, std::vector<LogFileUnits>& units) {
    for (const LogJob& job : jobs) {
        for (const LogStep& step : job.steps) {
            LogFileUnits& file = units[step.file];
            file.last_step = std::max<Instant>(file.last_step, step.end);
            if (step.shows_bytes) file.votes.emplace_back(step.end, *step.shows_bytes);
        }
    }
}

void convert_steps_in_bytes(std::deque<LogJob>& jobs, std::vector<LogFileUnits>& units) {
    for (LogJob& job : jobs) {
        for (LogStep& step : job.steps) {
            LogFileUnits& file = units[step.file];
            if (step.end < file.change) continue;
            convert_from_bytes(step);
            if (!step.was_cut(log_rss) && !step.was_cut(log_vsize)) continue;
            file.first_cut = file.cut++ == 0 ? job.id : std::min(file.first_cut, job.id);
        }
    }
}

}  // namespace

std::optional<bool> release_logs_bytes(const std::string& version) {
    if (version.empty()) return std::nullopt;
    const auto parts = split(version, ".");
    const auto minor = parts.size() > 1 ? parse_integer(parts[1]) : std::nullopt;
    const std::pair<std::int64_t, std::int64_t> release{parse_integer(parts[0]).value_or(0),
                                                        minor.value_or(0)};
    using Release = decltype(release);
    if (!minor || release < Release{1, 1} || release > Release{20, 2}) {
        throw UsageError(
            fmt::format("--log-version: '{}' is not a Slurm release from 1.1 to 20.02", version));
    }
    return release >= Release{18, 8};
}

std::optional<bool> shows_bytes(const LogRecord& step) {
    if (step.cpu_has_decimals) return false;
    // The total is in seconds in every release, and the mean per task near it or 1000 times as much.
    const double total = step.cpu.seconds(0);
    const double from_mean = static_cast<double>(step.usage.extremes[log_cpu].mean.value_or(0)) * step.tasks;
    if (total >= 1 && from_mean > 0) return from_mean > 100 * total;
    // Sizes were measured in KiB, so a count of bytes is a multiple of 1024.
    const double resident = step.usage.extremes[log_rss].value.value_or(0);
    const double mapped = step.usage.extremes[log_vsize].value.value_or(0);
    if (resident == 0 && mapped == 0) return std::nullopt;
    return step.time >= release_of_18_08 && std::fmod(resident, kib) == 0 && std::fmod(mapped, kib) == 0;
}

void settle_log_units(std::span<std::deque<LogJob>> shards, std::optional<bool> stated_in_bytes,
                      const std::vector<std::string>& files, const Context& context) {
    std::vector<LogFileUnits> units(files.size());
    for (const auto& jobs : shards) collect_unit_votes(jobs, units);
    for (LogFileUnits& file : units) {
        if (!stated_in_bytes) file.change = infer_change_of_units(file.votes);
        if (stated_in_bytes.value_or(false)) file.change = 0;
    }
    const bool any_in_bytes =
        std::ranges::any_of(units, [](const LogFileUnits& file) { return file.change != never_in_bytes; });
    for (auto& jobs : shards) {
        if (any_in_bytes) convert_steps_in_bytes(jobs, units);
    }
    for (std::size_t index = 0; index < files.size(); ++index) {
        const LogFileUnits& file = units[index];
        if (!stated_in_bytes) report_assumed_units(file.change, file.last_step, files[index], context);
        if (file.cut == 0) continue;
        context.diagnostics.warning(fmt::format(
            "{}: a memory maximum is below its mean in {}, first in job {}: Slurm cut it to 32 bits",
            files[index], count_of(file.cut, "step"), file.first_cut));
    }
}

}  // namespace sextant::accounting
