#include "sextant/input/profiles.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/recording/reader.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/input/recognise.hpp"
#include "sextant/input/stored_profiles.hpp"

namespace sextant::input {
namespace {

using profile::JobFiles;

std::string describe_inputs(const std::vector<std::string>& given) {
    return given.size() == 1 ? given.front() : count_of(given.size(), "input");
}

/// HDF5 is read by offset, which a compressed stream does not allow.
bool is_readable_in_place(const InputFile& file, Diagnostics& diagnostics) {
    const std::string unpacked = unpacked_name(file.path);
    if (unpacked == file.path) return true;
    const std::string message = file.path + ": a compressed profile cannot be read; unpack it first";
    if (file.named) throw Error(message);
    if (!is_present(unpacked)) diagnostics.damage(message);
    return false;
}

bool is_journal(const InputFile& file) {
    return file.named ? recording::is_journal(file.path) : recording::has_journal_name(file.path);
}

}  // namespace

std::string job_of_file(const InputFile& file) {
    return is_journal(file) ? recording::job_of_journal(file.path)
                            : profile::job_in_name(unpacked_name(file.path));
}

std::vector<JobFiles> group_profiles(const Inputs& inputs, const std::string& job_id,
                                     Diagnostics& diagnostics, const accounting::Job* record) {
    std::vector<std::pair<std::string, const std::string*>> with_id;
    std::vector<std::string> without_id;
    std::map<std::string, std::vector<std::string>> local_recordings;  // By folder.
    for (const InputFile& file : inputs.profiles) {
        std::string id = job_of_file(file);
        if (id.empty() && (file.named || !is_journal(file))) id = job_id;
        if ((!job_id.empty() && id != job_id) || !is_readable_in_place(file, diagnostics)) continue;
        if (id.empty() && is_journal(file)) {
            if (!file.named && recording::is_of_another_program(file.path)) continue;
            local_recordings[file.path.substr(0, file.path.rfind('/') + 1)].push_back(file.path);
        } else if (id.empty()) {
            without_id.push_back(file.path);
        } else {
            with_id.emplace_back(std::move(id), &file.path);
        }
    }
    for (const InputFile& file : inputs.others) {
        if (job_id.empty() && !file.named && profile::is_profile_file(file.path))
            without_id.push_back(file.path);
    }

    std::ranges::sort(with_id, [](const auto& a, const auto& b) {
        return a.first == b.first ? *a.second < *b.second : natural_less(a.first, b.first);
    });
    std::vector<JobFiles> jobs;
    for (const auto& [id, path] : with_id) {
        if (jobs.empty() || jobs.back().id != id) jobs.push_back({id, {}});
        std::vector<std::string>& paths = jobs.back().paths;
        if (paths.empty() || paths.back() != *path) paths.push_back(*path);
    }
    for (std::string& path : without_id) jobs.push_back({{}, {std::move(path)}});
    for (auto& [folder, paths] : local_recordings) jobs.push_back({{}, std::move(paths)});
    jobs.shrink_to_fit();
    add_stored_profiles(inputs, job_id, record, jobs, diagnostics);
    return jobs;
}

std::vector<JobFiles> find_profiles(Inputs inputs, const std::string& job_id, Diagnostics& diagnostics) {
    for (const InputFile& file : inputs.others) {
        if (file.path == "-")
            throw UsageError("an HDF5 profile cannot be read from standard input; name its file");
        if (file.named && !file.archive) inputs.profiles.push_back(file);
    }
    std::vector<JobFiles> jobs = group_profiles(inputs, job_id, diagnostics);
    inputs.report_skipped(diagnostics, !job_id.empty() && !jobs.empty());
    if (jobs.empty())
        throw Error(describe_inputs(inputs.given) + ": no profile" +
                    (job_id.empty() ? "" : " of job " + job_id));
    return jobs;
}

JobFiles only_profile(std::vector<JobFiles> jobs, const std::vector<std::string>& given) {
    constexpr std::size_t max_named = 8;
    if (jobs.size() == 1) return std::move(jobs.front());
    std::vector<std::string> names;
    for (const JobFiles& job : jobs) {
        if (names.size() < max_named) names.push_back(job.id.empty() ? job.paths.front() : job.id);
    }
    throw UsageError(fmt::format("{}: {} jobs ({}{}); put the id of one before the inputs",
                                 describe_inputs(given), jobs.size(), fmt::join(names, ", "),
                                 jobs.size() > max_named ? ", ..." : ""));
}

std::vector<std::string> find_node_step_files(const std::string& folder, const std::string& job_id,
                                              const std::optional<StepId>& step, Diagnostics& diagnostics,
                                              Journals journals) {
    refuse_foreign_link(folder);
    Inputs inputs({folder});
    std::map<std::pair<std::ptrdiff_t, std::string>, std::vector<std::string>> by_depth_and_folder;
    for (const InputFile& file : inputs.profiles) {
        const auto name = profile::parse_node_step_name(unpacked_name(file.path));
        const bool wanted =
            name ? name->is_of(job_id, step)
                 : journals == Journals::included && is_journal(file) && job_of_file(file) == job_id;
        if (!wanted) continue;
        if (!is_readable_in_place(file, diagnostics)) continue;
        const std::string parent = file.path.substr(0, file.path.rfind('/'));
        by_depth_and_folder[{std::ranges::count(parent, '/'), parent}].push_back(file.path);
    }
    inputs.report_skipped(diagnostics, !by_depth_and_folder.empty());
    if (by_depth_and_folder.empty()) return {};

    auto nearest = by_depth_and_folder.extract(by_depth_and_folder.begin());
    for (const auto& [place, paths] : by_depth_and_folder) {
        if (place.first == nearest.key().first) {
            throw Error(fmt::format(
                "job {} has files in two folders, such as {} and {}\n  Name the one to merge with -p.",
                job_id, nearest.mapped().front(), paths.front()));
        }
        diagnostics.warning(fmt::format("{}: its files of job {} are left out; name it to merge them too",
                                        place.second, job_id));
    }
    return std::move(nearest.mapped());
}

}  // namespace sextant::input
