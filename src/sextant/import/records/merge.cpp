#include "sextant/import/records/merge.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

auto progress_of(const Run& run) {
    const bool known = run.state != State::unknown;
    const bool active = is_active(run.state);
    return std::tuple(known, !active, run.started, active ? run.elapsed_s.value_or(0) : 0,
                      run.rebuilt() != Rebuilt::estimate, static_cast<bool>(run.cpu_s), run.step_count,
                      static_cast<bool>(run.suspended_s), run.rebuilt() == Rebuilt::no, run.source);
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
    kept.sample_interval_s.fill(other.sample_interval_s);
    kept.requested_cpus.fill(other.requested_cpus);
    kept.lacks_earlier_runs |= other.lacks_earlier_runs;
    kept.shares_gpu |= other.shares_gpu;
    kept.mem_per_cpu |= other.mem_per_cpu;
    if (other.detail && !other.detail->comment.empty()) kept.details().comment.fill(other.detail->comment);
    if (other.detail) kept.details().submission.fill(other.detail->submission);
    if (other.detail) kept.detail->request.fill(other.detail->request);
    kept.only_stored &= other.only_stored;
    if (other.started != kept.started) return;
    kept.start.fill(other.start);
    kept.held_s.fill(other.held_s);
    kept.node_list.fill(other.node_list);
    kept.gpu_types.fill(other.gpu_types);
    kept.cpus.fill(other.cpus);
    kept.nodes.fill(other.nodes);
    kept.gpus.fill(other.gpus);
    kept.billing.fill(other.billing);
    kept.mem_alloc_bytes.fill(other.mem_alloc_bytes);
    if (kept.exclusive == Exclusive::unknown) kept.exclusive = other.exclusive;
}

// Makes one record, of a run or a step, last from the start of the first piece to the end of the last.
// Returns true if the pieces did not overlap.
bool join_periods(Record& kept, Record& other) {
    if (!kept.start || !other.start) return false;
    const auto end_of = [](const Record& piece) {
        return piece.end.value_or(piece.start.value_or(0) + piece.elapsed_s.value_or(0) +
                                  piece.suspended_s.value_or(0));
    };
    const Record& first = *kept.start <= *other.start ? kept : other;
    const Record& last = end_of(kept) >= end_of(other) ? kept : other;
    const bool apart = std::min(end_of(kept), end_of(other)) <= std::max(*kept.start, *other.start);
    const Instant start = first.end == first.start ? *last.start : *first.start;
    const Instant span = end_of(last) - start;
    if (apart) kept.suspended_s.add(other.suspended_s);
    kept.suspended_s.raise_to(other.suspended_s);
    kept.end = last.end;
    kept.start = start;
    kept.elapsed_s = narrow<std::int32_t>(Maybe(span - kept.suspended_s.value_or(0)));
    return apart;
}

// `other` has more of the run's steps: they were cut off from their job's row, or lie in another window.
void add_steps(Run& kept, Run& other) {
    if (other.mem_peak_bytes.value_or(0) > kept.mem_peak_bytes.value_or(0)) {
        kept.mem_peak_bytes = other.mem_peak_bytes;
        kept.mem_source = other.mem_source;
    }
    kept.fold_steps_of(other, /*same_steps=*/false);
    kept.mem_together_bytes.raise_to(other.mem_together_bytes);
    kept.gpu_mem_bytes.raise_to(other.gpu_mem_bytes);
    kept.tasks.raise_to(other.tasks);
    kept.step_count = std::max(kept.step_count, other.step_count);
    if (other.steps().empty()) return;
    std::vector<Step>& steps = kept.details().steps;
    std::map<StepId, std::size_t> places;
    for (std::size_t index = 0; index < steps.size(); ++index) places.emplace(steps[index].id, index);
    for (Step& step : other.detail->steps) {
        const auto known = places.find(step.id);
        if (known == places.end() || step.id.kind == StepId::Kind::unknown) {
            steps.push_back(step);
            continue;
        }
        Step& same = steps[known->second];
        if (is_active(same.state)) std::swap(same, step);
        if (same.start != step.start || same.end != step.end) join_periods(same, step);
    }
    std::ranges::stable_sort(steps, {}, &Step::id);
    kept.step_count = static_cast<std::uint32_t>(steps.size());
}

