#include <cstdint>
#include <string_view>

#include "sextant/analysis/report/job_report.hpp"
#include "sextant/scheduler/slurm/sstat/reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    accounting::TextPool pool;
    accounting::Run run;
    run.id.number = 1016;
    run.state = accounting::State::running;
    run.elapsed_s = 10;
    run.cpus = run.nodes = 2;
    run.mem_alloc_bytes = 4e8;
    add_step_samples(run, accounting::read_sstat({reinterpret_cast<const char*>(data), size}, pool));
    const accounting::Run* const only_run = &run;
    const accounting::Job job{{&only_run, 1}};
    static_cast<void>(analysis::explain_job(&job, std::nullopt));
    return 0;
}
