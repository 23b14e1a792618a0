#include "sextant/import/recording/identity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include "journal/places.hpp"
#include "sextant/import/recording/journal.hpp"
#include "sextant/import/recording/journal_file.hpp"

namespace sextant::recording {
namespace {

using journal::Start;

/// An id comes round again on a cluster that was set up anew.
bool is_later_job(const Recorder& first, const Recorder& next) {
    constexpr std::int64_t clock_slack_s = 600;
    return next.job_start_s && next.job_start_s != first.job_start_s &&
           *next.job_start_s - (first.job_start_s ? 0 : clock_slack_s) > first.from_ms / 1000;
}

class RecorderSurvey {
public:
    /// Returns where the last good record ends.
    std::size_t scan(std::string_view bytes) {
        std::map<std::uint32_t, journal::Record> latest;
        std::size_t at = 0;
        while (const auto record = journal::next_record(bytes, at, quick_checksum)) {
            at = record->end();
            if (record->version > journal::format_version) continue;
            if (record->type == journal::Type::start && is_sound(Numbers<Start>(record->payload)))
                found_.try_emplace(record->writer, record->writer, record->payload);
            if (record->type == journal::Type::sample || record->type == journal::Type::end)
                latest[record->writer] = *record;
        }
        knows_the_last = !latest.empty();
        for (const auto& [writer, record] : latest) {
            const auto known = found_.find(writer);
            if (known != found_.end()) known->second.saw(record.payload, record.type == journal::Type::end);
            knows_the_last &= known != found_.end();
        }
        return at;
    }

    [[nodiscard]] Recorders recorders() const {
        Recorders all;
        for (const auto& [writer, recorder] : found_) all.push_back(recorder);
        return all;
    }

    bool knows_the_last = false;  ///< The last scan had samples, and only of recorders whose start was seen.

private:
    std::map<std::uint32_t, Recorder> found_;
};

}  // namespace

Recorder::Recorder(std::uint32_t number, std::string_view start_payload)
    : writer(number),
      cluster(text_in(start_payload, Start::cluster)),
      launch(text_in(start_payload, Start::launch)) {
    const Numbers<Start> start(start_payload);
    job_id = start.whole(Start::job_id);
    job_start_s = start.whole(Start::job_start_s);
    restarts = start.whole(Start::restart_count).value_or(0);
    from_ms = start.whole(Start::wall_ms).value_or(0);
}

void Recorder::saw(std::string_view payload, bool is_end) {
    using Key = journal::Sample;
    const Numbers<Key> record(payload);
    length_ms = record.or_zero(Key::time_ms) + (is_end ? 0 : record.or_zero(Key::next_ms));
}

std::vector<Recorders> split_into_runs(Recorders recorders) {
    const auto job_of = [](const Recorder& one) {
        return std::tuple(std::string_view(one.cluster), one.job_id, one.restarts);
    };
    const auto start_of = [](const Recorder& one) { return std::pair(one.from_ms, one.writer); };
    std::ranges::sort(recorders, {},
                      [&](const Recorder& one) { return std::pair(job_of(one), start_of(one)); });
    std::vector<Recorders> runs;
    std::set<std::string_view> launches;
    double reached_ms = 0;
    for (const Recorder& next : recorders) {
        const auto from_ms = static_cast<double>(next.from_ms);
        const bool is_later_command = launches.insert(next.launch).second && from_ms > reached_ms;
        if (runs.empty() || job_of(runs.back().front()) != job_of(next) ||
            (next.job_id ? is_later_job(runs.back().front(), next) : is_later_command))
            runs.emplace_back();
        runs.back().push_back(next);
        reached_ms = std::max(reached_ms, from_ms + next.length_ms);
    }
    std::ranges::stable_sort(runs, {}, [&](const Recorders& run) { return start_of(run.back()); });
    return runs;
}

std::string run_id_of(const Recorder& first) {
    if (first.job_id) {
        return fmt::format("{}:{}.{}@{}", first.cluster, *first.job_id, first.restarts,
                           first.job_start_s.value_or(0));
    }
    const CivilTime time = to_civil(first.from_ms / 1000);
    return fmt::format("{:04}{:02}{:02}-{:02}{:02}{:02}-{:08x}", time.year, time.month, time.day, time.hour,
                       time.minute, time.second, first.writer);
}

bool is_local_run_id(std::string_view text) {
    if (text.starts_with("local.") && text.ends_with(journal::file_suffix))
        return text.find('/') == std::string_view::npos;
    return std::ranges::equal(text, std::string_view("00000000-000000-00000000"),
                              [](unsigned char letter, char like) {
                                  return like == '-' ? letter == '-' : std::isxdigit(letter) != 0;
                              });
}

Recorders recorders_in(const std::string& path) try {
    constexpr std::size_t end_bytes = 2048;
    constexpr std::size_t block_bytes = std::size_t{128} << 10U;
    const JournalFile file(path);
    const std::size_t size = file.size();
    RecorderSurvey survey;
    if (size > 2 * end_bytes) {
        survey.scan(file.read(0, end_bytes));
        survey.scan(file.read(size - end_bytes, end_bytes));
        // A later run would have been appended.
        if (Recorders found = survey.recorders(); survey.knows_the_last && found.size() == 1) return found;
    }
    // What is mostly damage is left to the reader, which has a limit for it.
    for (std::size_t at = 0, used = block_bytes; at < size && used > block_bytes / 4; at += used)
        used = survey.scan(file.read(at, std::min(block_bytes, size - at)));
    return survey.recorders();
} catch (const Error&) {
    return {};  // Reading it will say why.
}

}  // namespace sextant::recording