// `other` describes the same steps, perhaps with better columns.
void take_better_steps(Run& kept, Run& other) {
    kept.fold_steps_of(other, /*same_steps=*/true);
    const bool better = other.mem_source > kept.mem_source;
    if (better) {
        kept.mem_peak_bytes = other.mem_peak_bytes;
        kept.mem_together_bytes = other.mem_together_bytes;
        kept.mem_source = other.mem_source;
    } else if (other.mem_source == kept.mem_source) {
        kept.mem_together_bytes.raise_to(other.mem_together_bytes);
    }
    kept.step_count = std::max(kept.step_count, other.step_count);
    if (other.detail && other.steps().size() + (better ? 1 : 0) > kept.steps().size())
        kept.details().steps = std::move(other.detail->steps);
}

void fill_outcome(Run& kept, Run& other) {
    kept.end.fill(other.end);
    kept.elapsed_s.fill(other.elapsed_s);
    kept.suspended_s.fill(other.suspended_s);
    kept.exit_code.fill(other.exit_code);
    kept.signal.fill(other.signal);
    kept.cancelled_by.fill(other.cancelled_by);
    kept.tasks.fill(other.tasks);
    const bool other_is_whole = other.cpu_s && !other.cpu_is_partial && other.state != State::unknown;
    if (!kept.cpu_s || (kept.cpu_is_partial && other_is_whole)) {
        kept.cpu_s.raise_to(other.cpu_s);
        kept.cpu_is_partial = other.cpu_is_partial;
    }
    for (const auto amount : std::initializer_list<Maybe<double> Run::*>{
             &Run::user_cpu_s, &Run::system_cpu_s, &Run::energy_j, &Run::read_bytes, &Run::written_bytes,
             &Run::gpu_busy_s, &Run::gpu_mem_bytes}) {
        (kept.*amount).fill(other.*amount);
    }
    kept.only_batch_step &= other.only_batch_step;
    kept.step_out_of_memory |= other.step_out_of_memory;
    kept.had_impossible_value |= other.had_impossible_value;
    if (!other.detail) return;
    kept.details().core_s.fill(other.detail->core_s);
    if (kept.jobstats().empty()) kept.detail->jobstats = std::move(other.detail->jobstats);
}

void merge_runs(Run& kept, Run& other, Relation relation) {
    if (progress_of(other) > progress_of(kept)) std::swap(kept, other);
    fill_description(kept, other);
    if (relation == Relation::pieces) {
        // GPU use was weighted by each piece's length. Other usage is the whole run's in every piece.
        if (join_periods(kept, other)) kept.gpu_busy_s.add(other.gpu_busy_s);
        kept.gpu_busy_s.raise_to(other.gpu_busy_s);
        kept.cpu_s.raise_to(other.cpu_s);
    }
    const bool has_no_row = other.state == State::unknown && other.user.empty() && !other.elapsed_s;
    if (relation == Relation::pieces || has_no_row) {
        add_steps(kept, other);
    } else if (!is_active(other.state)) {
        take_better_steps(kept, other);
    }
    // What a run had used while it was active is not its final use.
    if (!is_active(other.state)) fill_outcome(kept, other);
}

Instant moment_of(const Run* run) {
    // Of records without times, only an interrupted one can precede another.
    const Instant timeless = is_interruption(run->state) ? 0 : std::numeric_limits<Instant>::max();
    return run->start.value_or(run->submit.value_or(timeless));
}

void drop_revoked_siblings(std::vector<Run*>& records) {
    const auto real =
        std::ranges::find_if(records, [](const Run* run) { return run->state != State::revoked; });
    if (real == records.end()) return;
    std::erase_if(records, [other = *real](const Run* run) { return is_revoked_sibling(*run, *other); });
}

