#include "sextant/import/nextflow/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <memory>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/import/records/named_cells.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

constexpr std::size_t max_trace_columns = 512;
constexpr std::size_t max_task_bytes = std::size_t{1} << 20U;

/// What stands between the first two names of the header.
std::string_view trace_separator(std::string_view header) {
    constexpr std::string_view name_bytes = "abcdefghijklmnopqrstuvwxyz_%\"";
    header.remove_prefix(std::min(header.find_first_not_of(name_bytes), header.size()));
    return header.substr(0, header.find_first_of(name_bytes));
}

bool recognises_trace(std::string_view head, const ReadOptions& options) {
    const std::string_view header = take_line(head);
    const std::string_view separator = trace_separator(header);
    if (separator.empty() || !options.columns.empty()) return false;
    const NamedCells row{split_cells(header, separator)};
    const auto has = [&](const char* name) { return row.has(name); };
    return row.names.size() <= max_trace_columns &&
           std::ranges::any_of(std::array{"name", "process", "task_id", "hash"}, has) &&
           std::ranges::any_of(std::array{"realtime", "peak_rss", "%cpu", "native_id", "status"}, has) &&
           (row.has("task_id") || row.has("realtime") || row.has("peak_rss") || row.has("%cpu") ||
            row.has("hash"));
}

/// Takes a number off the text. Old releases write the decimal mark of the locale.
std::optional<double> take_number(std::string_view& text) {
    std::string number(text.substr(0, text.find_first_not_of("0123456789.,")));
    text = trim(text.substr(number.size()));
    std::ranges::replace(number, ',', '.');
    return parse_real(number);
}

/// "1d 2h 3m 4.5s" or "350ms"; a bare number is milliseconds.
std::optional<double> parse_trace_seconds(std::string_view text) {
    if (const auto raw = parse_real(text)) return *raw / 1000;
    constexpr auto units = std::to_array<std::pair<std::string_view, double>>(
        {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}});
    double seconds = 0;
    while (!text.empty()) {
        const auto count = take_number(text);
        const auto unit =
            std::ranges::find_if(units, [&](const auto& each) { return text.starts_with(each.first); });
        if (!count || unit == units.end()) return std::nullopt;
        seconds += *count * unit->second;
        text = trim(text.substr(unit->first.size()));
    }
    return seconds;
}

/// "1.5 GB", in powers of 1024; a bare number is bytes.
std::optional<double> parse_trace_bytes(std::string_view text) {
    if (const auto raw = parse_real(text)) return raw;
    constexpr auto units = std::to_array<std::string_view>({"B", "KB", "MB", "GB", "TB", "PB"});
    const auto count = take_number(text);
    const auto unit = std::ranges::find(units, text);
    if (!count || unit == units.end()) return std::nullopt;
    return *count * std::pow(kib, static_cast<double>(unit - units.begin()));
}

std::optional<double> parse_trace_percent(std::string_view text) {
    const auto percent = take_number(text);
    return percent && (text.empty() || text == "%") ? std::optional(*percent / 100) : std::nullopt;
}

Maybe<Instant> trace_instant(const NamedCells& row, std::string_view name, const Zone& zone) {
    constexpr double last_millisecond = 2.5e14;
    const std::string_view cell = row[name];
    if (cell.empty() || cell == "0") return {};
    if (const auto raw = parse_real(cell); raw && *raw > 0 && *raw < last_millisecond)
        return static_cast<Instant>(*raw / 1000);
    const Maybe<Instant> instant = parse_stamp(cell.substr(0, cell.find('.'))).in(zone);
    if (!instant) throw Error(fmt::format("{} is not a time", name));
    return instant;
}

/// A task that outgrows its memory ends by signal 9. One that nears its time limit is sent SIGUSR2.
State trace_state(std::string_view status, Maybe<std::int16_t> exit_code) {
    constexpr int by_signal = 128;
    const int code = exit_code.value_or(0);
    if (status == "CACHED" || status == "COMPLETED") return code == 0 ? State::completed : State::failed;
    if (status == "ABORTED") return State::cancelled;
    if (status == "RUNNING") return State::running;
    if (status == "NEW" || status == "SUBMITTED") return State::pending;
    if (!status.empty() && status != "FAILED") throw Error("status is none of Nextflow's");
    if (code == by_signal + SIGKILL) return State::out_of_memory;
    if (code == by_signal + SIGUSR2) return State::timeout;
    if (status.empty() && code == 0) return exit_code ? State::completed : State::unknown;
    return State::failed;
}

void fill_trace_times(Run& run, const NamedCells& row, const Zone& zone) {
    const Maybe<double> realtime = row.amount("realtime", parse_trace_seconds);
    run.elapsed_s = whole_seconds(realtime);
    run.limit_s = whole_seconds(row.amount("time", parse_trace_seconds));
    if (run.limit_s.value_or(0) == 0) run.limit_s = {};
    run.submit = trace_instant(row, "submit", zone);
    run.start = trace_instant(row, "start", zone);
    run.end = trace_instant(row, "complete", zone);
    // It is negative where two hosts' clocks disagree.
    const Maybe<std::int32_t> since_submit = row["duration"].starts_with('-')
                                                 ? Maybe<std::int32_t>()
                                                 : whole_seconds(row.amount("duration", parse_trace_seconds));
    if (run.submit && since_submit) run.end.fill(*run.submit + *since_submit);
    if (run.end && run.elapsed_s) run.start.fill(std::max(*run.end - *run.elapsed_s, run.submit.value_or(0)));
    if (const Maybe<double> busy = row.amount("%cpu", parse_trace_percent); busy && realtime)
        run.cpu_s = *busy * *realtime;
}

