#include "sextant/query/compare.hpp"

#include <algorithm>

#include "sextant/base/error.hpp"
#include "sextant/query/columns/compare.hpp"
#include "sextant/query/job_json.hpp"

namespace sextant::query {

CompareResult compare_jobs(const JobRequest& request, const Context& context) {
    const std::vector<std::string>& arguments = request.arguments;
    if (arguments.size() < 2) throw UsageError("name two jobs, by id or by file");
    const std::vector<std::string> shared(arguments.begin() + 2, arguments.end());
    if (std::ranges::count(shared, "-") > 0)
        throw UsageError("standard input cannot be searched for both jobs; save it to a file");
    const auto explain = [&](const std::string& argument) {
        input::JobLocator locator{.shared_inputs = shared};
        locator.take_id_or_input(argument);
        return explain_job(locator, request, context);
    };
    return {explain(arguments[0]), explain(arguments[1])};
}

void write_comparison(const CompareResult& result, const table::OpenTable& open) {
    write_table(open, compared_fields(), analysis::compare_jobs(result.a.report, result.b.report).figures);
}

void add_comparison_json(table::JsonBuilder& json, const analysis::JobReport& a,
                         const analysis::JobReport& b) {
    const auto comparison = analysis::compare_jobs(a, b);
    json.begin_object().member("speedup", comparison.speedup).member("size_ratio", comparison.size_ratio);
    json.member("parallel_efficiency", comparison.parallel_efficiency);
    json.key("figures").records(compared_fields(), comparison.figures);
    json.key("verdict").begin_array();
    for (const auto& sentence : comparison.verdict) json.value(sentence);
    json.end_array();
    add_job_json(json.key("a"), a);
    add_job_json(json.key("b"), b);
    json.end_object();
}

}  // namespace sextant::query
