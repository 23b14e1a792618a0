#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <deque>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "journal/codec.hpp"
#include "journal/summary.hpp"
#include "sextant/base/diagnostics.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/model/recording.hpp"

// One journal's records, sorted by the recorder that wrote them. src/journal/ gives the format.

namespace sextant::recording {

/// The numbers of one record. NaN stands for one that was left out, or is too large to be true.
template <typename Key>
class Numbers {
public:
    explicit Numbers(std::string_view payload) {
        values_.fill(std::numeric_limits<double>::quiet_NaN());
        const auto keep = [&](Key key, std::uint64_t value) {
            const auto index = static_cast<std::size_t>(key);
            if (index < values_.size() && value >> 53U == 0)
                values_[index] = static_cast<double>(static_cast<std::int64_t>(value));
        };
        well_formed_ = journal::read_fields<Key>(payload, keep, [](Key, std::string_view) {});
    }

    double operator[](Key key) const { return values_[static_cast<std::size_t>(key)]; }
    [[nodiscard]] bool has(Key key) const { return !std::isnan((*this)[key]); }
    [[nodiscard]] double or_zero(Key key) const { return has(key) ? (*this)[key] : 0; }
    [[nodiscard]] std::optional<double> scaled(Key key, double scale) const {
        return has(key) ? std::optional((*this)[key] * scale) : std::nullopt;
    }
    [[nodiscard]] std::optional<std::int64_t> whole(Key key) const {
        return has(key) ? std::optional(static_cast<std::int64_t>((*this)[key])) : std::nullopt;
    }
    [[nodiscard]] bool well_formed() const { return well_formed_; }
    /// The same numbers under the keys of another type.
    template <typename Other>
    [[nodiscard]] Numbers<Other> as() const {
        return std::bit_cast<Numbers<Other>>(*this);
    }

private:
    static constexpr std::size_t most_keys = 40;
    static_assert(static_cast<std::size_t>(journal::Start::scheduler) < most_keys, "Start has the most");

    std::array<double, most_keys> values_;
    bool well_formed_;
};

/// As journal::checksum, with a library that the recorder does without.
std::uint32_t quick_checksum(std::string_view bytes);

/// Whether a recorder can have written it.
bool is_sound(const Numbers<journal::Start>& start);

/// Whether a sample or a thread tells how much of its CPU time was waiting: perf watched most of it, and it
/// has loaded MPI or OpenMP.
template <typename Key>
bool tells_waiting(const Numbers<Key>& record) {
    return (record.has(Key::mpi_ms) || record.has(Key::openmp_ms)) &&
           record[Key::watched_ms] >= record[Key::cpu_ms] / 2;
}

using journal::text_in;

/// Records of one thing over time. They stay encoded, which takes a fifth of the memory.
class Log {
public:
    void add(std::string_view payload, double time_ms);

    template <typename Visit>
    void for_each(Visit visit) const {
        for (const std::string& block : blocks_) {
            for (std::size_t at = 0; at < block.size();) {
                std::uint32_t size = 0;
                std::memcpy(&size, block.data() + at, sizeof size);
                visit(std::string_view(block).substr(at + 4, size));
                at += 4 + size;
            }
        }
    }
    /// Of over `max_count` records, keeps the newest and one of each stretch before: the fullest sample, or
    /// else the last record.
    void thin(std::size_t max_count, bool of_samples);
    /// Empty if there is none.
    [[nodiscard]] std::string_view last() const;
    /// The time of the latest record before that one, of the last two. 0 if there is none.
    [[nodiscard]] double time_before(double time_ms) const {
        return last_ms < time_ms ? last_ms : (previous_ms_ < time_ms ? previous_ms_ : 0);
    }

    std::size_t count = 0;
    double begin_ms = 0;  ///< When its counters were 0.
    double last_ms = 0;

private:
    std::vector<std::string> blocks_;
    std::size_t last_size_ = 0;
    double previous_ms_ = 0;
};

struct Placement {
    double from_ms = 0;
    std::string payload;
};

struct Device {
    std::string description;
    Log samples;
    bool is_ours = false;  ///< Assigned to the job, or used by it.
    bool is_slice = false;
};

/// What one recorder wrote.
struct Writer {
    std::uint32_t id = 0;
    std::string start_payload;
    Numbers<journal::Start> start;
    std::string node;
    StepId step;
    Log samples;
    journal::Outline outline;
    std::map<std::int64_t, Log> ranks;  ///< Of an mpirun in its tree.
    std::map<std::string, Log, std::less<>> programs;
    std::map<std::pair<std::int64_t, std::int64_t>, std::string> threads;  ///< The latest, by pid and tid.
    std::map<std::int64_t, std::string> stages;  ///< The rest of its pipeline: the latest, by pid.
    std::vector<Placement> placements;
    Log names, stacks;
    std::map<journal::Type, Log> notes;
    Log files;
    std::map<std::int64_t, Device> devices;
    std::map<std::string, std::string, std::less<>> refusals;
    std::optional<double> cgroup_limit_bytes;
    std::optional<double> cgroup_peak_bytes;
    bool killed_for_memory = false;
    bool lacks_job_cgroup = false;
    bool counts_shared_pages_again = false;
    bool has_huge_pages = false;
    bool has_end = false;
    Numbers<journal::End> end{std::string_view()};
    double last_ms = 0;

    [[nodiscard]] std::string_view text(journal::Start key) const { return text_in(start_payload, key); }
    [[nodiscard]] FineInstant instant(double time_ms) const {
        return (start[journal::Start::wall_ms] + time_ms) / 1000;
    }
    [[nodiscard]] profile::Period period() const { return {instant(0), instant(last_ms)}; }
};

/// Whether it ran on this host outside Slurm, and its process no longer exists.
bool is_gone_from_this_host(const Writer& writer);

using Writers = std::vector<const Writer*>;

class Journal {
public:
    explicit Journal(std::string path, Detail detail = {}) : path_(std::move(path)), detail_(detail) {}

    /// Reads from the end of the last good record, and leaves a torn tail for next time. Reports bytes lost
    /// between good records as damage. Throws Error.
    void read_new(Diagnostics& diagnostics);
    /// In place of that, reads only what the figures need: the recorders' summaries, or else an outline of
    /// each. Throws Error.
    void read_figures(Diagnostics& diagnostics);

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] const std::deque<Writer>& writers() const { return writers_; }
    [[nodiscard]] std::uint64_t lost_bytes() const { return lost_bytes_; }

private:
    void take(const journal::Record& record, std::uint64_t offset, Diagnostics& diagnostics);
    bool take_summaries();
    bool take_known(const journal::Record& record);
    [[nodiscard]] bool ran_one_at_a_time() const;
    bool add_writer(const journal::Record& record);
    void lose(std::uint64_t from, std::uint64_t to, Diagnostics& diagnostics);

    std::string path_;
    Detail detail_;
    std::uint64_t inode_ = 0;
    std::uint64_t offset_ = 0;
    std::uint64_t lost_bytes_ = 0;
    std::deque<Writer> writers_;
    std::map<std::uint32_t, std::size_t> places_;
};

/// The payload of the first `start` near the head of a file. Empty if there are only other records, and
/// nothing if there are none or it cannot be read.
std::optional<std::string> first_start(const std::string& path);

}  // namespace sextant::recording
