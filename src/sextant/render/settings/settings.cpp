#include "sextant/render/settings/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "sextant/analysis/advice/rounding.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::render {
namespace {

using analysis::HistoryAdvice;

/// The rule or process that a job's name stands for, as an identifier.
std::string workflow_name(const analysis::RecurringJob& job) {
    std::string_view name = job.name;
    bool is_rule = false;
    if (name.starts_with("nf-")) {
        name.remove_prefix(3);
    } else if (name.starts_with("snakejob.")) {
        name = split(name, ".")[1];
        is_rule = true;
    }
    std::string identifier;
    for (const char letter : name) {
        if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || (is_rule && letter == '_')) {
            identifier += letter;
        } else if (!identifier.empty() && !identifier.ends_with('_')) {
            identifier += '_';
        }
    }
    if (!is_rule && identifier.ends_with('_')) identifier.pop_back();
    return identifier.empty() ? "job" : identifier;
}

struct WorkflowRequest {
    accounting::Maybe<double> minutes;
    accounting::Maybe<double> mebibytes;
    accounting::Maybe<double> cpus;
};

/// Groups that share a rule get the largest request among them.
std::map<std::string, WorkflowRequest> workflow_requests(const std::vector<HistoryAdvice>& all) {
    std::map<std::string, WorkflowRequest> requests;
    for (const auto& advice : all) {
        WorkflowRequest& request = requests[workflow_name(*advice.job)];
        if (advice.time.amount) request.minutes.raise_to(std::ceil(*advice.time.amount / 60));
        if (advice.memory.amount) request.mebibytes.raise_to(std::ceil(*advice.memory.amount / mib));
        request.cpus.raise_to(advice.cpus.amount);
    }
    return requests;
}

}  // namespace

std::string sbatch_settings(const std::vector<HistoryAdvice>& advice) {
    std::string text;
    for (const auto& each : advice) {
        text += text.empty() ? "#" : "\n#";
        for (const auto& key : each.job->keys) text += key.empty() ? "" : ' ' + printable(key);
        const std::string_view caution = each.caution();
        text += fmt::format(": from {}{}{}\n", count_of(each.runs(), "run"), caution.empty() ? "" : "; ",
                            caution);
        if (each.time.amount)
            text += fmt::format("#SBATCH --time={}\n", analysis::spell_time(*each.time.amount));
        if (each.memory.amount)
            text += fmt::format("#SBATCH --mem={}\n", analysis::spell_memory(*each.memory.amount));
        if (each.cpus.amount) text += fmt::format("#SBATCH --cpus-per-task={:.0f}\n", *each.cpus.amount);
    }
    return text;
}

std::string snakemake_settings(const std::vector<HistoryAdvice>& advice) {
    std::string resources;
    std::string threads;
    for (const auto& [name, request] : workflow_requests(advice)) {
        if (request.minutes || request.mebibytes) resources += fmt::format("  \"{}\":\n", name);
        if (request.minutes) resources += fmt::format("    runtime: {:.0f}\n", *request.minutes);
        if (request.mebibytes) resources += fmt::format("    mem_mb: {:.0f}\n", *request.mebibytes);
        if (request.cpus) threads += fmt::format("  \"{}\": {:.0f}\n", name, *request.cpus);
    }
    return (resources.empty() ? "" : "set-resources:\n" + resources) +
           (threads.empty() ? "" : "set-threads:\n" + threads);
}

std::string nextflow_settings(const std::vector<HistoryAdvice>& advice) {
    std::string text = "process {\n";
    for (const auto& [name, request] : workflow_requests(advice)) {
        // Nextflow writes the colons of "FLOW:ALIGN" as underscores in a job's name; the selector is a
        // pattern.
        std::string selector;
        for (const char letter : name) selector += letter == '_' ? "[_:]" : std::string(1, letter);
        text += fmt::format("    withName: '{}' {{\n", selector);
        if (request.minutes) text += fmt::format("        time = '{:.0f}m'\n", *request.minutes);
        if (request.mebibytes) text += fmt::format("        memory = '{:.0f} MB'\n", *request.mebibytes);
        if (request.cpus) text += fmt::format("        cpus = {:.0f}\n", *request.cpus);
        text += "    }\n";
    }
    return text + "}\n";
}

}  // namespace sextant::render
