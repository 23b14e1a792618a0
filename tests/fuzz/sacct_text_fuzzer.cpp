#include "read_as.hpp"
#include "sextant/scheduler/slurm/sacct/text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    read_as(sextant::accounting::sacct_text_format, data, size,
            {.columns = {"JobID", "JobName", "State", "Elapsed"}, .keep_steps = true});
    return 0;
}
