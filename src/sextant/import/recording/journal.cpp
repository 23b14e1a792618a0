#include "sextant/import/recording/journal.hpp"

#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/recording/summaries.hpp"

namespace sextant::recording {
namespace {

constexpr std::size_t journal_block_bytes = std::size_t{128} << 10U;
constexpr std::size_t longest_record =
    journal::header_size + journal::max_payload_size + journal::checksum_size;
/// With `longest_recording_ms` added, still a time that a profile may hold.
constexpr double latest_start_ms = 7e12;
constexpr double longest_recording_ms = 3e11;

std::size_t count_markers(std::string_view bytes) {
    std::size_t count = 0;
    for (auto at = bytes.find(journal::marker); at != std::string_view::npos;
         at = bytes.find(journal::marker, at + 1))
        ++count;
    return count;
}

void take_sample(Writer& writer, std::string_view payload, const Numbers<journal::Sample>& sample,
                 bool of_rank) {
    using Key = journal::Sample;
    const auto rank = sample.whole(Key::rank);
    if (!of_rank) {
        writer.samples.add(payload, sample[Key::time_ms]);
        writer.outline.add(sample[Key::mem_kib], sample[Key::mem_peak_kib], sample[Key::rss_kib]);
        writer.has_huge_pages |= sample[Key::huge_kib] > 0;
        writer.counts_shared_pages_again |=
            (sample[Key::mem_is_rss] > 0 && sample[Key::processes] > 1) || writer.has_huge_pages;
    } else if (rank) {
        Log& log = writer.ranks[*rank];
        if (log.count == 0) log.begin_ms = writer.samples.time_before(sample[Key::time_ms]);
        log.add(payload, sample[Key::time_ms]);
    }
}

void take_program(Writer& writer, std::string_view payload, const Numbers<journal::Program>& program) {
    using Key = journal::Program;
    Log& log = writer.programs[std::string(text_in(payload, Key::name))];
    if (log.count == 0) log.begin_ms = std::min(program.or_zero(Key::first_ms), program[Key::time_ms]);
    log.add(payload, program[Key::time_ms]);
}

void take_cgroup(Writer& writer, const Numbers<journal::Node>& node) {
    using Key = journal::Node;
    // A step's limit can be below the job's.
    if (node[Key::cgroup_scope] == static_cast<double>(journal::CgroupScope::job))
        writer.cgroup_limit_bytes =
            std::max(writer.cgroup_limit_bytes, node.scaled(Key::cgroup_limit_kib, kib));
    writer.cgroup_peak_bytes = std::max(writer.cgroup_peak_bytes, node.scaled(Key::cgroup_mem_kib, kib));
    writer.killed_for_memory |= node[Key::cgroup_oom_kills] > 0;
}

void take_device(Writer& writer, std::string_view payload) {
    const Numbers<journal::Gpu> gpu(payload);
    Device& device = writer.devices[gpu.whole(journal::Gpu::index).value_or(0)];
    device.description = payload;
    device.is_ours |= gpu[journal::Gpu::assigned] > 0;
    device.is_slice |= gpu[journal::Gpu::mig] > 0;
}

void take_device_sample(Writer& writer, std::string_view payload) {
    using Key = journal::GpuSample;
    const Numbers<Key> sample(payload);
    Device& device = writer.devices[sample.whole(Key::index).value_or(0)];
    device.samples.add(payload, sample[Key::time_ms]);
    device.is_ours |= sample[Key::own_processes] > 0;
}

void take_source(Writer& writer, std::string_view payload) {
    using Key = journal::Source;
    const double state = Numbers<Key>(payload)[Key::state];
    if (text_in(payload, Key::name) == "cgroup")
        writer.lacks_job_cgroup = state == static_cast<double>(journal::SourceState::absent);
    if (state >= static_cast<double>(journal::SourceState::refused))
        writer.refusals.emplace(text_in(payload, Key::name), text_in(payload, Key::reason));
}

void take_thread(Writer& writer, std::string_view payload) {
    using Key = journal::Thread;
    const Numbers<Key> thread(payload);
    writer.threads[{thread.whole(Key::pid).value_or(0), thread.whole(Key::tid).value_or(0)}] = payload;
}

Log outline_of(const Writer& writer) {
    using Key = journal::Sample;
    Log kept;
    std::size_t place = 0;
    writer.samples.for_each([&](std::string_view sample) {
        if (writer.outline.keeps(place))
            kept.add(writer.outline.as_kept(place, sample), Numbers<Key>(sample)[Key::time_ms]);
        ++place;
    });
    return kept;
}

/// False if the record makes no sense.
bool take_record(Writer& writer, const journal::Record& record) {
    using journal::Type;
    const journal::TypeRule* rule = journal::rule_of(record.type);
    if (rule == nullptr) return true;
    const Numbers<journal::Sample> numbers(record.payload);
    const double time_ms = rule->has_time ? numbers[journal::Sample::time_ms] : 0;
    if (!numbers.well_formed() || std::isnan(time_ms) || time_ms > longest_recording_ms) return false;
    // The last window is named, and so dated, after the command has ended.
    const bool is_note = record.type >= Type::wait && record.type <= Type::growth;
    if (record.type != Type::stacks && !is_note) writer.last_ms = std::max(writer.last_ms, time_ms);
    switch (record.type) {
        case Type::sample:
        case Type::rank_sample:
            take_sample(writer, record.payload, numbers, record.type == Type::rank_sample);
            break;
        case Type::program:
            take_program(writer, record.payload, numbers.as<journal::Program>());
            break;
        case Type::thread:
            take_thread(writer, record.payload);
            break;
        case Type::placement:
            writer.placements.push_back({writer.samples.time_before(time_ms), std::string(record.payload)});
            break;
        case Type::node:
            take_cgroup(writer, numbers.as<journal::Node>());
            break;
        case Type::gpu:
            take_device(writer, record.payload);
            break;
        case Type::gpu_sample:
            take_device_sample(writer, record.payload);
            break;
        case Type::source:
            take_source(writer, record.payload);
            break;
        case Type::stage:
            writer.stages[Numbers<journal::Stage>(record.payload).whole(journal::Stage::pid).value_or(0)] =
                record.payload;
            break;
        case Type::names:
            writer.names.add(record.payload, 0);
            break;
        case Type::stacks:
            writer.stacks.add(record.payload, time_ms);
            break;
        case Type::file:
            writer.files.add(record.payload, time_ms);
            break;
        case Type::end:
            writer.end = Numbers<journal::End>(record.payload);
            writer.has_end = true;
            break;
        default:
            if (is_note) writer.notes[record.type].add(record.payload, time_ms);
            break;
    }
    return true;
}

}  // namespace

std::uint32_t quick_checksum(std::string_view bytes) {
    return libdeflate_crc32(0, bytes.data(), bytes.size());
}

bool is_sound(const Numbers<journal::Start>& start) {
    return start.well_formed() && start[journal::Start::wall_ms] <= latest_start_ms;
}

void Log::add(std::string_view payload, double time_ms) {
    // One long string would take up to twice its size.
    constexpr std::size_t block_bytes = std::size_t{16} << 10U;
    if (blocks_.empty() || blocks_.back().size() > block_bytes) {
        if (!blocks_.empty()) blocks_.back().shrink_to_fit();
        blocks_.emplace_back();
    }
    const auto size = static_cast<std::uint32_t>(payload.size());
    blocks_.back().append(reinterpret_cast<const char*>(&size), sizeof size);
    blocks_.back() += payload;
    last_size_ = payload.size();
    previous_ms_ = last_ms;
    last_ms = std::max(last_ms, time_ms);
    ++count;
}

void Log::thin(std::size_t max_count, bool of_samples) {
    using Key = journal::Sample;
    if (count <= max_count) return;
    const double stretch_ms = 2 * (last_ms + 1) / static_cast<double>(max_count);
    std::map<double, std::pair<double, std::string_view>> fullest;
    std::vector<std::string_view> newest;
    std::size_t left = count;
    for_each([&](std::string_view payload) {
        if (--left <= max_count / 8) return newest.push_back(payload);
        const Numbers<Key> sample(payload);
        const double bytes = std::max(sample.or_zero(Key::mem_kib), sample.or_zero(Key::mem_peak_kib));
        auto& kept = fullest[std::floor(sample[Key::time_ms] / stretch_ms)];
        if (!of_samples || bytes >= kept.first) kept = {bytes, payload};
    });
    Log thinned;
    thinned.begin_ms = begin_ms;
    const auto keep = [&](std::string_view payload) {
        thinned.add(payload, Numbers<Key>(payload)[Key::time_ms]);
    };
    for (const auto& [stretch, kept] : fullest) keep(kept.second);
    std::ranges::for_each(newest, keep);
    *this = std::move(thinned);
}

std::string_view Log::last() const {
    return count == 0 ? "" : std::string_view(blocks_.back()).substr(blocks_.back().size() - last_size_);
}

void Journal::read_new(Diagnostics& diagnostics) {
    constexpr std::size_t max_broken_records = 1000;
    const JournalFile file(path_);
    if (file.inode() != inode_ || file.size() < offset_) *this = Journal(path_, detail_);
    inode_ = file.inode();

    std::string bytes;
    std::uint64_t base = offset_;
    std::size_t broken = 0;
    const auto unread = [&] { return file.size() - std::min(file.size(), base + bytes.size()); };
    while (unread() > 0 &&
           file.append(base + bytes.size(), std::min<std::size_t>(unread(), journal_block_bytes), bytes)) {
        std::size_t at = 0;
        while (const auto record = journal::next_record(bytes, at, quick_checksum)) {
            if (record->offset > at)
                broken += count_markers(std::string_view(bytes).substr(at, record->offset - at));
            take(*record, base + record->offset, diagnostics);
            at = record->end();
        }
        // Only the last bytes can begin a record that the next block completes.
        const std::size_t done = std::max(at, bytes.size() - std::min(bytes.size(), longest_record));
        broken += count_markers(std::string_view(bytes).substr(at, done - at));
        if (broken > max_broken_records) {
            throw Error(fmt::format("{}: byte {}: over {} are damaged, so the rest is not read", path_,
                                    offset_, count_of(max_broken_records, "record")));
        }
        bytes.erase(0, done);
        base += done;
        for (Writer& writer : writers_) {
            if (detail_.max_samples == 0) break;
            writer.samples.thin(detail_.max_samples, true);
            for (auto& [rank, log] : writer.ranks) log.thin(detail_.max_samples, true);
            for (auto& [name, log] : writer.programs) log.thin(detail_.max_samples, false);
            for (auto& [index, device] : writer.devices) device.samples.thin(detail_.max_samples, false);
        }
    }
}

void Journal::take(const journal::Record& record, std::uint64_t offset, Diagnostics& diagnostics) {
    if (record.version > journal::format_version) {
        throw Error(fmt::format("{}: byte {}: has journal format {}, and this Sextant reads only up to {}",
                                path_, offset, record.version, journal::format_version));
    }
    if (offset > offset_) lose(offset_, offset, diagnostics);
    offset_ = offset + (record.end() - record.offset);
    const journal::TypeRule* rule = journal::rule_of(record.type);
    if (detail_.only_figures && rule != nullptr && rule->is_detail) return;
    if (!take_known(record)) lose(offset, offset_, diagnostics);
}

/// False if the record makes no sense, or its recorder has no start.
bool Journal::take_known(const journal::Record& record) {
    if (record.type == journal::Type::start) return add_writer(record);
    const auto place = places_.find(record.writer);
    return place != places_.end() && take_record(writers_[place->second], record);
}

bool Journal::ran_one_at_a_time() const {
    const Writer* previous = nullptr;
    for (const Writer& writer : writers_) {
        const bool follows =
            previous == nullptr || (previous->step == writer.step && previous->node == writer.node &&
                                    previous->has_end && previous->period().to < writer.period().from);
        if (!follows || !writer.ranks.empty() || writer.start[journal::Start::rank_count] > 1) return false;
        previous = &writer;
    }
    return true;
}

/// False if they do not stand for the whole journal.
bool Journal::take_summaries() {
    using Key = journal::Summary;
    const JournalFile file(path_);
    for (const Closing& closing : closings_of(file)) {
        bool is_whole = true;
        const auto take_copy = [&](Key key, std::string_view copy) {
            if (key != Key::record || copy.empty()) return;
            is_whole &= take_known({.type = static_cast<journal::Type>(copy.front()),
                                    .writer = closing.writer,
                                    .payload = copy.substr(1)});
        };
        if (!journal::read_fields<Key>(
                closing.summary, [](Key, std::uint64_t) {}, take_copy) ||
            !is_whole ||
            !take_known({.type = journal::Type::end, .writer = closing.writer, .payload = closing.end}))
            return false;
        writers_.back().counts_shared_pages_again |=
            Numbers<Key>(closing.summary)[Key::counts_shared_pages_again] > 0;
    }
    return !writers_.empty() && ran_one_at_a_time();
}

void Journal::read_figures(Diagnostics& diagnostics) {
    if (take_summaries()) return;
    *this = Journal(path_, detail_);
    read_new(diagnostics);
    if (!ran_one_at_a_time()) return;
    for (Writer& writer : writers_) writer.samples = outline_of(writer);
}

bool Journal::add_writer(const journal::Record& record) {
    using Key = journal::Start;
    const Numbers<Key> start(record.payload);
    if (!is_sound(start)) return false;
    places_[record.writer] = writers_.size();
    Writer& writer = writers_.emplace_back(
        Writer{.id = record.writer, .start_payload = std::string(record.payload), .start = start});
    writer.node = writer.text(Key::node).empty() ? "unknown" : writer.text(Key::node);
    const StepId unnamed{start.has(Key::job_id) ? StepId::Kind::interactive : StepId::Kind::numbered};
    writer.step = StepId::parse(writer.text(Key::step)).value_or(unnamed);
    return true;
}

void Journal::lose(std::uint64_t from, std::uint64_t to, Diagnostics& diagnostics) {
    if (lost_bytes_ == 0) {
        diagnostics.damage(fmt::format("{}: byte {}: skipped {} of damaged records; the rest is read", path_,
                                       from, count_of(to - from, "byte")));
    }
    lost_bytes_ += to - from;
}

std::optional<std::string> first_start(const std::string& path) {
    std::optional<std::string> found;
    std::string bytes;
    try {
        const JournalFile file(path);
        for (const std::size_t size : {std::size_t{4096}, longest_record}) {
            file.append(bytes.size(), size, bytes);
            for (auto record = journal::next_record(bytes, 0, quick_checksum); record;
                 record = journal::next_record(bytes, record->end(), quick_checksum)) {
                if (record->type == journal::Type::start) return std::string(record->payload);
                found.emplace();
            }
        }
    } catch (const Error&) {
        return std::nullopt;  // Reading it will say why.
    }
    return found;
}

}  // namespace sextant::recording
