#include <algorithm>

#include "sextant/import/recording/run.hpp"

namespace sextant::recording {
namespace {

constexpr std::size_t most_files_kept = 1000;

struct ReadingPoint {
    double time_s = 0, position = 0;
};

struct FileHistory {
    std::string_view path;
    Numbers<journal::File> last{std::string_view()};
    double first_ms = 0;
    std::vector<ReadingPoint> points;
};

/// Bytes a second in the slower half of its reading, if it never went back and the halves are alike.
std::optional<double> steady_pace(const std::vector<ReadingPoint>& points) {
    constexpr std::size_t fewest_points = 4;
    constexpr double most_ratio = 2;
    if (points.size() < fewest_points || !std::ranges::is_sorted(points, {}, &ReadingPoint::position))
        return std::nullopt;
    const auto pace = [](const ReadingPoint& from, const ReadingPoint& to) {
        return to.time_s > from.time_s ? (to.position - from.position) / (to.time_s - from.time_s) : 0;
    };
    const double half_s = (points.front().time_s + points.back().time_s) / 2;
    const ReadingPoint& middle = *std::find_if(points.begin() + 1, points.end() - 2,
                                               [&](const auto& one) { return one.time_s >= half_s; });
    const auto [slower, faster] = std::minmax({pace(points.front(), middle), pace(middle, points.back())});
    return slower > 0 && faster <= most_ratio * slower ? std::optional(slower) : std::nullopt;
}

profile::RecordedFile file_in(const Writer& writer, const FileHistory& history) {
    using Key = journal::File;
    const Numbers<Key>& last = history.last;
    profile::RecordedFile file{std::string(history.path), last.or_zero(Key::read_bytes),
                               last.or_zero(Key::write_bytes)};
    file.period = {writer.instant(history.first_ms), writer.instant(last[Key::time_ms])};
    if (!last.has(Key::position) || last.or_zero(Key::size) == 0) return file;
    file.progress = std::min(1.0, last[Key::position] / last[Key::size]);
    if (const auto pace = steady_pace(history.points))
        file.left_s = (1 - *file.progress) * last[Key::size] / *pace;
    return file;
}

/// Ranks that each read a part of one file say nothing of its progress, as all but the first have none.
void join_file(profile::RecordedFile& sum, const profile::RecordedFile& other) {
    if (sum.read_bytes == 0) {
        sum.progress = other.progress;
        sum.left_s = other.left_s;
    } else if (other.read_bytes > 0) {
        sum.progress = std::min(sum.progress, other.progress);
        sum.left_s = sum.left_s && other.left_s ? std::max(sum.left_s, other.left_s) : std::nullopt;
    }
    sum.read_bytes += other.read_bytes;
    sum.write_bytes += other.write_bytes;
    sum.period = {std::min(sum.period.from, other.period.from), std::max(sum.period.to, other.period.to)};
}

}  // namespace

std::vector<profile::RecordedFile> files_of(const Writers& writers) {
    using Key = journal::File;
    std::map<std::string_view, profile::RecordedFile> by_path;
    for (const Writer* writer : writers) {
        std::map<double, FileHistory> histories;
        writer->files.for_each([&](std::string_view payload) {
            const Numbers<Key> numbers(payload);
            const auto [entry, is_new] = histories.try_emplace(numbers.or_zero(Key::index));
            FileHistory& history = entry->second;
            if (is_new) history = {.path = text_in(payload, Key::path), .first_ms = numbers[Key::time_ms]};
            history.last = numbers;
            if (numbers.has(Key::position))
                history.points.push_back({numbers[Key::time_ms] / 1000, numbers[Key::position]});
        });
        for (const auto& [index, history] : histories) {
            const profile::RecordedFile file = file_in(*writer, history);
            if (const auto [sum, is_new] = by_path.try_emplace(history.path, file); !is_new)
                join_file(sum->second, file);
        }
    }
    by_path.erase("");  // The record that named it was lost.
    std::vector<profile::RecordedFile> files;
    files.reserve(by_path.size());
    for (auto& [path, file] : by_path) files.push_back(std::move(file));
    std::ranges::stable_sort(files, std::greater(),
                             [](const auto& one) { return one.read_bytes + one.write_bytes; });
    files.resize(std::min(files.size(), most_files_kept));
    return files;
}

}  // namespace sextant::recording
