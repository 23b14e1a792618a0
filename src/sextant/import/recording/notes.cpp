#include "sextant/import/recording/notes.hpp"

#include <algorithm>
#include <utility>

namespace sextant::recording {
namespace {

using journal::Note;
using profile::CodeSite, profile::FrameKind, profile::FrameOrigin, profile::Period;

constexpr std::size_t most_waits = 200'000;
constexpr std::size_t most_storm_sites = 1000;
constexpr std::size_t most_sites_kept = 16;

/// Innermost first, without the program's own frame.
std::vector<const profile::Frame*> frames_at(const NoteSource& source, const Numbers<Note>& note,
                                             CodeSite& site) {
    std::vector<const profile::Frame*> frames;
    const double number = note.or_zero(Note::stack);
    if (number == 0 || number >= static_cast<double>(source.stack_by_number.size())) return frames;
    for (std::uint32_t stack = source.stack_by_number[static_cast<std::size_t>(number)];
         stack != profile::Stack::none; stack = source.stacks.stacks[stack].caller) {
        const profile::Frame& frame = source.stacks.frames[source.stacks.stacks[stack].frame];
        if (frame.kind == FrameKind::program) site.program = frame.function;
        if (frame.kind != FrameKind::program && frame.kind != FrameKind::omitted) frames.push_back(&frame);
    }
    return frames;
}

struct NotedStack {
    CodeSite site;
    bool ends_in_mpi = false;
    bool is_runtimes = false;  ///< All of it is MPI's or OpenMP's, as in their own threads.
};

NotedStack stack_of_note(const NoteSource& source, const Numbers<Note>& note) {
    NotedStack noted;
    const auto frames = frames_at(source, note, noted.site);
    // The user's Python counts for more than the user's C under it, as in the table of places.
    const auto claim = [](const profile::Frame* frame) {
        const int python = frame->kind == FrameKind::python ? 1 : 0;
        if (frame->origin == FrameOrigin::own) return 4 + python;
        const bool is_named = frame->kind == FrameKind::native || frame->kind == FrameKind::python;
        return frame->origin == FrameOrigin::library && is_named ? 1 + python : 0;
    };
    const auto best = std::ranges::max_element(frames, {}, claim);
    if (best == frames.end()) return noted;
    const profile::Frame& leaf = *frames.front();
    // Programs without MPI use libevent too.
    noted.ends_in_mpi = leaf.origin == FrameOrigin::mpi && !leaf.library.starts_with("libevent");
    noted.is_runtimes =
        frames.size() == 1 && (leaf.origin == FrameOrigin::mpi || leaf.origin == FrameOrigin::openmp);
    CodeSite& site = noted.site;
    if (claim(*best) > 0)
        site = {site.program, (*best)->function, (*best)->file, (*best)->line, (*best)->library};
    site.is_own = (*best)->origin == FrameOrigin::own;
    const auto called =
        std::find_if(std::make_reverse_iterator(claim(*best) > 0 ? best : frames.end()), frames.rend(),
                     [](const profile::Frame* frame) { return frame->kind != FrameKind::unnamed; });
    if (called != frames.rend()) site.call = noted.ends_in_mpi ? leaf.function : (*called)->function;
    return noted;
}

Period period_of_note(const Writer& writer, const Numbers<Note>& note) {
    const double to_ms = std::min(note[Note::time_ms], writer.last_ms);
    return {writer.instant(std::min(note.or_zero(Note::from_ms), to_ms)), writer.instant(to_ms)};
}

void widen(Period& whole, Period part) {
    whole = whole.to == 0 ? part : Period{std::min(whole.from, part.from), std::max(whole.to, part.to)};
}

double length_of_union(std::vector<Period> periods) {
    std::ranges::sort(periods, {}, &Period::from);
    double length = 0;
    FineInstant reached = 0;
    for (const auto& [from, to] : periods) {
        length += std::max(0.0, to - std::max(from, reached));
        reached = std::max(reached, to);
    }
    return length;
}

/// Nothing for a thread that is not the program's.
std::optional<profile::RecordedWait> wait_in(const NoteSource& source, std::string_view payload) {
    using Key = journal::Wait;
    const Numbers<Key> numbers(payload);
    const auto whole = [&](Key key) { return numbers.whole(key).value_or(0); };
    const auto text = [&](Key key) { return std::string(text_in(payload, key)); };
    auto [site, ends_in_mpi, is_runtimes] = stack_of_note(source, numbers.as<Note>());
    const bool is_medium = whole(Key::medium) <= static_cast<std::int64_t>(profile::Medium::device);
    profile::RecordedWait wait{source.owner_of(numbers.as<Note>().whole(Note::rank)),
                               whole(Key::pid),
                               whole(Key::tid),
                               std::move(site),
                               text(Key::on),
                               static_cast<profile::Medium>(is_medium ? whole(Key::medium) : 0),
                               text(Key::path),
                               text(Key::variable),
                               whole(Key::holder_pid),
                               whole(Key::holder_tid),
                               text(Key::holder_name),
                               period_of_note(source.writer, numbers.as<Note>())};
    if (is_runtimes && wait.pid != wait.tid) return std::nullopt;
    if (wait.on == "join" && wait.site.call.starts_with("__pthread")) wait.site.call = "pthread_join";
    wait.is_unbroken = numbers[Key::unbroken] > 0;
    if (ends_in_mpi && wait.owner.rank && wait.medium != profile::Medium::file && wait.on != "stopped")
        wait.on = "mpi";
    return wait;
}

}  // namespace

NoteGatherer::NoteGatherer(std::size_t writers)
    : most_waits_each_(std::max<std::size_t>(most_waits / writers, 16)) {}

// A wait lasts until a record ends it, or to the recorder's end. A second record of it only tells more.
void NoteGatherer::add_waits(const NoteSource& source, const Log& log) {
    using profile::RecordedWait;
    std::map<std::int64_t, RecordedWait> open;
    std::map<std::tuple<std::int64_t, CodeSite, std::string, std::string>, RecordedWait> sums;
    const auto close = [&](RecordedWait wait, FineInstant at) {
        wait.period.to = std::max(wait.period.from, at);
        RecordedWait& sum = sums[{wait.tid, wait.site, wait.on, wait.path}];
        wait.wait_s = sum.wait_s + wait.period.length();
        sum = std::move(wait);
    };
    log.for_each([&](std::string_view payload) {
        const Numbers<journal::Wait> numbers(payload);
        const std::int64_t tid = numbers.whole(journal::Wait::tid).value_or(0);
        auto earlier = open.extract(tid);
        if (numbers.has(journal::Wait::ended)) {
            if (earlier)
                close(std::move(earlier.mapped()), period_of_note(source.writer, numbers.as<Note>()).to);
        } else if (auto wait = wait_in(source, payload)) {
            open[tid] = std::move(*wait);
        }
    });
    for (auto& [tid, wait] : open) close(std::move(wait), source.writer.period().to);
    std::vector<RecordedWait> latest;
    latest.reserve(sums.size());
    for (auto& [key, wait] : sums) latest.push_back(std::move(wait));
    std::ranges::stable_sort(latest, std::greater(), [](const RecordedWait& one) { return one.period.to; });
    latest.resize(std::min(latest.size(), most_waits_each_));
    std::ranges::move(latest, std::back_inserter(waits_));
}

void NoteGatherer::add_gil(const NoteSource& source, const Log& log) {
    using Key = journal::Gil;
    std::map<double, profile::GilContention> by_pid;
    log.for_each([&](std::string_view payload) {
        const Numbers<Key> numbers(payload);
        const double looks = numbers.or_zero(Key::looks);
        if (looks == 0) return;
        const Period period = period_of_note(source.writer, numbers.as<Note>());
        profile::GilContention& sum = by_pid[numbers.or_zero(Key::pid)];
        sum.owner = source.owner_of(numbers.as<Note>().whole(Note::rank));
        sum.program = stack_of_note(source, numbers.as<Note>()).site.program;
        widen(sum.period, period);
        sum.contended_s += period.length() * std::min(1.0, numbers.or_zero(Key::contended) / looks);
        sum.waiting_s += period.length() * numbers.or_zero(Key::waiters) / looks;
        sum.threads = std::max(sum.threads, numbers.whole(Key::threads).value_or(0));
    });
    for (auto& [pid, sum] : by_pid) gil_.push_back(std::move(sum));
}

void NoteGatherer::add_calls(const NoteSource& source, const Log& log) {
    using Key = journal::Calls;
    log.for_each([&](std::string_view payload) {
        const Numbers<Key> numbers(payload);
        const double kind = numbers.or_zero(Key::kind);
        if (kind == 0 || kind > static_cast<double>(profile::CallKind::metadata)) return;
        const Period period = period_of_note(source.writer, numbers.as<Note>());
        const auto samples = static_cast<std::int64_t>(std::min(numbers.or_zero(Key::samples), 1e9));
        Storm& storm = storms_[static_cast<profile::CallKind>(kind)];
        widen(storm.sum.period, period);
        storm.sum.samples += samples;
        storm.sum.kernel_s += numbers.or_zero(Key::kernel_ms) / 1000;
        if (numbers.has(Key::per_s)) {
            storm.calls += numbers[Key::per_s] * period.length();
            storm.counted.push_back(period);
        }
        profile::CallSite site{stack_of_note(source, numbers.as<Note>()).site,
                               std::string(text_in(payload, Key::call)),
                               std::string(text_in(payload, Key::path)),
                               numbers.whole(Key::bytes).value_or(0), numbers.whole(Key::error).value_or(0)};
        const std::tuple key(site.site, site.call, site.path);
        if (site.call.empty() || (storm.sites.size() >= most_storm_sites && !storm.sites.contains(key)))
            return;
        profile::CallSite& sum = storm.sites.try_emplace(key, site).first->second;
        sum.samples += samples;
        sum.error = std::max(sum.error, site.error);  // A sample before the call has none.
    });
}

void NoteGatherer::add_growth(const NoteSource& source, const Log& log) {
    using Key = journal::Growth;
    constexpr double start_up_share = 1.0 / 6;
    log.for_each([&](std::string_view payload) {
        const Numbers<Key> numbers(payload);
        if (numbers.as<Note>().or_zero(Note::from_ms) < start_up_share * log.last_ms) return;
        const profile::StackOwner owner = source.owner_of(numbers.as<Note>().whole(Note::rank));
        auto& [growth, bursts, bursts_by_site] = growth_[owner];
        const FineInstant burst = period_of_note(source.writer, numbers.as<Note>()).from;
        bursts.insert(burst);
        growth.owner = owner;
        growth.grown_bytes += 1024 * (numbers.or_zero(Key::to_kib) - numbers.or_zero(Key::from_kib));
        if (!numbers.has(Key::kib)) return;
        CodeSite place = stack_of_note(source, numbers.as<Note>()).site;
        place.call.clear();
        auto site = std::ranges::find(growth.sites, place, &profile::GrowthSite::site);
        if (site == growth.sites.end() && growth.sites.size() >= most_storm_sites) return;
        if (site == growth.sites.end()) site = growth.sites.insert(site, {std::move(place)});
        bursts_by_site[site->site].insert(burst);
        site->bytes += 1024 * numbers[Key::kib];
        site->samples += static_cast<std::int64_t>(std::min(numbers.or_zero(Key::samples), 1e9));
    });
}

void NoteGatherer::add(const NoteSource& source) {
    for (const auto& [type, log] : source.writer.notes) {
        if (type == journal::Type::wait) add_waits(source, log);
        if (type == journal::Type::gil) add_gil(source, log);
        if (type == journal::Type::calls) add_calls(source, log);
        if (type == journal::Type::growth) add_growth(source, log);
    }
}

void NoteGatherer::finish(profile::Recording& recording) && {
    const auto keep_largest = [](auto& sites, auto size) {
        std::ranges::stable_sort(sites, std::greater(), size);
        sites.resize(std::min(sites.size(), most_sites_kept));
    };
    recording.waits = std::move(waits_);
    recording.gil = std::move(gil_);
    for (auto& [kind, storm] : storms_) {
        storm.sum.kind = kind;
        if (const double seconds = length_of_union(storm.counted); seconds > 0)
            storm.sum.per_s = storm.calls / seconds;
        for (auto& [key, site] : storm.sites) storm.sum.sites.push_back(std::move(site));
        keep_largest(storm.sum.sites, &profile::CallSite::samples);
        recording.storms.push_back(std::move(storm.sum));
    }
    for (auto& [owner, traced] : growth_) {
        // A large buffer that comes and goes is now and then resident at every check.
        const std::size_t fewest =
            std::min(traced.bursts.size(), std::max<std::size_t>(2, traced.bursts.size() / 3));
        const auto& bursts = traced.bursts_by_site;
        profile::TracedGrowth& growth = traced.sum;
        std::erase_if(growth.sites,
                      [&](const profile::GrowthSite& one) { return bursts.at(one.site).size() < fewest; });
        keep_largest(growth.sites, &profile::GrowthSite::bytes);
        recording.growth.push_back(std::move(growth));
    }
}

}  // namespace sextant::recording
