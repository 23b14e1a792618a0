#include "sextant/analysis/report/recording_tables.hpp"

#include "sextant/analysis/stacks/hot_spots.hpp"
#include "sextant/analysis/waits/groups.hpp"
#include "sextant/model/series_columns.hpp"

namespace sextant::analysis {
namespace {

table::Fields<profile::RecordedCommand> recorded_command_fields(const JobReport& report) {
    using table::Type, table::Unit;
    using Row = const profile::RecordedCommand&;
    const FineInstant origin = report.profile ? report.profile->timeline.origin : 0;
    return {
        {{"command", Type::text, Unit::none, "The program that sextant record started", "Command"},
         [](Row row) { return row.command; }},
        {{"exit_code", Type::integer, Unit::none, "Its exit status; of several ranks, the first that failed",
          "Exit"},
         [](Row row) { return row.exit_code; }},
        {{"signal", Type::integer, Unit::none, "The signal that ended it", "Signal"},
         [](Row row) { return row.signal; }},
        {{"from_s", Type::real, Unit::seconds, "When it began, since the job started", "From"},
         [origin](Row row) { return profile::seconds_between(origin, row.period.from); }},
        {{"to_s", Type::real, Unit::seconds, "When it ended, or was last seen", "To"},
         [origin](Row row) { return profile::seconds_between(origin, row.period.to); }},
    };
}

table::Fields<profile::RecordedRank> recorded_rank_fields() {
    using table::Type, table::Unit;
    using Row = const profile::RecordedRank&;
    return {
        {{"rank", Type::integer, Unit::none, "Its number among those launched together", "Rank"},
         [](Row row) { return row.rank; }},
        {{"step", Type::text, Unit::none, "The step that it ran in", "Step"},
         [](Row row) { return row.step.name(); }},
        {{"node", Type::text, Unit::none, "The node's name", "Node"}, [](Row row) { return row.node; }},
        {{"cpu_s", Type::real, Unit::seconds, "CPU time used", "CPU time"},
         [](Row row) { return row.cpu_s; }},
        {{"useful_cpu_s", Type::real, Unit::seconds, "CPU time outside MPI and the OpenMP runtime", "Useful"},
         [](Row row) { return row.useful_cpu_s; }},
        {{"mpi_share", Type::real, Unit::fraction, "The share of its CPU time in MPI", "In MPI"},
         [](Row row) { return row.mpi_share; }},
        {{"queued_s", Type::real, Unit::seconds, "Time that its threads waited for a CPU", "Queued"},
         [](Row row) { return row.queued_s; }},
    };
}

/// The columns PREFIXfunction, PREFIXfile and PREFIXline of a frame, which may be null.
void add_frame_fields(table::Fields<HotSpot>& fields, const std::string& prefix, const std::string& heading,
                      const std::string& meaning, const profile::Frame* (*frame_of)(const HotSpot&)) {
    using table::Cell, table::Type, table::Unit;
    const auto add = [&](table::Column column, Cell (*get)(const profile::Frame&)) {
        fields.push_back({std::move(column), [=](const HotSpot& row) {
                              const profile::Frame* frame = frame_of(row);
                              return frame != nullptr ? get(*frame) : Cell();
                          }});
    };
    add({prefix + "function", Type::text, Unit::none, meaning, heading},
        [](const profile::Frame& frame) { return Cell(frame.function); });
    add({prefix + "file", Type::text, Unit::none, "That function's source file", "File"},
        [](const profile::Frame& frame) { return table::unless_empty(frame.file); });
    add({prefix + "line", Type::integer, Unit::none, "That function's hottest line", "Line"},
        [](const profile::Frame& frame) { return frame.line > 0 ? Cell(frame.line) : Cell(); });
}

table::Fields<HotSpot> hot_spot_fields(bool by_place) {
    using table::Cell, table::Type, table::Unit;
    using Row = const HotSpot&;
    table::Fields<HotSpot> fields;
    add_frame_fields(fields, "", "Function",
                     by_place ? "Your innermost function, or else the one that ran"
                              : "The function that ran; in Python, the innermost Python function",
                     [](Row row) { return &row.frame; });
    const table::Fields<HotSpot> figures{
        {{"library", Type::text, Unit::none, "The called library with most of the time, else its own",
          "Library"},
         [](Row row) {
             if (row.called) return table::unless_empty(row.called->frame.library);
             return row.frame.kind == profile::FrameKind::python ? Cell()
                                                                 : table::unless_empty(row.frame.library);
         }},
        {{"cpu_s", Type::real, Unit::seconds, "Sampled CPU time", "CPU time"},
         [](Row row) { return row.value; }},
        {{"share", Type::real, Unit::fraction, "Its share of all sampled CPU time", "Share"},
         [](Row row) { return row.share; }},
        {{"samples", Type::integer, Unit::count, "The number of stack samples", "Samples"},
         [](Row row) { return std::llround(row.samples); }},
        {{"line_share", Type::real, Unit::fraction, "The share of its time on that line", "On the line"},
         [](Row row) { return row.frame.line > 0 ? Cell(row.line_share) : Cell(); }},
    };
    fields.insert(fields.end(), figures.begin(), figures.end());
    add_frame_fields(fields, by_place ? "called_" : "native_", "Calls",
                     "The heaviest function in the library under it",
                     [](Row row) { return row.called ? &row.called->frame : nullptr; });
    add_frame_fields(fields, "inlined_", "Inlined", "The inlined function that has much of its time",
                     [](Row row) { return row.inlined ? &row.inlined->frame : nullptr; });
    fields.push_back({{"package", Type::text, Unit::none,
                       "A Python function's installed package; python for the standard library", "Package"},
                      [](Row row) {
                          return row.frame.kind == profile::FrameKind::python
                                     ? table::unless_empty(row.frame.library)
                                     : Cell();
                      }});
    return fields;
}

table::Fields<WaitGroup> wait_fields() {
    using table::Cell, table::Type, table::Unit, table::unless_empty;
    using Row = const WaitGroup&;
    return {
        {{"program", Type::text, Unit::none, "The name of the waiting process", "Program"},
         [](Row row) { return unless_empty(row.first().site.program); }},
        {{"function", Type::text, Unit::none, "Your innermost function, or else a library's", "Function"},
         [](Row row) { return unless_empty(row.first().site.function); }},
        {{"file", Type::text, Unit::none, "That function's source file", "File"},
         [](Row row) { return unless_empty(row.first().site.file); }},
        {{"line", Type::integer, Unit::none, "The line on which it waits", "Line"},
         [](Row row) { return row.first().site.line > 0 ? Cell(row.first().site.line) : Cell(); }},
        {{"call", Type::text, Unit::none, "What it calls there", "Call"},
         [](Row row) { return unless_empty(row.first().site.call); }},
        {{"on", Type::text, Unit::none, "What it waits for, such as mutex, read, flock or mpi", "On"},
         [](Row row) { return row.first().on; }},
        {{"path", Type::text, Unit::none, "The file that it waits for", "Path"},
         [](Row row) { return unless_empty(row.first().path); }},
        {{"object", Type::text, Unit::none, "A global mutex's name", "Object"},
         [](Row row) { return unless_empty(row.first().variable); }},
        {{"holder", Type::text, Unit::none, "Who holds the lock or the pipe's other end, or is to be joined",
          "Holder"},
         [](Row row) { return unless_empty(row.holder); }},
        {{"ranks", Type::text, Unit::none, "The ranks that wait there, such as 0,2-63", "Ranks"},
         [](Row row) { return row.first().owner.rank ? Cell(row.ranks()) : Cell(); }},
        {{"threads", Type::integer, Unit::count, "How many threads wait there", "Threads"},
         [](Row row) { return row.members.size(); }},
        {{"wait_s", Type::real, Unit::seconds, "The longest that one of them waited", "Waited"},
         [](Row row) { return row.wait_s; }},
    };
}

table::Fields<profile::RecordedFile> file_fields() {
    using table::Type, table::Unit;
    using Row = const profile::RecordedFile&;
    return {
        {{"path", Type::text, Unit::none, "As the job's node names it", "Path"},
         [](Row row) { return row.path; }},
        {{"read_bytes", Type::integer, Unit::bytes, "Seen to be read; a lower bound", "Read"},
         [](Row row) { return row.read_bytes; }},
        {{"write_bytes", Type::integer, Unit::bytes, "Seen to be written; a lower bound", "Written"},
         [](Row row) { return row.write_bytes; }},
        {{"progress", Type::real, Unit::fraction, "How far it has been read, if it is read in order",
          "Progress"},
         [](Row row) { return row.progress; }},
        {{"left_s", Type::real, Unit::seconds, "Estimated time to read the rest", "Left"},
         [](Row row) { return row.left_s; }},
    };
}

template <typename Record>
TableRows table_rows(const table::Fields<Record>& fields, const std::vector<Record>& records) {
    return {schema_of(fields), batch_of(fields, records)};
}

const profile::Recording& recording_or_blank(const JobReport& report) {
    static const profile::Recording blank;
    return report.recording() != nullptr ? *report.recording() : blank;
}

}  // namespace

table::Fields<profile::RecordedProgram> program_fields(const JobReport& report) {
    using table::Cell, table::Type, table::Unit;
    using Row = const profile::RecordedProgram&;
    const FineInstant origin = report.profile ? report.profile->timeline.origin : 0;
    return {
        {{"command", Type::text, Unit::none,
          "The program's name; (brief) stands for processes too brief to be seen", "Program"},
         [](Row row) { return row.command; }},
        {{"count", Type::integer, Unit::count, "Processes seen", "Processes"},
         [](Row row) { return row.count; }},
        {{"cpu_s", Type::real, Unit::seconds, "CPU time used", "CPU time"},
         [](Row row) { return row.cpu_s; }},
        {{"mem_peak_bytes", Type::integer, Unit::bytes, "The most that its processes held together",
          "Peak mem"},
         [](Row row) { return row.mem_peak_bytes; }},
        {{"from_s", Type::real, Unit::seconds, "When it began, since the job started", "From"},
         [origin](Row row) {
             return row.periods.empty() ? Cell() : profile::seconds_between(origin, row.periods.front().from);
         }},
        {{"to_s", Type::real, Unit::seconds, "When it ended, or was last seen", "To"},
         [origin](Row row) {
             return row.periods.empty() ? Cell() : profile::seconds_between(origin, row.periods.back().to);
         }},
    };
}

TableRows command_rows(const JobReport& report, const ChosenStacks& /*stacks*/) {
    return table_rows(recorded_command_fields(report), recording_or_blank(report).commands);
}

TableRows process_rows(const JobReport& report, const ChosenStacks& /*stacks*/) {
    return table_rows(program_fields(report), recording_or_blank(report).programs);
}

TableRows rank_rows(const JobReport& report, const ChosenStacks& /*stacks*/) {
    return table_rows(recorded_rank_fields(), recording_or_blank(report).ranks);
}

TableRows function_rows(const JobReport& /*report*/, const ChosenStacks& stacks) {
    return table_rows(hot_spot_fields(false), hot_functions(*stacks.stacks, stacks.selection));
}

TableRows place_rows(const JobReport& /*report*/, const ChosenStacks& stacks) {
    return table_rows(hot_spot_fields(true), hot_places(*stacks.stacks, stacks.selection));
}

TableRows wait_rows(const JobReport& report, const ChosenStacks& /*stacks*/) {
    return table_rows(wait_fields(), group_waits(all_waits(report.recording())));
}

TableRows file_rows(const JobReport& report, const ChosenStacks& /*stacks*/) {
    return table_rows(file_fields(), recording_or_blank(report).files);
}

ChosenStacks choose_stacks(const JobReport& report, const StackChoice& choice) {
    static const Timeline blank;
    return choose_stacks(report.recording(), report.profile ? report.profile->timeline : blank, choice);
}

}  // namespace sextant::analysis
