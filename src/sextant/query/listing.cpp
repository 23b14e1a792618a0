#include "sextant/query/listing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::query {
namespace {

using accounting::Job;
using accounting::JobId;
using accounting::State;

bool in_array(const Job& job) {
    return job.last().id.kind == JobId::Kind::array_task || job.last().id.kind == JobId::Kind::array_range;
}

bool are_siblings(const Job& first, const Job& second) {
    const accounting::Run& one = first.last();
    const accounting::Run& other = second.last();
    return one.id.number == other.id.number &&
           (one.id.kind == other.id.kind || (in_array(first) && in_array(second))) &&
           (one.user == other.user || one.user.empty() || other.user.empty()) &&
           (one.cluster == other.cluster || one.cluster.empty() || other.cluster.empty());
}

/// Whether it is worth submitting again. Unlike the failures of `usage`, that takes in preempted tasks.
bool is_task_failure(State state) {
    return state >= State::failed && state <= State::out_of_memory;
}

// The state that a group is shown in: that it is still at work, else the worst of how its members ended.
int urgency_of(State state) {
    if (is_active(state)) return state == State::running ? 5 : 4;
    if (is_task_failure(state)) return 3;
    if (state == State::unknown) return 0;
    return state == State::completed ? 1 : 2;
}

template <typename Number>
void lower_to(std::optional<Number>& least, const std::optional<Number>& value) {
    if (value && (!least || *value < *least)) least = value;
}

void fold_row(analysis::JobRow& whole, const analysis::JobRow& member) {
    if (urgency_of(member.state) > urgency_of(whole.state)) whole.state = member.state;
    lower_to(whole.submit, member.submit);
    lower_to(whole.start, member.start);
    whole.end = is_active(whole.state) ? std::nullopt : std::max(whole.end, member.end);
    whole.runs = whole.runs.value_or(0) + member.runs.value_or(0);
    analysis::Figures& figures = whole.figures;
    add_amounts(figures, member.figures);
    figures.time_efficiency = figures.time.ratio();
    figures.gpu_mem_bytes = std::max(figures.gpu_mem_bytes, member.figures.gpu_mem_bytes);
    figures.gpu_mem_efficiency = std::max(figures.gpu_mem_efficiency, member.figures.gpu_mem_efficiency);
}

void widen_spread(analysis::JobRow::Spread& spread, const analysis::JobRow& task) {
    const JobId& id = task.run->id;
    spread.tasks += id.kind == JobId::Kind::array_range ? id.index : 1;
    if (!task.run->started || is_active(task.state)) return;
    lower_to(spread.elapsed_min_s, task.figures.elapsed_s);
    lower_to(spread.cpu_efficiency_min, task.figures.cpu_efficiency);
    lower_to(spread.mem_peak_min_bytes, task.figures.mem_peak_bytes);
    spread.elapsed_max_s = std::max(spread.elapsed_max_s, task.figures.elapsed_s);
    spread.cpu_efficiency_max = std::max(spread.cpu_efficiency_max, task.figures.cpu_efficiency);
}

// The tasks share one request, so the row describes a task: the mean for time, the largest for memory.
analysis::JobRow array_row(std::span<const Job> tasks) {
    analysis::JobRow whole{.kind = analysis::JobRow::Kind::array, .run = &tasks.front().last()};
    analysis::Figures& figures = whole.figures;
    analysis::JobRow::Spread spread;
    std::vector<std::uint32_t> failed;
    double started = 0;
    double waited = 0;
    double queued = 0;
    bool any_peak_unsure = false;
    for (const Job& job : tasks) {
        const analysis::JobRow task = analysis::row_of(job);
        fold_row(whole, task);
        widen_spread(spread, task);
        started += task.figures.elapsed_s && job.first().started ? 1 : 0;
        waited += task.figures.wait_s ? 1 : 0;
        queued += task.figures.eligible_wait_s ? 1 : 0;
        any_peak_unsure |= task.run->started && may_be_higher(task.figures.mem_bound);
        if (is_task_failure(task.state) && task.run->id.kind == JobId::Kind::array_task)
            failed.push_back(task.run->id.index);
        figures.cpus = std::max(figures.cpus, task.figures.cpus);
        figures.gpus = std::max(figures.gpus, task.figures.gpus);
        if (figures.mem_alloc_bytes && task.figures.mem_peak_bytes <= figures.mem_peak_bytes) continue;
        if (task.figures.mem_peak_bytes < figures.mem_peak_bytes) continue;
        take_memory(figures, task.figures);
    }
    if (any_peak_unsure) figures.mem_bound |= analysis::Bound::lower;
    if (figures.eligible_wait_s) *figures.eligible_wait_s /= queued;
    if (figures.elapsed_s && started > 0) *figures.elapsed_s /= started;
    if (figures.wait_s) *figures.wait_s /= waited;
    spread.failed = static_cast<std::int64_t>(failed.size());
    spread.failed_tasks = accounting::compress_tasks(failed);
    whole.spread = std::move(spread);
    return whole;
}

// The parts run side by side, so their sizes add up and their times do not.
analysis::JobRow het_row(std::span<const Job> parts) {
    analysis::JobRow whole{.kind = analysis::JobRow::Kind::het_job, .run = &parts.front().last()};
    analysis::Figures& figures = whole.figures;
    analysis::Ratio memory;
    std::optional<double> elapsed_s;
    std::optional<double> wait_s;
    std::optional<double> eligible_wait_s;
    for (const Job& job : parts) {
        const analysis::JobRow part = analysis::row_of(job);
        fold_row(whole, part);
        for (const auto size : {&analysis::Figures::cpus, &analysis::Figures::gpus,
                                &analysis::Figures::mem_peak_bytes, &analysis::Figures::mem_alloc_bytes}) {
            analysis::add_known(figures.*size, part.figures.*size);
        }
        if (part.figures.mem_efficiency)
            memory += {part.figures.mem_peak_bytes.value_or(0), part.figures.mem_alloc_bytes.value_or(0)};
        figures.mem_source = std::max(figures.mem_source, part.figures.mem_source);
        elapsed_s = std::max(elapsed_s, part.figures.elapsed_s);
        wait_s = std::max(wait_s, part.figures.wait_s);
        eligible_wait_s = std::max(eligible_wait_s, part.figures.eligible_wait_s);
        figures.mem_bound |= part.figures.mem_bound;
    }
    figures.mem_efficiency = memory.ratio();
    figures.elapsed_s = elapsed_s;
    figures.wait_s = wait_s;
    figures.eligible_wait_s = eligible_wait_s;
    whole.runs = static_cast<std::int64_t>(parts.front().runs.size());
    return whole;
}

// Gives texts numbers that sort as the texts do.
std::vector<double> ranks_of(const table::ColumnData& texts) {
    std::vector<std::uint32_t> order(texts.size());
    std::iota(order.begin(), order.end(), 0);
    const auto precedes = [&](std::uint32_t first, std::uint32_t second) {
        return texts.text(first) != texts.text(second) && natural_less(texts.text(first), texts.text(second));
    };
    std::ranges::stable_sort(order, precedes);
    std::vector<double> ranks(texts.size());
    double rank = 0;
    for (std::size_t index = 0; index < order.size(); ++index) {
        if (index > 0 && precedes(order[index - 1], order[index])) ++rank;
        ranks[order[index]] = texts.known(order[index]) ? rank : NAN;
    }
    return ranks;
}

}  // namespace

