#include "sextant/import/snakemake/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/named_cells.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

bool recognises_benchmark(std::string_view head, const ReadOptions& /*options*/) {
    return head.starts_with("s\th:m:s");
}

bool names_benchmarks(std::string_view word) {
    return to_lower(word).starts_with("bench");
}

/// The usual layouts: benchmarks/RULE/SAMPLE.tsv, RULE.SAMPLE.tsv, RULE.tsv and SAMPLE.RULE.benchmark.txt.
std::string_view rule_in_path(std::string_view path) {
    const auto folders = split(path, "/");
    const auto parts = split(folders.back(), ".");
    for (std::size_t i = folders.size() - 1; i-- > 0;) {
        constexpr std::size_t max_depth = 3;
        if (!names_benchmarks(folders[i]) || i + max_depth + 1 < folders.size()) continue;
        if (i + 2 < folders.size()) return folders[i + 1];
        break;
    }
    const auto marker = std::find_if(parts.begin() + 1, parts.end(), names_benchmarks);
    return marker == parts.end() ? parts.front() : *(marker - 1);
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

Run benchmark_run(const NamedCells& row, Text rule) {
    RunBuilder builder(false);
    Run& run = builder.run;
    run.origin = Origin::snakemake;
    run.state = State::completed;  // The file is written only for a job that succeeded.
    run.name = rule;
    run.nodes = run.tasks = 1;
    run.elapsed_s = whole_seconds(row.amount("s", parse_real));
    run.cpus = narrow<std::int32_t>(row.amount("threads", parse_real));
    run.cpu_s = row.amount("cpu_time", parse_real);
    // CPU time is that of the last sample, which can be 30 s old.
    constexpr int long_enough_s = 300;
    run.cpu_is_partial = run.elapsed_s.value_or(0) < long_enough_s;
    if (const Maybe<double> peak = mebibytes(row, "max_rss"); peak.value_or(0) > 0) {
        run.mem_peak_bytes = peak;
        run.mem_source = MemorySource::workflow;
    }
    run.read_bytes = mebibytes(row, "io_in");
    run.written_bytes = mebibytes(row, "io_out");
    run.mem_alloc_bytes = resource_of(row["resources"], "mem_mb", mib);
    run.limit_s = whole_seconds(resource_of(row["resources"], "runtime", 60));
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

private:
    SeenTasks seen_;
};

void BenchmarkReader::read(Reading& reading) {
    const std::string header(reading.input.read_line().value_or(""));
    NamedCells row{split_cells(header, "\t")};
    const std::string& path = reading.input.name();
    if (!row.has("rule_name")) {
        reading.context.diagnostics.once(
            Diagnostics::Level::note, "snakemake: rule",
            fmt::format("a benchmark file does not name its rule, so that is taken from its path: {} for {}",
                        rule_in_path(path), path));
    }
    RunQueue queue(reading);
    while (const auto line = reading.input.read_line()) {
        if (trim(*line).empty() || *line == header) continue;
        try {
            row.cells = split_cells(*line, "\t");
            if (row.cells.size() != row.names.size())
                throw Error(fmt::format("has {} for {}", count_of(row.cells.size(), "cell"),
                                        count_of(row.names.size(), "column")));
            Run run = benchmark_run(
                row, reading.pool().keep(row["rule_name"].empty() ? rule_in_path(path) : row["rule_name"]));
            std::string identity = fmt::format("{} {} {}", path, reading.input.line_number(), *line);
            run.id.number = id_from_text(identity);
            if (seen_.is_new(std::move(identity), reading.source)) queue.push(std::move(run));
        } catch (const Error& error) {
            reading.bad_line(reading.input.line_number(), fmt::format("{}; skipped", error.what()));
        }
    }
    queue.flush();
}

}  // namespace

const Format snakemake_format{
    "Snakemake benchmark", recognises_benchmark,
    []() -> std::unique_ptr<FormatReader> { return std::make_unique<BenchmarkReader>(); }};

}  // namespace sextant::accounting
