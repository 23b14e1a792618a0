#include "sextant/import/records/identity.hpp"

#include <cstdlib>
#include <tuple>

namespace sextant::accounting {
namespace {

constexpr std::int64_t one_minute = 60;
constexpr std::int64_t one_day = 86400;

// Fixed-width dumps cut a long value and end it in "+".
bool may_be_equal(Text first, Text second) {
    const auto cut_from = [](std::string_view cut, std::string_view whole) {
        return cut.ends_with('+') && whole.starts_with(cut.substr(0, cut.size() - 1));
    };
    return first.empty() || second.empty() || first == second || cut_from(first.view(), second.view()) ||
           cut_from(second.view(), first.view());
}

bool same_owner(const Run& first, const Run& second) {
    return may_be_equal(first.cluster, second.cluster) && may_be_equal(first.user, second.user);
}

// Two dumps may have been made in different zones, or one without seconds.
bool same_despite_clocks(const Run& first, const Run& second, std::int64_t difference) {
    if (first.source == second.source || first.state != second.state || first.elapsed_s != second.elapsed_s)
        return false;
    const bool whole_zones = difference % (30 * one_minute) == 0;
    return std::abs(difference) <= (is_interruption(first.state) && !whole_zones ? one_minute : one_day);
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

auto progress_of(const Run& run) {
    const bool known = run.state != State::unknown;
    const bool active = is_active(run.state);
    return std::tuple(known, !active, run.started, active ? run.elapsed_s.value_or(0) : 0,
                      static_cast<bool>(run.cpu_s), run.step_count, static_cast<bool>(run.suspended_s),
                      run.source);
}

void fill_description(Run& kept, const Run& other) {
    for (const auto text : std::initializer_list<Text Run::*>{
             &Run::name, &Run::user, &Run::group, &Run::account, &Run::partition, &Run::qos, &Run::cluster}) {
        if ((kept.*text).view().ends_with('+') && (other.*text).view().size() > (kept.*text).view().size()) {
            kept.*text = {};
        }
        (kept.*text).fill(other.*text);
    }
    kept.submit.fill(other.submit);
    kept.raw_id.fill(other.raw_id);
    kept.limit_s.fill(other.limit_s);
    kept.requested_cpus.fill(other.requested_cpus);
    if (other.started != kept.started) return;
    kept.start.fill(other.start);
    kept.held_s.fill(other.held_s);
    kept.node_list.fill(other.node_list);
    kept.gpu_types.fill(other.gpu_types);
    kept.cpus.fill(other.cpus);
    kept.nodes.fill(other.nodes);
    kept.gpus.fill(other.gpus);
    kept.mem_alloc_bytes.fill(other.mem_alloc_bytes);
    if (kept.exclusive == Exclusive::unknown) kept.exclusive = other.exclusive;
}

void fill_outcome(Run& kept, Run& other) {
    kept.end.fill(other.end);
    kept.elapsed_s.fill(other.elapsed_s);
    kept.suspended_s.fill(other.suspended_s);
    kept.exit_code.fill(other.exit_code);
    kept.signal.fill(other.signal);
    kept.cancelled_by.fill(other.cancelled_by);
    kept.tasks.fill(other.tasks);
    for (const auto amount : std::initializer_list<Maybe<double> Run::*>{
             &Run::cpu_s, &Run::user_cpu_s, &Run::system_cpu_s, &Run::energy_j, &Run::read_bytes,
             &Run::written_bytes, &Run::gpu_busy_s, &Run::gpu_mem_bytes}) {
        (kept.*amount).fill(other.*amount);
    }
    // Within one input, the other record holds steps that were parted from their job's row.
    const bool parted = other.source == kept.source && other.state == State::unknown;
    const bool better = parted ? other.mem_peak_bytes.value_or(0) > kept.mem_peak_bytes.value_or(0)
                               : other.mem_source > kept.mem_source;
    if (better) {
        kept.mem_peak_bytes = other.mem_peak_bytes;
        kept.mem_source = other.mem_source;
    }
    kept.only_batch_step &= other.only_batch_step;
    kept.step_count =
        parted ? kept.step_count + other.step_count : std::max(kept.step_count, other.step_count);
    if (!other.detail) return;
    std::vector<Step>& steps = kept.details().steps;
    if (parted) {
        steps.insert(steps.end(), other.steps().begin(), other.steps().end());
    } else if (other.steps().size() + (better ? 1 : 0) > steps.size()) {
        steps = std::move(other.detail->steps);
    }
    if (kept.jobstats().empty()) kept.detail->jobstats = std::move(other.detail->jobstats);
}

}  // namespace

bool is_interruption(State state) {
    return state == State::requeued || state == State::node_fail || state == State::preempted ||
           state == State::resizing || state == State::boot_fail;
}

bool same_run(const Run& first, const Run& second) {
    if (!same_owner(first, second)) return false;
    if (first.id.kind == JobId::Kind::array_range && first.id_text() != second.id_text()) return false;
    if (first.start && second.start) {
        // A run may end within the second in which the next starts.
        const bool ended_apart = first.source == second.source &&
                                 is_interruption(first.state) != is_interruption(second.state) && first.end &&
                                 second.end && first.end != second.end;
        return first.start == second.start ? !ended_apart
                                           : same_despite_clocks(first, second, *first.start - *second.start);
    }
    if (first.submit && second.submit) {
        return first.submit == second.submit ||
               same_despite_clocks(first, second, *first.submit - *second.submit);
    }
    return same_without_times(first, second);
}

bool continues(const Run& previous, const Run& next) {
    if (!same_owner(previous, next) || next.id.kind == JobId::Kind::array_range) return false;
    if (!previous.end || !next.submit) return is_interruption(previous.state);
    // Slurm submits a requeued job anew as its last run ends.
    const std::int64_t gap = *next.submit - *previous.end;
    if (is_interruption(previous.state)) return gap <= one_day;
    return std::abs(gap) <= one_minute && previous.name == next.name;
}

void merge_runs(Run& kept, Run& other) {
    if (progress_of(other) > progress_of(kept)) std::swap(kept, other);
    fill_description(kept, other);
    // What a run had used while it was active is not its final use.
    if (!is_active(other.state)) fill_outcome(kept, other);
}

}  // namespace sextant::accounting
