#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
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
        sentences.push_back(
            fmt::format("Only {} of the {}{} {} recorded.", ranks.size(), count_of(count, "rank"),
                        first->start.has(journal::Start::job_id) ? " of step " + first->step.name() : "",
                        ranks.size() == 1 ? "was" : "were"));
    }
}

double peak_kib_of(const Writer& writer) {
    using Key = journal::Sample;
    double peak_kib = 0;
    writer.samples.for_each([&](std::string_view payload) {
        const Numbers<Key> sample(payload);
        peak_kib = std::max({peak_kib, sample.or_zero(Key::mem_kib), sample.or_zero(Key::mem_peak_kib)});
    });
    return peak_kib;
}

/// The other stages of a recorder's pipeline, if they used enough to change a request. `tee` does not.
void add_stages_that_matter(const Writer& writer, std::set<std::string>& names) {
    using Key = journal::Stage;
    constexpr double least_kib = 32 * 1024;
    constexpr double least_share_of_memory = 0.05;
    constexpr double least_cpu_ms = 500;
    constexpr double least_cpus = 0.2;
    double kib = 0;
    double cpu_ms = 0;
    for (const auto& [pid, payload] : writer.stages) {
        const Numbers<Key> stage(payload);
        kib += stage.or_zero(Key::mem_peak_kib);
        cpu_ms += stage.or_zero(Key::cpu_ms);
    }
    const bool by_memory = kib > least_kib && kib > least_share_of_memory * peak_kib_of(writer);
    const bool by_cpu = cpu_ms > std::max(least_cpu_ms, least_cpus * writer.last_ms);
    const auto count = static_cast<double>(writer.stages.size());
    for (const auto& [pid, payload] : writer.stages) {
        const Numbers<Key> stage(payload);
        if ((by_memory && stage[Key::mem_peak_kib] >= kib / count / 2) ||
            (by_cpu && stage[Key::cpu_ms] >= cpu_ms / count / 2))
            names.insert(printable(text_in(payload, Key::name)));
    }
}

void add_missing_stages(const RecordedRun& run, Sentences& sentences) {
    std::set<std::string> names;
    for (const Writer* writer : run.counted) add_stages_that_matter(*writer, names);
    if (names.empty()) return;
    sentences.push_back(
        fmt::format("Only part of this job was recorded: {} ran beside it in a pipeline. Wrap the whole: "
                    "sextant record -- sh -c '...'",
                    fmt::join(names, ", ")));
}

void add_missed_time(const RecordedRun& run, const profile::Recording& recording, Sentences& sentences) {
    const auto first = std::ranges::find_if(
        run.counted, [](const Writer* one) { return one->start.has(journal::Start::joined_after_ms); });
    if (first == run.counted.end()) return;
    double missed_s = 0;
    for (const Writer* writer : run.counted) {
        const double age_s = writer->start.or_zero(journal::Start::joined_after_ms) / 1000;
        missed_s = std::max(missed_s, (*first)->instant(0) - (writer->instant(0) - age_s));
    }
    sentences.push_back(
        fmt::format("It had already run for {} when the recorder joined it{}.", format_duration(missed_s),
                    recording.state == profile::RecordingState::left ? ", and ran on after it left" : ""));
}

}  // namespace

std::vector<std::string> missing_parts_of(const RecordedRun& run, const profile::Recording& recording) {
    Sentences sentences;
    std::vector<std::string> killed;
    for (const profile::RecordedNode& node : recording.nodes) {
        if (node.state == profile::RecordingState::killed) killed.push_back(node.name);
    }
    add_missed_time(run, recording, sentences);
    add_missing_ranks(run, sentences);
    add_missing_stages(run, sentences);
    if (!killed.empty())
        sentences.push_back(
            fmt::format("The recording on {} has no end: the recorder was killed.", compress_hosts(killed)));
    if (std::ranges::any_of(run.counted,
                            [](const Writer* one) { return one->end[journal::End::lost_records] > 0; }))
        sentences.emplace_back("The recorder could not write some of its records.");
    const bool has_unsampled = std::ranges::any_of(
        run.counted, [](const Writer* one) { return one->has_end && one->samples.count == 0; });
    for (const auto& [source, reason] : recording.refusals) {
        if (source != "proc") continue;
        sentences.push_back(fmt::format("{}: {}.",
                                        has_unsampled ? "A command ran unrecorded, for an unknown time"
                                                      : "Some processes could not be seen",
                                        reason));
    }
    return sentences;
}

}  // namespace sextant::recording