// An estimate that no record matched lay elsewhere than was guessed, if records cover its time.
void drop_covered_estimates(std::vector<Run*>& runs) {
    constexpr Instant same_job_within_s = Instant{30} * 86400;
    const auto is_estimate = [](const Run* run) { return run->rebuilt() == Rebuilt::estimate && run->start; };
    const auto first = std::ranges::find_if(runs, is_estimate);
    if (first == runs.end()) return;
    const Run& sample = **first;
    Instant from = std::numeric_limits<Instant>::max();
    Instant to = 0;
    for (const Run* run : runs) {
        if (run->rebuilt() != Rebuilt::no || !run->start || !run->end || !(run->user == sample.user))
            continue;
        if (std::abs(*run->start - *sample.start) > same_job_within_s) continue;
        from = std::min(from, run->submit.value_or(*run->start));
        to = std::max(to, *run->end);
    }
    std::erase_if(runs, [&](const Run* run) {
        return is_estimate(run) && *run->start < to && run->end.value_or(*run->start) > from;
    });
}

// In order of time the records of one run lie close together, so looking no further keeps the work linear.
constexpr std::size_t max_record_distance = 64;

bool an_input_contradicts_itself(std::span<Run* const> records, const ClockShifts& shifts) {
    for (std::size_t index = 1; index < records.size(); ++index) {
        for (std::size_t back = 1; back <= std::min(index, max_record_distance); ++back) {
            const Run& other = *records[index - back];
            if (other.source == records[index]->source && contradict(other, *records[index], shifts))
                return true;
        }
    }
    return false;
}

// Where one id stands for many runs, as when an array has lost its tasks' numbers, even rows that are alike
// are runs of their own. They are copies if they are in another input, or if the input repeats every row.
void merge_only_copies(std::vector<Run*>& records) {
    using Times = std::pair<Instant, std::int32_t>;
    const auto times_of = [](const Run* run) { return Times(moment_of(run), run->elapsed_s.value_or(0)); };
    std::map<std::tuple<std::uint32_t, Times, std::string_view>, std::vector<Run*>> alike;
    std::vector<Run*> kept;
    for (Run* run : records)
        (is_final(*run) ? alike[{run->source, times_of(run), run->node_list.view()}] : kept).push_back(run);
    std::map<std::uint32_t, std::size_t> repeats;
    for (const auto& [key, rows] : alike) {
        std::size_t& fewest = repeats.try_emplace(std::get<0>(key), rows.size()).first->second;
        fewest = std::min(fewest, rows.size());
    }
    std::map<Times, std::vector<Run*>> runs;
    std::map<std::pair<std::uint32_t, Times>, std::size_t> seen;
    for (const auto& [key, rows] : alike) {
        const auto& [source, times, nodes] = key;
        std::size_t& count = seen[{source, times}];
        for (std::size_t index = 0; index < rows.size(); ++index) {
            if (index % repeats[source] == 0) ++count;
            if (count > runs[times].size()) {
                runs[times].push_back(kept.emplace_back(rows[index]));
            } else {
                merge_runs(*runs[times][count - 1], *rows[index], Relation::same_run);
            }
        }
    }
    records = std::move(kept);
    std::ranges::stable_sort(records, {}, moment_of);
}

}  // namespace

Conflict merge_records(std::vector<Run*>& records, const ClockShifts& shifts) {
    drop_revoked_siblings(records);
    std::ranges::stable_sort(records, {}, moment_of);
    const bool id_is_shared = an_input_contradicts_itself(records, shifts);
    if (id_is_shared) merge_only_copies(records);
    Conflict conflict = id_is_shared ? Conflict::within_input : Conflict::none;
    std::size_t kept = 0;
    for (Run* record : records) {
        Relation relation = Relation::separate;
        for (std::size_t back = 1;
             back <= std::min(kept, max_record_distance) && relation == Relation::separate; ++back) {
            Run& known = *records[kept - back];
            if (id_is_shared && is_final(known) && is_final(*record)) continue;
            relation = relation_of(known, *record, shifts);
            if (relation == Relation::separate) continue;
            if (contradict(known, *record, shifts)) {
                conflict = Conflict::between_inputs;
                relation = Relation::same_run;
            }
            merge_runs(known, *record, relation);
        }
        if (relation == Relation::separate) records[kept++] = record;
    }
    records.resize(kept);
    drop_covered_estimates(records);
    std::ranges::stable_sort(records, {}, moment_of);  // A merged run may have taken another dump's clock.
    if (std::ranges::none_of(records, [](const Run* run) { return run->cluster.empty(); }))
        std::ranges::stable_sort(records, {}, [](const Run* run) { return run->cluster.view(); });
    return conflict;
}

}  // namespace sextant::accounting
