#include <cstdint>
#include <cstdlib>
#include <vector>

#include "sextant/base/error.hpp"
#include "sextant/import/sbatch/script.hpp"
#include "sextant/render/settings/script.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    sbatch::Script script;
    try {
        script = sbatch::parse_script(text, "input");
    } catch (const Error&) {
        return 0;
    }
    for (const sbatch::Option& option : script.options) {
        static_cast<void>(sbatch::parse_time_s(option.value));
        static_cast<void>(sbatch::parse_memory_bytes(option.value));
    }
    if (render::corrected_script(script, {}) != text) std::abort();

    // The corrected script must be read with the new values.
    const std::vector<sbatch::OptionChange> changes{
        {"time", "01:00:00"}, {"mem", "3G"}, {"cpus-per-task", "2"}};
    static_cast<void>(render::script_diff(script, changes, "input"));
    const sbatch::Script corrected =
        sbatch::parse_script(render::corrected_script(script, changes), "output");
    for (const sbatch::OptionChange& change : changes) {
        const sbatch::Option* option = corrected.find(change.name);
        if (option == nullptr || option->value != change.value) std::abort();
    }
    return 0;
}
