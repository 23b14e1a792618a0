#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "sextant/import/records/format.hpp"
#include "sextant/model/scheduler.hpp"

// Text in which each run has a line, or a block of lines, of its own.
namespace sextant::accounting {

/// What the parser of a record has at hand.
struct RecordPlace {
    const Reading& reading;
    TextPool& pool;
};

/// A remark is a record that is no run but tells of one, as a deletion does. It has a state that none of
/// these schedulers' runs can have.
inline void mark_as_remark(Run& run) {
    run.state = State::revoked;
}
inline bool is_remark(const Run& run) {
    return run.state == State::revoked;
}

struct RecordSyntax {
    const Scheduler& scheduler;
    /// Is given the text from the start of a line on. Null if every line is a record. Otherwise, lines before
    /// the first are passed over.
    bool (*starts_record)(std::string_view text);
    /// Fills in the run, or returns false for a record of something else. Throws Error for damage, which is
    /// reported and skipped. Several threads call it at once.
    bool (*parse)(std::string_view record, const RecordPlace& place, Run& run);
    /// Is shown the runs in the order of the text, a batch at a time, and may change them. Remarks are then
    /// dropped.
    std::function<void(std::vector<Run>&)> settle;
};

void read_records(Reading& reading, const RecordSyntax& syntax);

/// Whether one of the first `most_lines` passes the test, which is given the text from its start on.
bool has_line(std::string_view head, bool (*test)(std::string_view text), std::size_t most_lines = 51);

/// Works out what follows from a run's start and end, and its number if it is an array's task.
void complete_run(Run& run);

/// Sets the nodes and their list. A host may be named more than once.
void set_hosts(Run& run, std::vector<std::string_view>& hosts, TextPool& pool);

/// Sets the exit code, or the signal, and the state that follows from them alone.
void set_exit(Run& run, std::int64_t exit_code, std::int64_t signal = 0);

}  // namespace sextant::accounting
