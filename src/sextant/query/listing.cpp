#include "sextant/query/listing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sextant/base/text/strings.hpp"

namespace sextant::query {
namespace {

using accounting::Job;
using accounting::JobId;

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
    if (entry.folded > 0) {
        const auto members = jobs_.subspan(entry.first, entry.folded);
        if (in_array(job)) return analysis::array_row(members);
        std::vector<analysis::JobRow> parts;
        parts.reserve(members.size());
        for (const Job& part : members) parts.push_back(analysis::row_of(part));
        return analysis::het_row(parts);
    }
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
