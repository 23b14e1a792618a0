#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "sextant/analysis/findings/cost.hpp"
#include "sextant/analysis/report/headline.hpp"
#include "sextant/analysis/report/whole_job.hpp"

namespace sextant::analysis {
namespace {

void add_new_sentences(std::vector<std::string>& sentences, const std::vector<std::string>& more) {
    for (const std::string& sentence : more) {
        if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(sentence);
    }
}

/// The parts start and end together. So a part that finished may have been cut short by another, and one time
/// limit must serve them all.
void add_advice_of_parts(JobReport& whole, const std::vector<JobReport>& parts) {
    const bool all_whole =
        std::ranges::all_of(parts, [](const JobReport& part) { return part.need.ran_to_end; });
    const Request* longest = nullptr;
    bool a_part_keeps_its_time = false;
    for (const JobReport& part : parts) {
        const auto time = std::ranges::find(part.advice.requests, Request::Of::time, &Request::of);
        if (time == part.advice.requests.end() && all_whole) a_part_keeps_its_time = true;
        if (time == part.advice.requests.end() || (!all_whole && part.need.ran_to_end)) continue;
        if (longest == nullptr || time->amount > longest->amount) longest = &*time;
    }
    if (a_part_keeps_its_time && longest != nullptr && longest->amount < whole.need.time.limit)
        longest = nullptr;
    for (const JobReport& part : parts) {
        std::vector<Request> requests;
        if (all_whole || !part.need.ran_to_end) {
            requests = part.advice.requests;
            add_new_sentences(whole.advice.notes, part.advice.notes);
        }
        std::erase_if(requests, [](const Request& request) { return request.of == Request::Of::time; });
        if (longest != nullptr) requests.push_back(*longest);
        for (Request& request : requests) {
            request.part = part.run().id.index;
            whole.advice.requests.push_back(std::move(request));
        }
    }
}

}  // namespace

JobReport explain_het_job(std::vector<JobReport> parts) {
    const JobReport& leader = parts.front();
    JobReport whole{.id = std::to_string(leader.run().id.number), .job = leader.job};
    whole.need = leader.need;
    whole.verdict = leader.verdict;
    whole.job_context = leader.job_context;
    whole.output = leader.output;

    // The parts' profiles have improved their figures.
    std::vector<JobRow> rows;
    rows.reserve(parts.size());
    for (const JobReport& part : parts) rows.push_back(part.row);
    whole.row = het_row(rows);
    whole.last_run = whole.row.figures;

    std::set<std::string> said;
    for (const JobReport& part : parts) {
        whole.steps.insert(whole.steps.end(), part.steps.begin(), part.steps.end());
        add_new_sentences(whole.hints, part.hints);
        if (part.need.memory.peak > whole.need.memory.peak) whole.need.memory = part.need.memory;
        if (part.verdict != leader.verdict) whole.verdict = "Nothing stands out in what could be judged.";
        for (Finding finding : part.findings) {
            if (!said.insert(finding.message).second) continue;
            finding.message = fmt::format("Part {}: {}", part.run().id.index, finding.message);
            whole.findings.push_back(std::move(finding));
        }
    }
    rank_findings(whole.findings);
    add_advice_of_parts(whole, parts);
    whole.need.ran_to_end =
        std::ranges::all_of(parts, [](const JobReport& part) { return part.need.ran_to_end; });
    whole.parts = std::move(parts);
    whole.headline = headline_of(whole);
    return whole;
}

}  // namespace sextant::analysis
