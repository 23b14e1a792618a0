#include "recorder/probes/files/file_log.hpp"

#include <ctime>

#include "recorder/open_files.hpp"

namespace sextant::recorder {
namespace {

constexpr Count least_moved_bytes = Count{64} << 10;
constexpr Count least_named_bytes = Count{1} << 20;
constexpr Count least_file_pause_ms = 250;
constexpr std::size_t most_descriptors = 256;
constexpr std::size_t most_files = 1024;
constexpr Count most_named_files = 256;
constexpr std::size_t most_files_logged_at_once = 8;

}  // namespace

// A position also moves by a seek, or through another process that shares the descriptor. So a file gets only
// what the process itself has moved.
void FileLog::credit(Cursor& cursor, Count moved, Usage& unexplained, Count elapsed_ms) {
    if (files_.size() >= most_files)
        std::erase_if(files_, [](const auto& entry) { return entry.second.index == 0; });
    // The counters were read a moment before the position.
    const auto covers = [&](Count bytes) { return moved <= bytes + (bytes / 8); };
    const bool may_read = cursor.access != Access::writes && covers(unexplained.read_bytes);
    const bool may_write = cursor.access != Access::reads && covers(unexplained.write_bytes);
    if (may_read && (!may_write || unexplained.read_bytes < unexplained.write_bytes)) {
        File& file = files_[cursor.path];
        file.read_bytes += moved;
        file.is_in_order &= !cursor.has_jumped;
        unexplained.read_bytes = excess(unexplained.read_bytes, moved);
        cursor.read_per_ms = static_cast<double>(moved) / static_cast<double>(elapsed_ms);
    } else if (may_write) {
        files_[cursor.path].write_bytes += moved;
        unexplained.write_bytes = excess(unexplained.write_bytes, moved);
    } else {
        cursor.has_jumped = true;
    }
}

// It was read to its end, if its pace was enough for that and so much has been read since.
void FileLog::close(const Cursor& cursor, Count now_ms) {
    const auto found = files_.find(cursor.path);
    if (found == files_.end() || cursor.has_jumped) return;
    File& file = found->second;
    const Count rest = excess(file.size, cursor.position);
    const double within_reach = 2 * cursor.read_per_ms * static_cast<double>(now_ms - cursor.seen_ms);
    if (static_cast<double>(rest) > within_reach ||
        rest > tree_.whole().usage.read_bytes - cursor.tree_read_bytes)
        return;
    file.read_bytes += rest;
    file.position = file.size;
}

void FileLog::poll_process(Process& process, Count now_ms) {
    Usage unexplained{.read_bytes = process.own_read_bytes -
                                    std::exchange(process.files_read_bytes, process.own_read_bytes),
                      .write_bytes = process.own_write_bytes -
                                     std::exchange(process.files_write_bytes, process.own_write_bytes)};
    const bool is_first = process.files_ms == 0;
    const Count elapsed_ms = std::max<Count>(now_ms - std::exchange(process.files_ms, now_ms), 1);
    const pid_t pid = process.live_thread;
    Cursors before = std::exchange(cursors_[process.pid], {});
    std::vector<std::string> numbers = folder_entries(proc_path(pid, "fd"));
    numbers.resize(std::min(numbers.size(), most_descriptors));
    for (const std::string& name : numbers) {
        const Count number = leading_number(name).value_or(0);
        const std::string path(without_deleted_mark(read_link(descriptor_path(pid, number))));
        const std::string facts = is_data_path(path) ? read_text(proc_path(pid, "fdinfo/" + name)) : "";
        const MaybeCount position = labelled_number(facts, "pos:");
        if (!position) continue;
        // The flags are in octal, whose last digit holds the access mode.
        const auto access = static_cast<Access>(labelled_number(facts, "flags:").value_or(0) % 10 & 3);
        Cursor cursor{path, access, is_first && process.was_running ? *position : 0};
        if (const auto known = before.find(number); known != before.end() && known->second.path == path) {
            cursor = std::move(known->second);
            before.erase(known);
        }
        cursor.read_per_ms = 0;
        cursor.has_jumped |= *position < cursor.position;
        if (*position > cursor.position) credit(cursor, *position - cursor.position, unexplained, elapsed_ms);
        cursor.position = *position;
        cursor.seen_ms = now_ms;
        cursor.tree_read_bytes = tree_.whole().usage.read_bytes;
        if (cursor.read_per_ms > 0) {
            File& file = files_[path];
            if (file.size < *position) file.size = describe_open_file(pid, number).size;
            file.position = position;
        }
        cursors_[process.pid][number] = std::move(cursor);
    }
    for (const auto& [number, cursor] : before) close(cursor, now_ms);
}

void FileLog::poll(const Moment& moment) {
    for (const Process& process : tree_.ended()) {
        const auto ended = cursors_.extract(process.pid);
        if (!ended) continue;
        for (const auto& [number, cursor] : ended.mapped()) close(cursor, moment.now_ms);
    }
    std::vector<Process*> due;
    for (Process& process : tree_.processes()) {
        const Count moved = process.own_read_bytes + process.own_write_bytes - process.files_read_bytes -
                            process.files_write_bytes;
        if (moved >= least_moved_bytes && moment.now_ms >= process.files_ms + least_file_pause_ms)
            due.push_back(&process);
    }
    std::ranges::sort(due, {}, &Process::files_ms);
    for (Process* process : due) {
        if (cpu_ns_.left(moment.now_ms) <= 0) break;
        const Count started_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        poll_process(*process, moment.now_ms);
        cpu_ns_.spend(clock_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns);
    }
}

void FileLog::sample(const Moment& moment) {
    if (moment.now_ms < next_log_ms_ && !moment.is_last && !moment.signal) return;
    next_log_ms_ = moment.now_ms + (moment.now_ms / 16);
    for (const auto& [pid, cursors] : cursors_) {
        for (const auto& [number, cursor] : cursors) {
            const auto file = cursor.read_per_ms > 0 ? files_.find(cursor.path) : files_.end();
            if (file != files_.end())
                file->second.position = std::min(file->second.position, {cursor.position});
        }
    }
    const auto news_of = [](const auto* entry) {
        return entry->second.read_bytes + entry->second.write_bytes - entry->second.logged_bytes;
    };
    std::vector<std::pair<const std::string, File>*> changed;
    for (auto& entry : files_) {
        const bool is_named = entry.second.index != 0;
        if (is_named ? news_of(&entry) > 0
                     : news_of(&entry) >= least_named_bytes && named_ < most_named_files)
            changed.push_back(&entry);
    }
    std::ranges::sort(changed, std::greater(), news_of);
    if (!moment.is_last) changed.resize(std::min(changed.size(), most_files_logged_at_once));
    for (auto* entry : changed) {
        auto& [path, file] = *entry;
        using Key = journal::File;
        journal::Fields<Key> fields;
        if (file.index == 0) {
            file.index = ++named_;
            fields.text(Key::path, path);
        }
        file.logged_bytes = file.read_bytes + file.write_bytes;
        if (file.is_in_order && file.position)
            fields.number(Key::position, file.position).number(Key::size, file.size);
        journal_.add(journal::Type::file, fields.number(Key::time_ms, moment.now_ms)
                                              .number(Key::index, file.index)
                                              .number(Key::read_bytes, file.read_bytes)
                                              .number(Key::write_bytes, file.write_bytes));
    }
}

}  // namespace sextant::recorder
