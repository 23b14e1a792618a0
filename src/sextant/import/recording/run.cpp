#include "sextant/import/recording/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "sextant/base/text/strings.hpp"

namespace sextant::recording {
namespace {

using journal::Start;

void drop_copies(Writers& writers) {
    const auto identity = [](const Writer* writer) { return std::pair(writer->instant(0), writer->id); };
    std::ranges::sort(writers, {}, [&](const Writer* writer) {
        return std::tuple(identity(writer), !writer->has_end, -writer->last_ms);
    });
    const auto copies = std::ranges::unique(writers, {}, identity);
    writers.erase(copies.begin(), copies.end());
}

/// Outside Slurm, commands that ran side by side are one run.
void keep_last_local_run(Writers& writers) {
    std::size_t first = 0;
    FineInstant reached = 0;
    std::set<std::string_view> launches;
    for (std::size_t index = 0; index < writers.size(); ++index) {
        const Writer& writer = *writers[index];
        const bool is_new = launches.insert(writer.text(Start::launch)).second;
        // One that is still being written may not have had its turn to sample.
        const double due_ms =
            Numbers<journal::Sample>(writer.samples.last()).or_zero(journal::Sample::next_ms);
        if (is_new && writer.period().from > reached) first = index;
        reached = std::max(reached, writer.instant(writer.last_ms + (writer.has_end ? 0 : due_ms)));
    }
    writers.erase(writers.begin(), writers.begin() + static_cast<std::ptrdiff_t>(first));
}

void keep_last_run(Writers& writers, Diagnostics& diagnostics) {
    const auto run_of = [](const Writer* writer) {
        return std::tuple(writer->text(Start::cluster), writer->start.whole(Start::job_id),
                          writer->start.or_zero(Start::restart_count));
    };
    const std::size_t before = writers.size();
    const Writer* last = writers.back();
    // An id comes round again on a cluster that was set up anew.
    constexpr double clock_slack_s = 600;
    const double too_early = last->start.or_zero(Start::job_start_s) - clock_slack_s;
    std::erase_if(writers, [&](const Writer* writer) {
        return writer != last && (run_of(writer) != run_of(last) || writer->instant(0) < too_early);
    });
    if (!last->start.has(Start::job_id)) keep_last_local_run(writers);
    if (writers.size() == before) return;
    diagnostics.warning(
        fmt::format("only the latest run is read; name the journals of another to see it ({} left out)",
                    count_of(before - writers.size(), "recorded command")));
}

Writers outermost(const Writers& writers) {
    std::multimap<std::tuple<StepId, std::string_view, double>, const Writer*> by_pid;
    for (const Writer* writer : writers)
        by_pid.emplace(
            std::tuple(writer->step, std::string_view(writer->node), writer->start.or_zero(Start::pid)),
            writer);
    Writers counted;
    for (const Writer* writer : writers) {
        const auto [first, last] =
            by_pid.equal_range({writer->step, writer->node, writer->start.or_zero(Start::outer_pid)});
        const bool held =
            writer->start.has(Start::outer_pid) && std::any_of(first, last, [&](const auto& entry) {
                const Writer& outer = *entry.second;
                return outer.instant(0) < writer->instant(0) &&
                       (!outer.has_end || outer.period().to >= writer->instant(0));
            });
        if (!held) counted.push_back(writer);
    }
    return counted;
}

struct Launch {
    std::set<std::int64_t> ranks;
    profile::Period period;
    bool seen_from_outside = false;
    std::int64_t number = 0;
};

/// By the recorders' own name for them. A recorder around mpirun sees only the ranks on its node, and names
/// their launch differently from those on other nodes.
std::map<std::string_view, Launch> number_launches(const Writers& writers) {
    std::map<std::string_view, Launch> launches;
    std::vector<Launch*> in_order;
    for (const Writer* writer : writers) {
        const auto rank = writer->start.whole(Start::rank);
        if (!rank && writer->ranks.empty()) continue;
        const auto [place, is_new] =
            launches.try_emplace(writer->text(Start::launch), Launch{{}, writer->period()});
        Launch& launch = place->second;
        if (is_new) in_order.push_back(&launch);
        launch.period.to = std::max(launch.period.to, writer->period().to);
        launch.seen_from_outside |= !writer->ranks.empty();
        if (rank && writer->ranks.empty()) launch.ranks.insert(*rank);
        for (const auto& [inner, log] : writer->ranks) launch.ranks.insert(inner);
    }
    Launch joined;
    for (Launch* launch : in_order) {
        const bool joins = joined.number > 0 && (joined.seen_from_outside || launch->seen_from_outside) &&
                           launch->period.from < joined.period.to &&
                           std::ranges::none_of(
                               launch->ranks, [&](std::int64_t rank) { return joined.ranks.contains(rank); });
        launch->number = joined.number + (joins ? 0 : 1);
        if (!joins) joined = *launch;
        joined.ranks.insert(launch->ranks.begin(), launch->ranks.end());
    }
    return launches;
}

}  // namespace

RecordedRun latest_run_of(Writers writers, Diagnostics& diagnostics) {
    drop_copies(writers);
    keep_last_run(writers, diagnostics);
    RecordedRun run{.counted = outermost(writers)};
    run.all = std::move(writers);
    auto launches = number_launches(run.counted);
    for (const Writer* writer : run.counted) {
        const std::int64_t launch = launches[writer->text(Start::launch)].number;
        const auto rank = writer->start.whole(Start::rank);
        const bool is_rank = rank && writer->ranks.empty();
        auto& own =
            run.tasks[{writer->step, writer->node, is_rank ? launch : 0, is_rank ? rank.value_or(0) : 0}];
        own.push_back({writer, &writer->samples});
        for (const auto& [inner, log] : writer->ranks) {
            run.tasks[{writer->step, writer->node, launch, inner}].push_back({writer, &log});
            own.push_back({writer, &log, true});
        }
    }
    return run;
}

}  // namespace sextant::recording
