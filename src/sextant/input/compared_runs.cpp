#include "sextant/input/compared_runs.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/input/job_profiles.hpp"
#include "sextant/input/jobs.hpp"
#include "sextant/input/recognise.hpp"

namespace sextant::input {
namespace {

/// What a file or folder holds, as far as that takes little reading.
struct Holding {
    enum class Sort { nothing, records, profile, recording, many };

    Sort sort = Sort::many;
    std::string id;  ///< Empty if nothing gives it.

    [[nodiscard]] bool is_sampled() const { return sort == Sort::profile || sort == Sort::recording; }
    [[nodiscard]] bool is_local() const { return sort == Sort::recording && id.empty(); }
};

Holding sampled_job_in(const Inputs& inputs) {
    // A cluster's folder may hold millions.
    const std::string id = job_of_file(inputs.profiles.front());
    if (std::ranges::any_of(inputs.profiles, [&](const InputFile& file) { return job_of_file(file) != id; }))
        return {};
    Diagnostics unheard;
    only_profile(group_profiles(inputs, "", unheard), inputs.given);
    const bool is_recorded = std::ranges::any_of(inputs.profiles, is_recording_file, &InputFile::path);
    return {is_recorded ? Holding::Sort::recording : Holding::Sort::profile, id};
}

Holding recorded_job_in(const Inputs& inputs) {
    constexpr std::uintmax_t most_bytes = std::uintmax_t{4} << 20U;
    std::uintmax_t bytes = 0;
    std::vector<InputFile> records;
    for (const InputFile& file : inputs.others) {
        if (kind_of_file(file.path) != Kind::job_records) continue;
        std::error_code ignored;
        bytes += std::min(most_bytes, std::filesystem::file_size(file.path, ignored));
        if (bytes >= most_bytes) return {};
        records.push_back(file);
    }
    if (records.empty()) return {Holding::Sort::nothing};
    Diagnostics unheard;
    const accounting::JobSet set = read_jobs(records, {}, {unheard, 1, Zone::utc()});
    if (set.jobs.size() != 1) return {};
    return {Holding::Sort::records, set.jobs.front().last().id_text()};
}

/// A fault is left for the search to report. A pipe is not looked at, as it can be read only once.
Holding holding_of(const std::string& path) try {
    if ((!is_file(path) && !is_folder(path)) || is_export(path)) return {};
    const Inputs inputs({path});
    return inputs.profiles.empty() ? recorded_job_in(inputs) : sampled_job_in(inputs);
} catch (const Error&) {
    return {};
}

}  // namespace

ComparedArguments split_runs_from_places(const std::vector<std::string>& arguments) {
    using Sort = Holding::Sort;
    if (arguments.size() < 2) throw UsageError("name two or more jobs, by id or by file");
    ComparedArguments split{{arguments[0], arguments[1]}};
    if (arguments.size() == 2) return split;
    const Holding a = holding_of(arguments[0]);
    const Holding b = holding_of(arguments[1]);
    std::set<std::string> named{a.id, b.id};
    const auto is_run = [&](const std::string& argument) {
        if (is_id(argument) && !is_present(argument)) return true;
        const bool both_sampled = a.is_sampled() && b.is_sampled();
        const bool both_records = a.sort == Sort::records && b.sort == Sort::records;
        const bool is_numbered = is_id(argument) && is_folder(argument);
        if (!both_sampled && !both_records && !is_numbered) return false;
        const Holding held = holding_of(argument);
        // Runs outside Slurm have no records to search for, so this is a run even if it is faulty.
        if (a.is_local() && b.is_local() && is_folder(argument) && !is_export(argument)) {
            if (held.sort == Sort::nothing) throw Error(argument + ": there is no recording in it");
            return true;
        }
        if (is_numbered && (held.sort == Sort::nothing || held.id == argument)) return true;
        if (!(both_sampled && held.is_sampled()) && !(both_records && held.sort == Sort::records))
            return false;
        // One allocation may have several recordings.
        const bool all_recorded = held.sort == Sort::recording && a.sort == held.sort && b.sort == held.sort;
        return named.insert(held.id).second || held.id.empty() || all_recorded;
    };
    for (const std::string& argument : std::span(arguments).subspan(2))
        (is_run(argument) ? split.runs : split.places).push_back(argument);
    return split;
}

}  // namespace sextant::input
