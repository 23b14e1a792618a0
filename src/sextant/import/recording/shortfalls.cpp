#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/recording/run.hpp"
#include "sextant/model/hostlist.hpp"

namespace sextant::recording {
namespace {

using Sentences = std::vector<std::string>;

void add_missing_ranks(const RecordedRun& run, Sentences& sentences) {
    std::map<std::string_view, std::pair<const Writer*, std::set<std::int64_t>>> launches;
    for (const Writer* writer : run.all) {
        const auto rank = writer->start.whole(journal::Start::rank);
        if (!rank) continue;
        auto& [first, ranks] = launches[writer->text(journal::Start::launch)];
        if (first == nullptr) first = writer;
        ranks.insert(*rank);
    }
    for (const auto& [name, launch] : launches) {
        const auto& [first, ranks] = launch;
        const std::int64_t count = first->start.whole(journal::Start::rank_count).value_or(0);
        if (count <= std::ssize(ranks)) continue;
        sentences.push_back(fmt::format("Only {} of the {} of step {} {} recorded.", ranks.size(),
                                        count_of(count, "rank"), first->step.name(),
                                        ranks.size() == 1 ? "was" : "were"));
    }
}

}  // namespace

std::vector<std::string> shortfalls_of(const RecordedRun& run, const profile::Recording& recording) {
    Sentences sentences;
    std::vector<std::string> killed;
    for (const profile::RecordedNode& node : recording.nodes) {
        if (node.closure == profile::Closure::killed) killed.push_back(node.name);
    }
    add_missing_ranks(run, sentences);
    if (!killed.empty())
        sentences.push_back(
            fmt::format("The recording on {} has no end: the recorder was killed.", compress_hosts(killed)));
    if (std::ranges::any_of(run.counted,
                            [](const Writer* one) { return one->end[journal::End::lost_records] > 0; }))
        sentences.emplace_back("The recorder could not write some of its records.");
    for (const auto& [source, reason] : recording.refusals) {
        if (source == "proc")
            sentences.push_back(fmt::format("Some processes could not be seen: {}.", reason));
    }
    return sentences;
}

}  // namespace sextant::recording
