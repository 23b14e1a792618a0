#include "sextant/cli/drop_ins.hpp"

#include "sextant/compat/nu_stat.hpp"
#include "sextant/compat/sacct.hpp"
#include "sextant/compat/sh5util.hpp"

namespace sextant::cli {

std::vector<DropIn> all_drop_ins() {
    return {
        {"sh5util", "Merge and extract profiles as Slurm's sh5util does", compat::sh5util_main},
        {"sacct", "List a text accounting log, as sacct 1.2 did", compat::sacct_main},
        {"nu_stat", "Print event statistics as ph5concat's nu_stat does", compat::nu_stat_main},
    };
}

}  // namespace sextant::cli
