#include "sextant/import/records/identity.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "sextant/model/scheduler.hpp"

namespace sextant::accounting {
namespace {

constexpr std::int64_t one_minute = 60;

// Fixed-width dumps cut a long value and end it in "+".
bool may_be_equal(Text first, Text second) {
    const auto cut_from = [](std::string_view cut, std::string_view whole) {
        return cut.ends_with('+') && whole.starts_with(cut.substr(0, cut.size() - 1));
    };
    return first.empty() || second.empty() || first == second || cut_from(first.view(), second.view()) ||
           cut_from(second.view(), first.view());
}

bool same_owner(const Run& first, const Run& second) {
    return first.scheduler == second.scheduler && may_be_equal(first.cluster, second.cluster) &&
           may_be_equal(first.user, second.user);
}

template <typename Number>
bool may_be_near(Maybe<Number> first, Maybe<Number> second, Number margin) {
    return !first || !second || std::abs(*first - *second) <= margin;
}

bool look_alike(const Run& first, const Run& second) {
    return first.state == second.state && may_be_near(first.elapsed_s, second.elapsed_s, 0);
}

/// How much later the second record is, by the first kind of time that both have.
Maybe<std::int64_t> lag_of(const Run& first, const Run& second) {
    if (first.start && second.start) return *second.start - *first.start;
    if (first.submit && second.submit) return *second.submit - *first.submit;
    return {};
}

// Whether `later` can be `earlier` itself, read on a clock that is ahead by a whole zone.
bool may_be_shifted_copy(const Run& earlier, const Run& later) {
    const std::int64_t lag = lag_of(earlier, later).value_or(0);
    if (lag <= 0 || lag >= seconds_per_day || lag % (15 * one_minute) != 0) return false;
    if (earlier.submit && later.submit && *later.submit - *earlier.submit != lag) return false;
    return same_owner(earlier, later) && look_alike(earlier, later) && !continues(earlier, later) &&
           may_be_equal(earlier.name, later.name) && may_be_equal(earlier.node_list, later.node_list) &&
           may_be_near(earlier.cpu_s, later.cpu_s, 1.0);
}

// For records whose times differ.
bool same_despite_clocks(const Run& earlier, const Run& later, std::int64_t lag, const ClockShifts& shifts) {
    if (shifts.contains({later.source, earlier.source, lag}))
        return look_alike(earlier, later) || is_active(earlier.state) || is_active(later.state);
    if (!look_alike(earlier, later)) return false;
    // A spreadsheet may have dropped the seconds.
    const auto is_whole_minute = [](const Run& run) {
        return run.start.value_or(0) % one_minute == 0 && run.submit.value_or(0) % one_minute == 0;
    };
    if (lag < one_minute && (is_whole_minute(earlier) || is_whole_minute(later))) return true;
    // Two runs cannot overlap, though the windows of two truncated dumps can.
    const bool may_be_pieces = lag >= one_minute && earlier.submit && earlier.submit == later.submit;
    return !may_be_pieces && earlier.start && later.elapsed_s && lag < earlier.elapsed_s.value_or(0);
}

// Such as midnight, or 23:59:59.
bool is_window_end(Instant time) {
    return (time + 1) % one_minute <= 1;
}

// --truncate changes only the start, the end and the elapsed time.
bool are_pieces(const Run& earlier, const Run& later) {
    if (!scheduler_of(earlier).books.cuts_runs || !earlier.start || !later.start || !earlier.end)
        return false;
    if (earlier.state != later.state && !is_active(earlier.state)) return false;
    if (!may_be_near(earlier.submit, later.submit, Instant{0})) return false;
    if (earlier.start == later.start) {
        const Instant cut = std::min(*earlier.end, later.end.value_or(*earlier.end));
        return !may_be_near(earlier.end, later.end, one_minute) && is_window_end(cut);
    }
    const bool same_submit = earlier.submit && later.submit;
    // A job that was still waiting at the window's end is given that moment as its start and end.
    if (earlier.start == earlier.end) return same_submit && !is_interruption(earlier.state);
    if (*later.start - *earlier.end > one_minute) return false;
    if (same_submit && !is_interruption(earlier.state)) return true;
    return earlier.cpu_s && earlier.cpu_s == later.cpu_s && *later.start % one_minute == 0;
}

// A run may be interrupted within the second in which the next starts.
bool ended_at_once(const Run& run, const Run& next) {
    return is_interruption(run.state) && !is_interruption(next.state) && run.end && run.end == next.start &&
           next.end != run.end && next.elapsed_s.value_or(1) > 0;
}

bool same_without_times(const Run& first, const Run& second) {
    if (first.state == State::unknown || second.state == State::unknown) return true;
    if (is_active(first.state) || is_active(second.state)) {
        return !is_interruption(first.state) && !is_interruption(second.state);
    }
    if (first.state != second.state) return false;
    const bool lasted_alike = !first.elapsed_s || !second.elapsed_s || first.elapsed_s == second.elapsed_s;
    if (first.source == second.source) return lasted_alike && !is_interruption(first.state);
    return lasted_alike || !is_interruption(first.state);
}

// Whether sacct --truncate can have made one of the other. A window's edge is mostly a whole minute.
bool look_truncated(const Run& earlier, const Run& later) {
    if (earlier.start == later.start || earlier.start == earlier.end)
        return true;  // are_pieces() was strict.
    if (!may_be_equal(earlier.node_list, later.node_list)) return false;
    const Instant cut = later.start.value_or(0);
    const Instant first_end = std::min(earlier.end.value_or(0), later.end.value_or(INT64_MAX));
    const bool ends_fit = may_be_near(earlier.end, later.end, Instant{1}) || is_window_end(first_end);
    return (cut % one_minute == 0 && ends_fit) || cut >= earlier.end.value_or(0) ||
           (earlier.cpu_s.value_or(0) > 0 && earlier.cpu_s == later.cpu_s) ||
           (earlier.source != later.source && earlier.end == later.end);
}

// An export may have been made in another time zone.
bool is_stored_copy(const Run& first, const Run& second) {
    return (first.only_stored || second.only_stored) && first.source != second.source &&
           first.name == second.name && look_alike(first, second) &&
           may_be_near(first.cpu_s, second.cpu_s, 0.001) &&
           std::abs(lag_of(first, second).value_or(0)) < seconds_per_day;
}

}  // namespace

bool is_interruption(State state) {
    return state == State::requeued || state == State::node_fail || state == State::preempted ||
           state == State::resizing || state == State::boot_fail;
}

void find_clock_shifts(std::span<Run* const> records, ClockShifts& shifts) {
    std::vector<const Run*> earlier;
    std::vector<const Run*> later;
    for (const Run* run : records) {
        if (run->engine != Engine::none) continue;
        if (is_interruption(run->state) || is_active(run->state) || !(run->start || run->submit)) continue;
        if (earlier.empty() || lag_of(*earlier.front(), *run).value_or(0) == 0) {
            earlier.push_back(run);
        } else if (later.empty() || lag_of(*later.front(), *run).value_or(0) == 0) {
            later.push_back(run);
        } else {
            return;  // It ended three times.
        }
    }
    if (later.empty() || earlier.size() * later.size() > 4096) return;
    if (lag_of(*earlier.front(), *later.front()).value_or(0) < 0) std::swap(earlier, later);
    ClockShifts found;
    for (const Run* first : earlier) {
        for (const Run* second : later) {
            if (first->source == second->source) return;  // It ended twice by one clock.
            if (may_be_shifted_copy(*first, *second))
                found.insert({second->source, first->source, lag_of(*first, *second).value_or(0)});
        }
    }
    shifts.merge(found);
}

Relation relation_of(const Run& first, const Run& second, const ClockShifts& shifts) {
    const auto same_if = [](bool same) { return same ? Relation::same_run : Relation::separate; };
    // A workflow numbers its tasks from 1 each time that it runs.
    if (first.engine != Engine::none || second.engine != Engine::none)
        return same_if(is_stored_copy(first, second));
    if (!same_owner(first, second)) return Relation::separate;
    if (first.id.kind == JobId::Kind::array_range && first.id_text() != second.id_text())
        return Relation::separate;
    const Maybe<std::int64_t> lag = lag_of(first, second);
    if (!lag) return same_if(same_without_times(first, second));
    const Run& earlier = *lag < 0 ? second : first;
    const Run& later = *lag < 0 ? first : second;
    if (*lag == 0 && (ended_at_once(first, second) || ended_at_once(second, first)))
        return Relation::separate;
    if (*lag != 0 && same_despite_clocks(earlier, later, std::abs(*lag), shifts)) return Relation::same_run;
    return are_pieces(earlier, later) ? Relation::pieces : same_if(*lag == 0);
}

bool is_final(const Run& run) {
    return run.started && !is_active(run.state) && run.state != State::unknown &&
           run.rebuilt() == Rebuilt::no;
}

bool contradict(const Run& first, const Run& second, const ClockShifts& shifts) {
    const Maybe<std::int64_t> lag = lag_of(first, second);
    if (!lag || !is_final(first) || !is_final(second) || first.engine != Engine::none) return false;
    const Relation relation = relation_of(first, second, shifts);
    if (relation == Relation::separate) return false;
    if (relation == Relation::pieces)
        return *lag < 0 ? !look_truncated(second, first) : !look_truncated(first, second);
    const auto length_of = [](const Run& run) {
        return run.start && run.end ? Maybe(*run.end - *run.start) : Maybe<Instant>();
    };
    // Formats differ in whether time suspended counts, and in how they round.
    const bool one_input = first.source == second.source;
    const auto slack = static_cast<std::int32_t>(one_input ? 1 : one_minute);
    const bool both_timed = length_of(first) && length_of(second);
    if (!may_be_near(first.elapsed_s, second.elapsed_s, slack) &&
        !(both_timed && may_be_near(length_of(first), length_of(second), Instant{slack})))
        return true;
    if (!one_input) return false;
    const auto is_rounded = [](const Run& run) { return run.start.value_or(0) % one_minute == 0; };
    const bool same_moment = *lag % (15 * one_minute) == 0 || is_rounded(first) || is_rounded(second);
    return !same_moment || !may_be_equal(first.node_list, second.node_list);
}

bool continues(const Run& previous, const Run& next) {
    if (previous.engine != Engine::none || next.engine != Engine::none) return false;
    if (!same_owner(previous, next) || next.id.kind == JobId::Kind::array_range) return false;
    if (!previous.end || !next.submit) return is_interruption(previous.state);
    const std::int64_t gap = *next.submit - *previous.end;
    if (is_interruption(previous.state)) return gap <= seconds_per_day;
    if (!scheduler_of(next).books.submits_anew)
        return gap <= 0 && next.start.value_or(*previous.end) >= *previous.end;
    // A requeued job is submitted anew as its last run ends.
    const bool overlap = next.start && *next.start < *previous.end;
    return std::abs(gap) <= one_minute && previous.name == next.name && !overlap;
}

void start_wait_after(const Run& previous, Run& next) {
    if (scheduler_of(next).books.submits_anew || !previous.end || !next.submit ||
        *next.submit >= *previous.end)
        return;
    if (next.held_s)
        next.held_s =
            static_cast<std::int32_t>(std::max<Instant>(0, *next.submit + *next.held_s - *previous.end));
    next.submit = previous.end;
}

bool follows_directly(const Run& previous, const Run& next) {
    // The next is submitted only when the epilog has ended on every node, or the node is given up for lost.
    constexpr std::int64_t cleanup_s = 10 * one_minute;
    return !previous.end || !next.submit || *next.submit - *previous.end <= cleanup_s;
}

bool is_revoked_sibling(const Run& run, const Run& other) {
    return run.state == State::revoked && other.state != State::revoked &&
           may_be_equal(run.user, other.user) && may_be_equal(run.name, other.name);
}

}  // namespace sextant::accounting