Listing::Listing(std::span<const Job> jobs, ListingOptions options)
    : jobs_(jobs), options_(std::move(options)) {
    entries_.reserve(jobs.size());
    for (std::uint32_t first = 0, end = 0; first < jobs.size(); first = end) {
        end = first + 1;
        const JobId::Kind kind = jobs[first].last().id.kind;
        while (kind != JobId::Kind::plain && end < jobs.size() && are_siblings(jobs[first], jobs[end])) ++end;
        const bool folds = end - first > 1 && options_.fold;
        if (folds) entries_.push_back({first, end - first});
        if (folds && kind != JobId::Kind::het_part) continue;
        for (std::uint32_t member = first; member < end; ++member) entries_.push_back({member, 0});
    }
    std::for_each(options_.order.rbegin(), options_.order.rend(),
                  [this](const SortKey& key) { sort_by(key); });
}

analysis::JobRow Listing::head_row(const Entry& entry) const {
    const Job& job = jobs_[entry.first];
    if (entry.folded > 0)
        return (in_array(job) ? array_row : het_row)(jobs_.subspan(entry.first, entry.folded));
    analysis::JobRow row = analysis::row_of(job);
    if (row.run->id.kind == JobId::Kind::array_range && row.run->id.index > 0)
        row.spread = {.tasks = row.run->id.index};
    return row;
}

void Listing::visit(std::size_t entry, const std::function<void(const analysis::JobRow&)>& take) const {
    const Entry& shown = entries_[entry];
    if (!options_.runs || shown.folded > 0) take(head_row(shown));
    if (shown.folded > 0) return;
    const Job& job = jobs_[shown.first];
    for (std::size_t index = 0; index < job.runs.size(); ++index) {
        if (options_.runs) take(analysis::row_of(job, index));
        if (!options_.steps) continue;
        for (const accounting::Step& step : job.runs[index]->steps())
            take(analysis::row_of(job, index, step));
    }
}

void Listing::sort_by(const SortKey& key) {
    std::vector<double> values;
    if (key.field.column.type == table::Type::text) {
        table::ColumnData texts(table::Type::text);
        for (const Entry& entry : entries_) texts.push(key.field.get(head_row(entry)));
        values = ranks_of(texts);
    } else {
        values.reserve(entries_.size());
        for (const Entry& entry : entries_)
            values.push_back(key.field.get(head_row(entry)).number().value_or(NAN));
    }
    for (double& value : values) value = std::isnan(value) ? HUGE_VAL : value * (key.descending ? -1 : 1);
    std::vector<std::uint32_t> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t index) { return values[index]; });
    std::vector<Entry> sorted;
    sorted.reserve(order.size());
    for (const std::uint32_t index : order) sorted.push_back(entries_[index]);
    entries_ = std::move(sorted);
}

}  // namespace sextant::query
