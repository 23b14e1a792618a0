#include "sextant/scheduler/slurm/sacct/json.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/jobstats.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/import/records/tres.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/scheduler/slurm/sacct/json_items.hpp"

namespace sextant::accounting {
namespace {

/// A value that may be absent, read the same way whichever release wrote it.
class Json {
public:
    Json() = default;
    explicit Json(simdjson::dom::element element) : element_(element), present_(true) {}

    Json operator[](std::string_view key) const {
        simdjson::dom::element child;
        return present_ && element_[key].get(child) == simdjson::SUCCESS ? Json(child) : Json();
    }
    explicit operator bool() const { return present_; }

    /// Plain, or wrapped in {set, infinite, number}. Negative numbers are Slurm's marks for none.
    [[nodiscard]] Maybe<double> number() const {
        const bool wrapped = present_ && element_.is_object();
        if (wrapped && (!(*this)["set"].is_true() || (*this)["infinite"].is_true())) return {};
        const Json plain = wrapped ? (*this)["number"] : *this;
        double value = 0;
        return plain && plain.element_.get(value) == simdjson::SUCCESS && value >= 0 && value < 9e18
                   ? Maybe(value)
                   : Maybe<double>();
    }
    template <typename Number>
    [[nodiscard]] Maybe<Number> as() const {
        return narrow<Number>(number());
    }
    [[nodiscard]] Maybe<Instant> instant() const {
        constexpr double unset_32_bits = 4294967294.0;
        const double seconds = number().value_or(0);
        return seconds > 0 && seconds < unset_32_bits ? as<Instant>() : Maybe<Instant>();
    }
    [[nodiscard]] Maybe<double> seconds() const {
        const Maybe<double> whole = (*this)["seconds"].number();
        return whole ? Maybe(*whole + (*this)["microseconds"].number().value_or(0) / 1e6) : whole;
    }
    [[nodiscard]] std::string_view text() const {
        std::string_view value;
        return present_ && element_.get(value) == simdjson::SUCCESS ? value : "";
    }
    /// An array's items; a lone value counts as one.
    [[nodiscard]] std::vector<Json> items() const {
        std::vector<Json> all;
        if (simdjson::dom::array array; present_ && element_.get(array) == simdjson::SUCCESS) {
            for (const simdjson::dom::element item : array) all.emplace_back(item);
        } else if (present_ && !element_.is_null()) {
            all.push_back(*this);
        }
        return all;
    }

private:
    [[nodiscard]] bool is_true() const {
        bool value = false;
        return present_ && element_.get(value) == simdjson::SUCCESS && value;
    }

