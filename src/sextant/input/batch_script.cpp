#include "sextant/input/batch_script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <set>

#include "sextant/base/error.hpp"
#include "sextant/import/script/program_settings.hpp"

namespace sextant::input {

std::string read_script(const std::string& path) {
    constexpr std::size_t max_script_bytes = std::size_t{4} << 20U;  // Slurm's own default.
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
    if (!file) throw_system_error(path, "open");
    std::string text(max_script_bytes + 1, '\0');
    text.resize(std::fread(text.data(), 1, text.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw_system_error(path, "read");
    if (text.size() > max_script_bytes) throw Error(path + ": is over 4 MiB, the limit for a batch script");
    return text;
}

batch::Script parse_script(std::string_view text, std::string_view path,
                           std::span<const accounting::Job> history,
                           const accounting::SiteSettings& settings) {
    std::set<const accounting::Scheduler*> ran_jobs;
    for (const accounting::Job& job : history) ran_jobs.insert(&scheduler_of(job.last()));
    // sbatch obeys #PBS lines too, in its own way.
    const auto fitness = [&](const accounting::Scheduler* scheduler) {
        const bool has_directive =
            text.starts_with(scheduler->directive) ||
            text.find(fmt::format("\n{}", scheduler->directive)) != std::string_view::npos;
        return std::pair(ran_jobs.contains(scheduler), has_directive);
    };
    return std::ranges::max(accounting::all_schedulers, {}, fitness)->parse_script(text, path, settings);
}

batch::ScriptSettings settings_of_script(std::string_view text, const batch::Allocation& allocation) {
    return batch::read_program_settings(text, allocation);
}

}  // namespace sextant::input
