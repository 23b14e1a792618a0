#include "sextant/analysis/timeline/summary.hpp"
#include "sextant/api/call.hpp"
#include "sextant/model/selection.hpp"
#include "sextant/query/extract.hpp"

namespace sextant::api {

Profile::Profile(const std::vector<std::string>& inputs, const std::string& raw_id, const Options& options) {
    run_call(options, [&](const Context& context) {
        if (inputs.empty()) throw sextant::Error("a profile needs at least one input");
        state_ = std::make_shared<const State>(
            State{query::open_one_profile({.id = raw_id, .inputs = inputs}, context), options});
    });
}

const std::string& Profile::raw_id() const {
    return state_->profile.job_id;
}

std::vector<StepUsage> Profile::steps() const {
    std::vector<StepUsage> all;
    run_call(state_->options, [&](const Context& context) {
        for (const profile::StepSummary& step : summarise(state_->profile, context).steps) {
            const profile::Usage& used = step.usage;
            all.push_back({step.id.name(), step.nodes, step.tasks, used.elapsed_s(), used["cpu_s"],
                           used["rss_bytes"], used["read_bytes"], used["write_bytes"], used["energy_j"]});
        }
    });
    return all;
}

void Profile::for_each_series(const std::function<void(const Series&)>& visit) const {
    run_call(state_->options, [&](const Context& context) {
        const auto show = [&](const profile::SeriesRef& where, const profile::Samples& samples) {
            report_caveats(where, samples.caveats, context.diagnostics);
            Series series{where.step->id.name(),
                          where.node->name,
                          std::string(where.series->kind_name()),
                          where.series->rank(),
                          {}};
            for (const FineInstant time : samples.time)
                series.time.push_back(static_cast<std::int64_t>(time));
            for (std::size_t index = 0; index < samples.values.size(); ++index) {
                const profile::Field& field = (*samples.fields)[index];
                if (field.kind != profile::FieldKind::clock)
                    series.columns[field.key] = samples.values[index];
            }
            visit(series);
        };
        for_each_cleaned(select(state_->profile), profile::Repeats::fold, context, show);
    });
}

}  // namespace sextant::api
