#include "read_as.hpp"
#include "sextant/scheduler/slurm/sacct/json.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    read_as(sextant::accounting::sacct_json_format, data, size, {.keep_steps = true});
    return 0;
}
