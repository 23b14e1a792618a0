#include "sextant/scheduler/slurm/sstat/reader.hpp"

#include <algorithm>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/import/records/tres.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

/// A step with no sample yet has Slurm's marks for no value, which are huge.
Maybe<double> sampled_below(Maybe<double> value, double limit) {
    return value && *value < limit ? value : Maybe<double>();
}

}  // namespace

std::vector<StepSample> read_sstat(std::string_view text, TextPool& pool) {
    const auto names = split(take_line(text), "|");
    std::vector<StepSample> samples;
    while (!text.empty()) {
        const auto cells = split(take_line(text), "|");
        if (cells.size() != names.size()) continue;
        const auto cell = [&](std::string_view name) {
            const auto place = std::ranges::find(names, name);
            return place == names.end() ? "" : trim(cells[place - names.begin()]);
        };
        const auto id = parse_record_id(cell("JobID"));
        if (!id || !id->step) continue;

        StepReading step;
        step.id = *id->step;
        step.tasks = narrow<std::int32_t>(parse_digits(cell("NTasks")));
        step.max_rss = {sampled_below(parse_scaled(cell("MaxRSS")), max_amount),
                        pool.keep(cell("MaxRSSNode")),
                        narrow<std::int32_t>(parse_digits(cell("MaxRSSTask")))};
        if (step.max_rss.value.value_or(0) <= 0) continue;
        Tres in;
        Tres out;
        if (!parse_tres(cell("TRESUsageInTot"), in)) in = {};
        if (!parse_tres(cell("TRESUsageOutTot"), out)) out = {};
        take_usage(step, in, out);
        const double tasks = step.tasks.value_or(1);
        if (const auto mean = sampled_below(parse_duration(cell("AveCPU")), max_cpu_s))
            step.sampled_cpu_s.fill(*mean * tasks);
        if (const auto mean = sampled_below(parse_scaled(cell("AveRSS")), max_amount))
            step.mem_total_bytes.fill(*mean * tasks);
        step.mem_total_bytes.raise_to(step.max_rss.value);
        samples.push_back({id->job, step});
    }
    return samples;
}

void add_step_samples(Run& run, std::span<const StepSample> samples) {
    std::vector<StepReading> steps;
    for (const Step& step : run.steps()) static_cast<Step&>(steps.emplace_back()) = step;
    bool any = false;
    for (const auto& [job, sample] : samples) {
        if (job != run.id && (job.kind != JobId::Kind::plain || Maybe(job.number) != run.raw_id)) continue;
        const StepId id = sample.id;
        auto step =
            std::ranges::find_if(steps, [&](const Step& each) { return each.id.whole() == id.whole(); });
        if (step == steps.end()) {
            // The database has not heard of it yet, or the site has none.
            step = steps.insert(step, sample);
            step->state = run.state;
            step->nodes = id.kind == StepId::Kind::batch ? Maybe<std::int32_t>(1) : run.nodes;
        }
        if (!is_active(step->state)) continue;
        any = true;
        step->tasks.fill(sample.tasks);
        step->max_rss = sample.max_rss;
        step->mem_total_bytes = sample.mem_total_bytes;
        step->cpu_s = sample.sampled_cpu_s;
        step->user_cpu_s = step->system_cpu_s = {};
        step->read_bytes = sample.read_bytes;
        step->written_bytes = sample.written_bytes;
    }
    if (!any) return;

    RunBuilder builder(true);
    builder.run = std::move(run);
    builder.run.details().steps.clear();
    builder.run.step_count = 0;
    builder.run.launched_s = 0;
    builder.run.cpu_s = builder.run.read_bytes = builder.run.written_bytes = builder.run.gpu_busy_s = {};
    for (StepReading& step : steps) {
        step.period = {step.start, step.end, step.elapsed_s};
        builder.add_step(step);
    }
    run = builder.finish();
}

}  // namespace sextant::accounting
