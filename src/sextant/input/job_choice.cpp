#include "sextant/input/job_choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/filter.hpp"

namespace sextant::input {
namespace {

void refuse_several_clusters(std::span<const accounting::Job> jobs, const std::string& id) {
    std::set<std::string_view> clusters;
    for (const accounting::Job& job : jobs) {
        if (!job.last().cluster.empty()) clusters.insert(job.last().cluster.view());
    }
    if (clusters.size() < 2) return;
    throw UsageError(fmt::format("there is a job {} on each of the clusters {}; choose one with --cluster",
                                 id, fmt::join(clusters, ", ")));
}

}  // namespace

const accounting::Job* choose_job(const accounting::JobSet& set, const std::string& id) {
    if (set.jobs.empty()) return nullptr;
    const std::string first = set.jobs.front().last().id_text();
    const std::string last = set.jobs.back().last().id_text();
    // Several clusters, or one over the years, may have used the only id.
    const std::string& wanted = id.empty() && first == last ? first : id;
    const auto spelled = accounting::parse_job_id(wanted);
    const accounting::Job* latest = nullptr;
    std::vector<accounting::Job> matches;
    for (const accounting::Job& job : set.jobs) {
        const accounting::Run& run = job.last();
        if (run.id_text() != wanted && (run.id != spelled || !run.is_scheduled()) &&
            (!run.raw_id || std::to_string(*run.raw_id) != wanted))
            continue;
        latest = &job;
        matches.push_back(job);
    }
    refuse_several_clusters(matches, wanted);
    if (latest != nullptr) return latest;
    if (set.jobs.size() == 1) return &set.jobs.front();
    throw UsageError(fmt::format("{} {}, from {} to {}; put the id of one before the inputs",
                                 id.empty() ? "the inputs hold" : id + " stands for",
                                 count_of(set.jobs.size(), "job"), first, last));
}

std::vector<accounting::Job> whole_job_numbered(const accounting::JobSet& set, const std::string& id) {
    using IdKind = accounting::JobId::Kind;
    const std::int64_t number = parse_integer(accounting::common_spelling(id)).value_or(-1);
    std::vector<accounting::Job> members;
    for (const accounting::Job& job : set.jobs) {
        if (job.last().id.number == number) members.push_back(job);
    }
    if (members.empty()) return members;
    refuse_several_clusters(members, id);

    // Ids are used again. The tasks of one array are submitted at once, though a requeued one is again later.
    const accounting::Run& newest = std::ranges::max(members, {}, [](const accounting::Job& job) {
                                        return std::pair(job.first().submit.get(), job.last().id.kind);
                                    }).first();
    constexpr Instant longest_life_s = Instant{90} * 86400;
    std::erase_if(members, [&](const accounting::Job& job) {
        const accounting::Run& run = job.first();
        return newest.id.kind == IdKind::plain || run.id.kind == IdKind::plain ||
               (run.id.kind == IdKind::het_part) != (newest.id.kind == IdKind::het_part) ||
               (!run.user.empty() && !newest.user.empty() && run.user != newest.user) ||
               (run.submit && newest.submit && *newest.submit - *run.submit > longest_life_s);
    });
    return members;
}

std::string only_whole_job(const accounting::JobSet& set) {
    if (set.jobs.size() < 2) return {};
    const std::uint32_t number = set.jobs.front().last().id.number;
    return set.jobs.back().last().id.number == number ? std::to_string(number) : "";
}

void narrow_range_to_task(accounting::JobSet& set, const accounting::JobId& task) {
    using IdKind = accounting::JobId::Kind;
    if (task.kind != IdKind::array_task || set.jobs.size() != 1) return;
    for (auto& batch : set.run_storage) {
        for (accounting::Run& run : batch) {
            if (&run != &set.jobs.front().last() || run.id.kind != IdKind::array_range) continue;
            run.id = task;
            run.raw_id = {};  // Slurm gives it one when it starts.
        }
    }
}

const accounting::Job* latest_job(const accounting::JobSet& set, std::string_view user) {
    const auto latest = std::ranges::max_element(set.jobs, {}, [&](const accounting::Job& job) {
        const accounting::Run& run = job.first();
        return std::tuple(run.user.view() == user, run.submit.value_or(run.start.value_or(0)), run.id.number);
    });
    return latest == set.jobs.end() ? nullptr : &*latest;
}

}  // namespace sextant::input