Run trace_task(const NamedCells& row, std::uint32_t fallback_id, const Zone& zone, TextPool& pool) {
    RunBuilder builder(false);
    Run& run = builder.run;
    run.origin = Origin::nextflow;
    run.id.number = narrow<std::uint32_t>(row.amount("task_id", parse_real)).value_or(fallback_id);
    const std::string_view name = row["name"];
    run.name = pool.keep(row["process"].empty() ? name.substr(0, name.find(" (")) : row["process"]);
    run.partition = pool.keep(row["queue"]);
    run.node_list = pool.keep(row["hostname"]);
    run.exit_code = narrow<std::int16_t>(Maybe(parse_integer(row["exit"])));
    run.state = trace_state(row["status"], run.exit_code);
    fill_trace_times(run, row, zone);
    run.nodes = run.tasks = 1;
    run.cpus = narrow<std::int32_t>(row.amount("cpus", parse_real));
    if (const Maybe<double> memory = row.amount("memory", parse_trace_bytes); memory.value_or(0) > 0)
        run.mem_alloc_bytes = memory;
    if (const Maybe<double> peak = row.amount("peak_rss", parse_trace_bytes); peak.value_or(0) > 0) {
        run.mem_peak_bytes = peak;
        run.mem_source = MemorySource::workflow;
    }
    run.read_bytes = row.amount(row.has("rchar") ? "rchar" : "read_bytes", parse_trace_bytes);
    run.written_bytes = row.amount(row.has("wchar") ? "wchar" : "write_bytes", parse_trace_bytes);
    Run task = builder.finish();
    task.raw_id = {};  // No profile goes by a task's number.
    return task;
}

/// Nextflow quotes nothing. A script may hold the separator, and so may a tag, which the name repeats.
void rejoin_free_text(NamedCells& row, std::string_view separator) {
    const bool has_script = row.has("script") || row.has("env");
    const auto is_free = [&](const std::string& name) {
        return has_script ? name == (row.has("script") ? "script" : "env") : name == "tag" || name == "name";
    };
    const auto free_columns = static_cast<std::size_t>(std::ranges::count_if(row.names, is_free));
    if (row.cells.size() <= row.names.size() || free_columns == 0) return;
    const std::size_t surplus = (row.cells.size() - row.names.size()) / free_columns;
    for (std::size_t column = 0; column < row.names.size(); ++column) {
        if (!is_free(row.names[column])) continue;
        const auto first = row.cells.begin() + static_cast<std::ptrdiff_t>(column) + 1;
        const auto last = first + static_cast<std::ptrdiff_t>(surplus);
        for (auto piece = first; piece != last; ++piece) row.cells[column].append(separator).append(*piece);
        row.cells.erase(first, last);
    }
}

class TraceReader final : public FormatReader {
public:
    void read(Reading& reading) override;

private:
    SeenTasks seen_;  ///< A resumed workflow lists its cached tasks again, under new numbers.
};

void TraceReader::read(Reading& reading) {
    const std::string header(reading.input.read_line().value_or(""));
    const std::string_view separator = trace_separator(header);
    if (separator.empty()) throw Error(reading.input.name() + ": line 1: not the header of a Nextflow trace");
    NamedCells row{split_cells(header, separator)};
    RunQueue queue(reading);
    std::string record;
    std::uint64_t first_line = 0;
    const auto finish_record = [&] {
        if (trim(record).empty() || record == header) return;
        try {
            row.cells = split_cells(record, separator);
            rejoin_free_text(row, separator);
            if (row.cells.size() != row.names.size())
                throw Error(fmt::format("has {} for {}", count_of(row.cells.size(), "cell"),
                                        count_of(row.names.size(), "column")));
            const std::uint32_t row_number = narrow<std::uint32_t>(Maybe(first_line - 1)).value_or(0);
            Run task = trace_task(row, row_number, reading.context.zone, reading.pool());
            std::string identity =
                row["hash"].empty()
                    ? record
                    : fmt::format("{} {} {}", row["hash"], task.name.view(), task.submit.value_or(0));
            if (seen_.is_new(std::move(identity), reading.source)) queue.push(std::move(task));
        } catch (const Error& error) {
            reading.bad_line(first_line, fmt::format("{}; skipped", error.what()));
        }
    };
    // A script or an environment goes on over several lines, up to the next task's number.
    const bool has_long_cells = row.names.front() == "task_id" && (row.has("script") || row.has("env"));
    while (const auto line = reading.input.read_line()) {
        const std::size_t first_end = line->find(separator);
        const bool starts_task =
            first_end != std::string_view::npos && parse_digits(line->substr(0, first_end));
        if (has_long_cells && !starts_task && !record.empty() && record.size() < max_task_bytes) {
            record.append("\n").append(*line);
            continue;
        }
        finish_record();
        record = *line;
        first_line = reading.input.line_number();
    }
    finish_record();
    queue.flush();
}

}  // namespace

const Format nextflow_format{"Nextflow trace", recognises_trace, []() -> std::unique_ptr<FormatReader> {
                                 return std::make_unique<TraceReader>();
                             }};

}  // namespace sextant::accounting
