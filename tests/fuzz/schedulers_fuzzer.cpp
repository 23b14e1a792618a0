// Each input goes to every reader of records and of scripts that PBS, LSF and Grid Engine have, and to the
// advice.

#include <cstdint>
#include <cstdlib>

#include "read_as.hpp"
#include "sextant/analysis/report/job_report.hpp"
#include "sextant/model/batch_script.hpp"
#include "sextant/render/settings/script.hpp"
#include "sextant/scheduler/client.hpp"

namespace {

using namespace sextant;

void advise(const accounting::Format& format, std::string_view text, const accounting::ReadOptions& options) {
    Diagnostics diagnostics;
    const accounting::JobSet set = read_answer("input", text, format, options, {diagnostics, 1, Zone::utc()});
    for (const accounting::Job& job : set.jobs) {
        for (const accounting::Request& request : analysis::explain_job(&job, std::nullopt).advice.requests) {
            if (request.line.find_first_of("\n;`", 2) != std::string::npos) std::abort();
        }
    }
}

/// The corrected script must be read with the new amounts.
void correct(const accounting::Scheduler& scheduler, std::string_view text,
             const accounting::SiteSettings& settings) {
    const batch::Script script = scheduler.parse_script(text, "input", settings);
    if (render::corrected_script(script, {}) != text) std::abort();
    for (const auto& [name, amount] :
         {std::pair("time", 7200.0), std::pair("mem", 0x1p32), std::pair("mem-per-cpu", 0x1p32)}) {
        const batch::Option* option = script.place_for(name);
        if (option == nullptr || !option->fixed_by.empty()) continue;
        const batch::OptionChange change{name, option->spell(amount)};
        const batch::Script again =
            scheduler.parse_script(render::corrected_script(script, {&change, 1}), "output", settings);
        if (const batch::Option* changed = again.find(name);
            option->amount && (changed == nullptr || changed->amount < amount))
            std::abort();
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    accounting::ReadOptions options{.keep_steps = true, .keep_submission = true};
    if (size % 2 == 0)
        options.site_settings = {
            {"lsf.memory_unit", "mb"}, {"lsf.memory_per", "slot"}, {"gridengine.one_host", "smp"}};
    for (const accounting::Scheduler* scheduler : accounting::all_schedulers.subspan(1)) {
        try {
            for (const accounting::Format* format : scheduler->formats) {
                if (!format->recognises(text, options) || format->make_reader == nullptr) continue;
                read_as(*format, data, size, options);
                advise(*format, text, options);
            }
            if (scheduler->without_own_report != nullptr) scheduler->without_own_report(text);
            static_cast<void>(scheduler->parse_id(text));
            correct(*scheduler, text, options.site_settings);
        } catch (const Error&) {
            continue;
        }
    }
    return 0;
}