    simdjson::dom::element element_;
    bool present_ = false;
};

std::string tres_name(Json entry) {
    const std::string_view name = entry["name"].text();
    return name.empty() ? std::string(entry["type"].text())
                        : fmt::format("{}/{}", entry["type"].text(), name);
}

enum class TresKind { granted, used };

// Granted memory is in MiB; used memory is in bytes, and used CPU in milliseconds.
Maybe<double> tres_amount(Json entry, std::string_view name, TresKind kind) {
    const Maybe<double> count = entry["count"].number();
    if (count && kind == TresKind::granted && name == "mem") return *count * mib;
    if (count && kind == TresKind::used && name == "cpu") return *count / 1000;
    return count;
}

Tres tres_of(Json list, TresKind kind) {
    Tres tres;
    for (const Json entry : list.items()) {
        const std::string name = tres_name(entry);
        if (const Maybe<double> amount = tres_amount(entry, name, kind)) tres.set(name, *amount);
        tres.listed = true;
    }
    return tres;
}

Extreme extreme_of(Json usage, const char* which, std::string_view name, TextPool& pool) {
    Extreme extreme;
    for (const Json entry : usage[which].items()) {
        if (tres_name(entry) != name) continue;
        extreme = {tres_amount(entry, name, TresKind::used), pool.keep(entry["node"].text()),
                   entry["task"].as<std::int32_t>()};
    }
    return extreme;
}

Maybe<double> mean_of(Json usage, std::string_view name) {
    for (const Json entry : usage["average"].items()) {
        if (tres_name(entry) == name) return tres_amount(entry, name, TresKind::used);
    }
    return {};
}

// Later releases list the base state and then its flags.
State state_of(Json state) {
    State result = State::unknown;
    for (const Json word : state.items()) {
        const State named = parse_state(word.text()).value_or(State::unknown);
        if (result == State::unknown || named == State::requeued || named == State::resizing) result = named;
    }
    return result;
}

void fill_json_record(Record& record, Json source) {
    const Json time = source["time"];
    record.start = time["start"].instant();
    record.end = time["end"].instant();
    record.elapsed_s = time["elapsed"].as<std::int32_t>();
    record.suspended_s = time["suspended"].as<std::int32_t>();
    record.cpu_s = time["total"].seconds();
    record.user_cpu_s = time["user"].seconds();
    record.system_cpu_s = time["system"].seconds();

    const Json exit = source["exit_code"];
    record.exit_code = exit["return_code"].as<std::int16_t>();
    record.signal = exit["signal"]["id"].as<std::uint8_t>();
    record.signal.fill(exit["signal"]["signal_id"].as<std::uint8_t>());
    if (record.signal) record.exit_code.fill(std::int16_t{0});
    if (record.exit_code) record.signal.fill(std::uint8_t{0});
}

// 0, "batch", "2010.0" or {"step_id": "batch"}
StepId step_id_of(Json id) {
    if (id["step_id"]) id = id["step_id"];
    if (const auto number = id.as<std::uint32_t>()) return {StepId::Kind::numbered, *number};
    return parse_step_id(id.text().substr(id.text().find('.') + 1)).value_or(StepId{});
}

StepReading step_of(Json source, TextPool& pool) {
    StepReading step;
    fill_json_record(step, source);
    step.id = step_id_of(source["step"]["id"]);
    step.name = pool.keep(source["step"]["name"].text());
    step.state = state_of(source["state"]);
    step.node_list = pool.keep(source["nodes"]["range"].text());
    step.nodes = source["nodes"]["count"].as<std::int32_t>();
    step.tasks = source["tasks"]["count"].as<std::int32_t>();
    step.energy_j = source["statistics"]["energy"]["consumed"].number();
    take_size(step, tres_of(source["tres"]["allocated"], TresKind::granted));

    const Json in = source["tres"]["requested"];  // Despite its name, this is what was used.
    const Json out = source["tres"]["consumed"];
    take_usage(step, tres_of(in["total"], TresKind::used), tres_of(out["total"], TresKind::used));
    step.max_rss = extreme_of(in, "max", "mem", pool);
    step.max_vm = extreme_of(in, "max", "vmem", pool);
    step.min_cpu = extreme_of(in, "min", "cpu", pool);
    step.max_read = extreme_of(in, "max", "fs/disk", pool);
    step.max_written = extreme_of(out, "max", "fs/disk", pool);
    step.means[StepReading::read] = mean_of(in, "fs/disk");
    step.means[StepReading::written] = mean_of(out, "fs/disk");
    step.period = {step.start, step.end, step.elapsed_s};
    return step;
}

// Some releases print the waiting tasks as a hexadecimal mask.
std::string tasks_of(std::string_view text) {
    if (!text.starts_with("0x")) return std::string(text);
    std::vector<std::uint32_t> tasks;
    for (std::uint32_t task = 0; task / 4 + 2 < text.size() && task < max_array_tasks; ++task) {
        const char character = text[text.size() - 1 - task / 4];
        const auto digit = static_cast<unsigned>(character <= '9' ? character - '0' : (character & 7) + 9);
        if ((digit >> (task % 4) & 1U) != 0) tasks.push_back(task);
    }
    return compress_tasks(tasks);
}

void fill_json_id(Run& run, Json job, TextPool& pool) {
    run.id = {*run.raw_id};
    const std::uint32_t array = job["array"]["job_id"].as<std::uint32_t>().value_or(0);
    const std::uint32_t task = job["array"]["task_id"].as<std::uint32_t>().value_or(max_array_tasks);
    const std::uint32_t het = job["het"]["job_id"].as<std::uint32_t>().value_or(0);
    std::string waiting = tasks_of(job["array"]["task"].text());
    if (array > 0 && task < max_array_tasks) {
        run.id = {array, task, JobId::Kind::array_task};
    } else if (array > 0 && !waiting.empty()) {
        const auto at_once = job["array"]["limits"]["max"]["running"]["tasks"].as<std::int32_t>().value_or(0);
        if (at_once > 0 && waiting.find('%') == std::string::npos) waiting += fmt::format("%{}", at_once);
        run.id = {array, count_tasks(waiting).value_or(0), JobId::Kind::array_range};
        run.details().array_tasks = pool.keep(waiting);
    } else if (het > 0) {
        run.id = {het, job["het"]["job_offset"].as<std::uint32_t>().value_or(0), JobId::Kind::het_part};
    }
}

void fill_json_run(Run& run, Json job, TextPool& pool) {
    fill_json_record(run, job);
    fill_json_id(run, job, pool);
    run.state = state_of(job["state"]["current"]);
    // 22.05 gives every job the exit code 0.
    if (run.state == State::failed && run.exit_code.value_or(1) == 0 && run.signal.value_or(0) == 0)
        run.exit_code = {};
    run.name = pool.keep(job["name"].text());
    run.user = pool.keep(job["user"].text().empty() ? job["association"]["user"].text() : job["user"].text());
    run.group = pool.keep(job["group"].text());
    run.account = pool.keep(job["account"].text());
    run.partition = pool.keep(job["partition"].text());
    run.qos = pool.keep(job["qos"].text());
    run.cluster = pool.keep(job["cluster"].text());
    const bool no_nodes = job["nodes"].text() == "None assigned";
    if (!no_nodes) run.node_list = pool.keep(job["nodes"].text());

    run.submit = job["time"]["submission"].instant();
    const Maybe<Instant> eligible = job["time"]["eligible"].instant();
    if (run.submit && eligible) run.held_s = narrow<std::int32_t>(Maybe(*eligible - *run.submit));
    const double limit_minutes = job["time"]["limit"].number().value_or(0);
    if (limit_minutes > 0) run.limit_s = narrow<std::int32_t>(Maybe(limit_minutes * 60));
    run.lacks_earlier_runs = job["restart_cnt"].number().value_or(0) > 0;  // Until assembly finds them.
    run.exclusive = parse_exclusive(job["exclusive"].text());
    run.mem_per_cpu = job["required"]["memory_per_cpu"].number().value_or(0) > 0;

    const Tres allocated = tres_of(job["tres"]["allocated"], TresKind::granted);
    take_resources(run, allocated, tres_of(job["tres"]["requested"], TresKind::granted), pool);
    run.energy_j = allocated.energy;
    forget_start_without_nodes(run, no_nodes);
}

// Returns what was wrong, if anything.
std::string read_json_job(Json job, Reading& reading, RunQueue& queue) {
    RunBuilder builder(reading.options.keep_steps);
    builder.run.raw_id = job["job_id"].as<std::uint32_t>();
    if (job["job_state"] && !job["time"])
        return "the record is from squeue or scontrol, not from accounting; skipped";
    if (!job["job_id"].text().empty())
        return "the record's numbers are quoted as text, unlike Slurm's; skipped";
    if (!builder.run.raw_id || !job["time"]) return "the record has no job_id or no time; skipped";
    fill_json_run(builder.run, job, reading.pool());
    if (const std::string_view comment = job["comment"]["job"].text();
        reading.options.keep_steps && !comment.empty())
        builder.run.details().comment = reading.pool().keep(comment);
    if (reading.options.keep_submission) {
        const auto text = [&](Json value) { return reading.pool().keep(value.text()); };
        builder.run.details().submission = {text(job["working_directory"]), text(job["submit_line"]),
                                            text(job["stdout"]), text(job["stderr"]),
                                            text(job["state"]["reason"])};
    }
    for (const Json step : job["steps"].items()) builder.add_step(step_of(step, reading.pool()));
    const std::string_view fault = read_jobstats(job["comment"]["administrator"].text(), builder.run);
    queue.push(builder.finish());
    return std::string(fault);
}

// sacct's messages, or the command that was typed, may have been saved above it.
std::optional<std::size_t> start_of_json(std::string_view head) {
    std::string_view rest = head;
    for (std::size_t line = 0; line <= max_title_lines; ++line) {
        const std::size_t start = rest.find_first_not_of(" \t\r\n");
        if (start == std::string_view::npos) break;
        rest.remove_prefix(start);
        if (rest.starts_with('{')) return head.size() - rest.size();
        if (const std::string_view title = take_line(rest);
            !title.starts_with("sacct: ") && !is_prompt(title))
            break;
    }
    return std::nullopt;
}

// Returns the number of lines passed.
std::uint64_t skip_to_json(Reading& reading) {
    const std::string_view head = reading.input.peek(std::size_t{1} << 16U);
    std::string_view above = head.substr(0, start_of_json(head).value_or(0));
    reading.input.skip(above.size());
    const auto lines = static_cast<std::uint64_t>(std::ranges::count(above, '\n'));
    while (!above.empty()) {
        if (const std::string_view line = take_line(above); line.starts_with("sacct: "))
            reading.context.diagnostics.warning(
                fmt::format("{}: {}", reading.input.name(), shorten(printable(line), 200)));
    }
    return lines;
}

void read_sacct_json(Reading& reading) {
    const std::uint64_t lines_above = skip_to_json(reading);
    simdjson::dom::parser parser;
    RunQueue queue(reading);
    const std::uint64_t broken_line =
        visit_json_items(reading.input, [&](std::string_view key, std::string& text, std::uint64_t line) {
            if (key != "jobs" && key != "errors") return;
            // Slurm passes on the bytes of a name whatever their encoding.
            if (!simdjson::validate_utf8(text)) text = valid_utf8(text);
            simdjson::dom::element element;
            std::string cause;
            if (const auto status = parser.parse(text).get(element); status == simdjson::DEPTH_ERROR) {
                cause = fmt::format("the record is nested past the limit of {} levels; skipped",
                                    format_count(parser.max_depth()));
            } else if (status != simdjson::SUCCESS) {
                cause = fmt::format("the record is not valid JSON ({}); skipped",
                                    simdjson::error_message(status));
            } else if (const Json item(element); key == "errors") {
                cause = fmt::format("Slurm reported an error: {} {}", item["error"].text(),
                                    item["description"].text());
            } else {
                cause = read_json_job(item, reading, queue);
            }
            if (!cause.empty()) reading.bad_line(lines_above + line, cause);
        });
    queue.flush();
    if (broken_line > 0)
        reading.bad_line(lines_above + broken_line, "the JSON breaks off here; the jobs before were read");
}

bool recognises_sacct_json(std::string_view head, const ReadOptions& /*options*/) {
    const auto start = start_of_json(head);
    constexpr std::string_view key = "\"jobs\"";
    for (std::size_t at = head.find(key, start.value_or(head.size())); at != std::string_view::npos;
         at = head.find(key, at + 1)) {
        const std::size_t value = head.find_first_not_of(": \t\r\n", at + key.size());
        if (value == std::string_view::npos || head[value] == '[') return true;
    }
    return false;
}

}  // namespace

const Format sacct_json_format{"sacct JSON", recognises_sacct_json, each_input_with<read_sacct_json>};

}  // namespace sextant::accounting
