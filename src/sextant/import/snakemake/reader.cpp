#include "sextant/import/snakemake/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/named_cells.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/import/snakemake/rule_names.hpp"

namespace sextant::accounting {
namespace {

bool is_benchmark_header(const NamedCells& row) {
    return row.has("s") && (row.has("h:m:s") || row.has("max_rss"));
}

constexpr TableKind benchmark_table{"Snakemake benchmark", is_benchmark_header};

bool recognises_benchmark(std::string_view head, const ReadOptions& options) {
    return options.columns.empty() && starts_table(head, benchmark_table);
}

/// From "{'_cores': 4, 'mem_mb': 1000}".
Maybe<double> resource_of(std::string_view resources, std::string_view name, double unit) {
    const std::string key = fmt::format("'{}': ", name);
    const std::size_t found = resources.find(key);
    if (found == std::string_view::npos) return {};
    resources.remove_prefix(found + key.size());
    const Maybe<std::int32_t> count =
        narrow<std::int32_t>(parse_digits(resources.substr(0, resources.find_first_of(",}"))));
    return count.value_or(0) > 0 ? Maybe(*count * unit) : Maybe<double>();
}

Maybe<double> mebibytes(const NamedCells& row, std::string_view name) {
    const Maybe<double> count = row.amount(name, parse_real);
    return count ? Maybe(*count * mib) : count;
}

void fill_benchmark_cpu(Run& run, const NamedCells& row) {
    run.cpu_s = row.amount("cpu_time", parse_real);
    // CPU time is that of the last sample, which can be 30 s old.
    constexpr int long_enough_s = 300;
    run.cpu_is_partial = run.elapsed_s.value_or(0) < long_enough_s;
    // Older releases leave out the processes that had ended by then. Their mean load, in percent, has those
    // that two samples saw.
    constexpr double same_within = 1.1;
    const double by_load =
        row.amount("mean_load", parse_real).value_or(0) / 100 * row.amount("s", parse_real).value_or(0);
    if (by_load <= same_within * run.cpu_s.value_or(0) + 1) return;
    run.cpu_s = by_load;
    run.cpu_is_partial = true;
}

/// Slurm's executor prefers memory per CPU, where a job has both.
void fill_benchmark_request(Run& run, std::string_view resources) {
    run.limit_s = whole_seconds(resource_of(resources, "runtime", 60));
    run.mem_alloc_bytes = resource_of(resources, "mem_mb", mib);
    const Maybe<double> per_cpu = resource_of(resources, "mem_mb_per_cpu", mib);
    if (!per_cpu || run.cpus.value_or(0) == 0) return;
    run.mem_alloc_bytes = *per_cpu * resource_of(resources, "cpus_per_task", 1).value_or(*run.cpus);
    run.mem_per_cpu = true;
}

Run benchmark_run(const NamedCells& row, Text rule) {
    RunBuilder builder(false);
    Run& run = builder.run;
    run.engine = Engine::snakemake;
    run.state = State::completed;  // The file is written only for a job that succeeded.
    run.name = rule;
    run.nodes = run.tasks = 1;
    run.elapsed_s = whole_seconds(row.amount("s", parse_real));
    run.cpus = narrow<std::int32_t>(row.amount("threads", parse_real));
    fill_benchmark_cpu(run, row);
    if (const Maybe<double> peak = mebibytes(row, "max_rss"); peak.value_or(0) > 0) {
        run.mem_peak_bytes = peak;
        run.mem_source = MemorySource::workflow;
    }
    run.read_bytes = mebibytes(row, "io_in");
    run.written_bytes = mebibytes(row, "io_out");
    fill_benchmark_request(run, row["resources"]);
    Run job = builder.finish();
    job.raw_id = {};
    return job;
}

/// A benchmark has no id. This one is the same whenever the same row is read.
std::uint32_t id_from_text(std::string_view text) {
    std::uint32_t hash = 2166136261U;  // FNV-1a
    for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
    return 1 + (hash % 999'999'999U);
}

class BenchmarkReader final : public FormatReader {
public:
    void read(Reading& reading) override;
    void finish(Reading& reading) override;

private:
    SeenTasks seen_;
    // The files whose rule must be guessed, which takes all of them; and the runs of each.
    std::vector<BenchmarkFile> unnamed_files_;
    std::vector<std::vector<Run>> unnamed_runs_;
};

void BenchmarkReader::read(Reading& reading) {
    const std::string& path = reading.input.name();
    const std::string& pattern = reading.options.benchmark_path;
    const std::string_view given_rule = pattern.empty() ? "" : rule_by_pattern(path, pattern).value_or("");
    RunQueue queue(reading);
    std::vector<Run> unnamed;
    std::uint32_t id = 0;
    read_table(reading, benchmark_table, [&](const NamedCells& row) {
        const std::string_view rule = row["rule_name"].empty() ? given_rule : row["rule_name"];
        Run run = benchmark_run(row, reading.pool().keep(rule));
        std::string identity = fmt::format("{} {} {}", path, row.line, row.text);
        run.id.number = id = id == 0 ? id_from_text(identity) : id + 1;
        if (!seen_.is_new(std::move(identity), reading.source)) return;
        if (rule.empty()) return unnamed.push_back(std::move(run));
        queue.push(std::move(run));
    });
    queue.flush();
    if (unnamed.empty()) return;
    if (!pattern.empty()) {
        reading.context.diagnostics.once(Diagnostics::Level::warning, "snakemake: pattern",
                                         fmt::format("{}: does not end as --benchmark-path says", path));
    }
    unnamed_files_.push_back(
        {path, static_cast<double>(unnamed[0].elapsed_s.value_or(0)), unnamed[0].mem_peak_bytes.value_or(0)});
    unnamed_runs_.push_back(std::move(unnamed));
}

void BenchmarkReader::finish(Reading& reading) {
    if (unnamed_files_.empty()) return;
    guess_rules(unnamed_files_);
    reading.context.diagnostics.note(fmt::format(
        "rules are guessed from the paths of benchmark files: {} for {}; --benchmark-path corrects that",
        unnamed_files_[0].rule, unnamed_files_[0].path));
    RunQueue queue(reading);
    for (std::size_t index = 0; index < unnamed_files_.size(); ++index) {
        for (Run& run : unnamed_runs_[index]) {
            run.name = reading.pool().keep(unnamed_files_[index].rule);
            queue.push(std::move(run));
        }
    }
    queue.flush();
}

}  // namespace

const Format snakemake_format{
    "Snakemake benchmark", recognises_benchmark,
    []() -> std::unique_ptr<FormatReader> { return std::make_unique<BenchmarkReader>(); }};

}  // namespace sextant::accounting
