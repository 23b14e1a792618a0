#include "sextant/import/nextflow/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <csignal>
#include <memory>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/nextflow/kills.hpp"
#include "sextant/import/records/named_cells.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

bool is_trace_header(const NamedCells& row) {
    const auto has = [&](const char* name) { return row.has(name); };
    return std::ranges::any_of(std::array{"name", "process", "task_id", "hash"}, has) &&
           std::ranges::any_of(std::array{"realtime", "peak_rss", "%cpu", "native_id", "status"}, has) &&
           std::ranges::any_of(std::array{"task_id", "realtime", "peak_rss", "%cpu", "hash"}, has) &&
           !row.has("pid");
}

/// Takes a number off the text.
std::optional<double> take_number(std::string_view& text) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text = trim({end, text.data() + text.size()});
    return error == std::errc() && std::isfinite(number) && number >= 0 ? std::optional(number)
                                                                        : std::nullopt;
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
    const auto unit =
        std::ranges::find_if(units, [&](std::string_view each) { return equal_ignoring_case(each, text); });
    if (!count || unit == units.end()) return std::nullopt;
    return *count * std::pow(kib, static_cast<double>(unit - units.begin()));
}

std::optional<double> parse_trace_percent(std::string_view text) {
    const auto percent = take_number(text);
    return percent && (text.empty() || text == "%") ? std::optional(*percent / 100) : std::nullopt;
}

Maybe<Instant> trace_instant(const NamedCells& row, std::string_view name, const Zone& zone) {
    constexpr double last_millisecond = 2.5e14;
    const std::string number = row.numeric(name);
    if (number.empty() || parse_real(number) == 0.0) return {};
    if (const auto raw = parse_real(number); raw && *raw > 0 && *raw < last_millisecond)
        return static_cast<Instant>(*raw / 1000);
    std::string stamp(row[name]);
    if (const std::size_t point = stamp.find_first_of(".,", stamp.find(':')); point != std::string::npos)
        stamp.erase(point, stamp.find_first_not_of("0123456789", point + 1) - point);
    const Maybe<Instant> instant = parse_stamp(stamp, row.date_order).in(zone);
    if (!instant)
        throw Error(fmt::format("{} '{}' is not a time, or its day and month can be swapped", name,
                                shorten(printable(row[name]), 40)));
    return instant;
}

/// A task that nears its time limit is sent SIGUSR2.
State trace_state(std::string_view written, Maybe<std::int16_t> exit_code) {
    constexpr int by_signal = 128;
    const int code = exit_code.value_or(0);
    const std::string status = to_lower(written);
    if (status == "cached" || status == "completed") return code == 0 ? State::completed : State::failed;
    if (status == "aborted") return State::cancelled;
    if (status == "running") return State::running;
    if (status == "new" || status == "submitted") return State::pending;
    if (!status.empty() && status != "failed")
        throw Error(fmt::format("status '{}' is none of Nextflow's", shorten(printable(written), 40)));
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
    run.engine = Engine::nextflow;
    run.id.number = narrow<std::uint32_t>(row.amount("task_id", parse_real)).value_or(fallback_id);
    const std::string_view name = row["name"];
    run.name = pool.keep(row["process"].empty() ? name.substr(0, name.find(" (")) : row["process"]);
    run.partition = pool.keep(row["queue"]);
    run.node_list = pool.keep(row["hostname"]);
    run.exit_code = narrow<std::int16_t>(Maybe(parse_real(row["exit"])));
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
void rejoin_free_text(NamedCells& row) {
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
        for (auto piece = first; piece != last; ++piece)
            row.cells[column].append(row.separator).append(*piece);
        row.cells.erase(first, last);
    }
}

/// A script or an environment goes on over several lines, up to the next task's number.
bool continues_task(const NamedCells& row, std::string_view line) {
    if (row.names.front() != "task_id" || !(row.has("script") || row.has("env"))) return false;
    const std::size_t first_end = line.find(row.separator);
    std::string first(line.substr(0, first_end));
    std::erase(first, '"');
    if (first.ends_with(' ')) first.pop_back();
    return first_end == std::string_view::npos || !parse_real(first);
}

constexpr TableKind trace_table{"Nextflow trace", is_trace_header, continues_task, rejoin_free_text};

bool recognises_trace(std::string_view head, const ReadOptions& options) {
    return options.columns.empty() && starts_table(head, trace_table);
}

/// What is the same for each attempt at a task.
std::string work_of(const NamedCells& row) {
    if (!row["name"].empty()) return std::string(row["name"]);
    return row["tag"].empty() ? "" : fmt::format("{} ({})", row["process"], row["tag"]);
}

class TraceReader final : public FormatReader {
public:
    void read(Reading& reading) override;

private:
    SeenTasks seen_;  ///< A resumed workflow lists its cached tasks again, under new numbers.
};

void TraceReader::read(Reading& reading) {
    RunQueue queue(reading);
    KilledTasks killed;
    read_table(reading, trace_table, [&](const NamedCells& row) {
        const std::uint32_t row_number = narrow<std::uint32_t>(Maybe(row.line - 1)).value_or(0);
        Run task = trace_task(row, row_number, reading.context.zone, reading.pool());
        std::string identity = row["hash"].empty() ? row.text
                                                   : fmt::format("{} {} {}", row["hash"], task.name.view(),
                                                                 task.submit.value_or(0));
        if (seen_.is_new(std::move(identity), reading.source))
            killed.add(std::move(task), work_of(row), queue);
    });
    if (const std::size_t guesses = killed.finish(queue); guesses > 0) {
        reading.context.diagnostics.note(fmt::format(
            "{}: OUT_OF_MEMORY is a guess for {} that signal 9 ended with no peak of memory recorded",
            reading.input.name(), count_of(guesses, "task")));
    }
    queue.flush();
}

}  // namespace

const Format nextflow_format{"Nextflow trace", recognises_trace, []() -> std::unique_ptr<FormatReader> {
                                 return std::make_unique<TraceReader>();
                             }};

}  // namespace sextant::accounting
