#include <cstdint>
#include <string_view>

#include "sextant/analysis/report/job_report.hpp"
#include "sextant/scheduler/slurm/scontrol/reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    accounting::TextPool pool;
    for (const accounting::Run& run : accounting::read_scontrol_jobs(text, Zone::utc(), pool)) {
        const accounting::Run* const only_run = &run;
        const accounting::Job job{{&only_run, 1}};
        static_cast<void>(analysis::explain_job(&job, std::nullopt, {}, {.now = 0}));
    }
    static_cast<void>(accounting::latest_submitted(text, Zone::utc()));
    return 0;
}
