#include "read_as.hpp"
#include "sextant/scheduler/slurm/jobcomp/reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    read_as(sextant::accounting::jobcomp_format, data, size, {.keep_steps = true});
    return 0;
}
