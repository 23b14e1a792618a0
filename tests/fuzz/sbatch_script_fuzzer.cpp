#include <cstdint>
#include <cstdlib>
#include <vector>

#include "sextant/base/error.hpp"
#include "sextant/query/script_fit.hpp"
#include "sextant/render/settings/script.hpp"
#include "sextant/scheduler/slurm/sbatch.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    batch::Script script;
    try {
        script = slurm::parse_sbatch(text, "input");
    } catch (const Error&) {
        return 0;
    }
    for (const batch::Option& option : script.options) {
        static_cast<void>(batch::parse_time_s(option.value));
        static_cast<void>(batch::parse_memory_bytes(option.value));
    }
    if (render::corrected_script(script, {}) != text) std::abort();

    const batch::Allocation held{.cpus = 8, .memory_bytes = 8e9, .time_s = 7200};
    const batch::Allocation used{.cpus = 2, .memory_bytes = 1e9, .time_s = 600};
    const query::ScriptFit fit(std::string(text), held, used);
    for (const auto resource : {batch::Resource::cpus, batch::Resource::memory, batch::Resource::time}) {
        const query::ScriptFloor floor = fit.floor_of(resource, used[resource]);
        if (floor.amount > held[resource] || floor.reasons.empty() != (floor.amount == 0)) std::abort();
    }

    // The corrected script must be read with the new values.
    std::vector<batch::OptionChange> changes{{"time", "01:00:00"}, {"mem", "3G"}, {"cpus-per-task", "2"}};
    std::erase_if(changes, [&](const batch::OptionChange& change) {
        const batch::Option* option = script.find(change.name);
        return option != nullptr && !option->fixed_by.empty();
    });
    static_cast<void>(render::script_diff(script, changes, "input"));
    const batch::Script corrected = slurm::parse_sbatch(render::corrected_script(script, changes), "output");
    for (const batch::OptionChange& change : changes) {
        const batch::Option* option = corrected.find(change.name);
        if (option == nullptr || option->value != change.value) std::abort();
    }
    return 0;
}
