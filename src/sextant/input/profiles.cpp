#include "sextant/input/profiles.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/recording/identity.hpp"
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

std::string_view folder_of(std::string_view path) {
    return path.substr(0, path.rfind('/') + 1);
}

struct Glanced {
    const InputFile* file = nullptr;  ///< Null if it is not wanted.
    std::string id;
    bool is_journal = false;
    recording::Recorders recorders;
};

Glanced glance_at(const InputFile& file, const std::string& job_id) {
    Glanced one{.file = &file, .is_journal = is_journal(file)};
    if (one.is_journal && job_id.empty()) one.recorders = recording::recorders_in(file.path);
    if (!one.recorders.empty()) {
        if (const auto id = one.recorders.front().job_id) one.id = std::to_string(*id);
        return one;
    }
    one.id = job_of_file(file);
    if (one.id.empty() && (file.named || !one.is_journal)) one.id = job_id;
    const bool is_foreign = one.id.empty() && one.is_journal && job_id.empty() && !file.named &&
                            recording::is_of_another_program(file.path);
    return is_foreign || (!job_id.empty() && one.id != job_id) ? Glanced() : one;
}

std::vector<Glanced> glance_at(const std::vector<InputFile>& files, const std::string& job_id,
                               unsigned threads) {
    constexpr std::size_t at_once = 64;
    std::vector<std::vector<Glanced>> batches((files.size() + at_once - 1) / at_once);
    parallel_for(batches.size(), threads, [&](std::size_t batch, unsigned /*worker*/) {
        for (const InputFile& file : files | std::views::drop(batch * at_once) | std::views::take(at_once)) {
            if (Glanced one = glance_at(file, job_id); one.file != nullptr)
                batches[batch].push_back(std::move(one));
        }
    });
    std::vector<Glanced> all;
    for (auto& batch : batches) std::ranges::move(std::exchange(batch, {}), std::back_inserter(all));
    return all;
}

template <typename Item>
void add_new(std::vector<Item>& items, const std::vector<Item>& more) {
    items.insert(items.end(), more.begin(), more.end());
    std::ranges::sort(items);
    items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// The files of one id or one folder. Those that name no run go with the latest.
void add_jobs_of(std::span<Glanced> files, std::vector<JobFiles>& jobs) {
    recording::Recorders recorders;
    std::vector<std::string> others;
    for (Glanced& one : files) {
        if (one.recorders.empty()) others.push_back(one.file->path);
        for (recording::Recorder& recorder : std::exchange(one.recorders, {})) {
            recorder.source = static_cast<std::size_t>(&one - files.data());
            recorders.push_back(std::move(recorder));
        }
    }
    if (recorders.empty()) return jobs.push_back({files.front().id, std::move(others)});
    std::int64_t restarts = INT64_MAX;
    for (const recording::Recorders& run : split_into_runs(std::move(recorders))) {
        const recording::Recorder& first = run.front();
        if (std::exchange(restarts, first.restarts) < first.restarts &&
            jobs.back().cluster == first.cluster) {
            jobs.back().earlier_run_ids.push_back(jobs.back().run_id);
        } else {
            jobs.push_back({.id = files.front().id, .cluster = first.cluster, .start = first.from_ms / 1000});
        }
        JobFiles& job = jobs.back();
        job.run_id = run_id_of(first);
        if (first.job_id && first.restarts == 0 && first.job_start_s) job.marks = {job.run_id};
        std::set<std::size_t> sources;
        std::vector<std::string> paths;
        for (const recording::Recorder& recorder : run) {
            if (!sources.insert(recorder.source).second) continue;
            paths.push_back(files[recorder.source].file->path);
            if (!first.job_id) job.marks.push_back(run_id_of(recorder));
        }
        add_new(job.paths, paths);
    }
    add_new(jobs.back().paths, others);
}

/// A recording may lie in two folders, or in a folder and an export.
void join_copies(std::vector<JobFiles>& jobs) {
    std::unordered_map<std::string, JobFiles*> holders;
    for (JobFiles& job : jobs) {
        const auto shared =
            std::ranges::find_if(job.marks, [&](const std::string& mark) { return holders.contains(mark); });
        JobFiles& holder = shared == job.marks.end() ? job : *holders.at(*shared);
        for (const std::string& mark : job.marks) holders.emplace(mark, &holder);
        if (&holder == &job) continue;
        if (holder.id.empty() && job.start < holder.start && holder.paths.empty() == job.paths.empty()) {
            holder.start = job.start;
            holder.run_id = job.run_id;
        }
        add_new(holder.marks, job.marks);
        add_new(holder.paths, std::exchange(job.paths, {}));
        std::ranges::move(std::exchange(job.stored, {}), std::back_inserter(holder.stored));
    }
    std::erase_if(jobs, [](const JobFiles& job) { return job.paths.empty() && job.stored.empty(); });
}

}  // namespace

std::string job_of_file(const InputFile& file) {
    return is_journal(file) ? recording::job_of_journal(file.path)
                            : profile::job_in_name(unpacked_name(file.path));
}

std::vector<JobFiles> group_profiles(const Inputs& inputs, const std::string& job_id,
                                     Diagnostics& diagnostics, const accounting::Job* record,
                                     unsigned threads) {
    if (recording::is_local_run_id(job_id)) {
        std::vector<JobFiles> runs = group_profiles(inputs, {}, diagnostics, nullptr, threads);
        std::erase_if(runs, [&](const JobFiles& run) {
            return run.run_id != job_id && std::ranges::count(run.marks, job_id) == 0;
        });
        return runs;
    }
    std::vector<Glanced> files = glance_at(inputs.profiles, job_id, threads);
    std::erase_if(files, [&](const Glanced& one) { return !is_readable_in_place(*one.file, diagnostics); });
    // The place of a file: its job's id, or else the folder of a journal, or else the file itself.
    const auto place_of = [](const Glanced& one) {
        const std::string_view path = one.file->path;
        if (!one.id.empty()) return std::pair(0, std::string_view(one.id));
        return one.is_journal ? std::pair(2, folder_of(path)) : std::pair(1, path);
    };
    std::ranges::sort(files, [&](const Glanced& a, const Glanced& b) {
        const auto [first, second] = std::pair(place_of(a), place_of(b));
        if (first == second) return a.file->path < b.file->path;
        return first.first != second.first ? first < second : natural_less(first.second, second.second);
    });
    const auto twice =
        std::ranges::unique(files, {}, [](const Glanced& one) -> auto& { return one.file->path; });
    files.erase(twice.begin(), twice.end());

    std::vector<JobFiles> jobs;
    for (auto first = files.begin(); first != files.end();) {
        const auto last = std::find_if(first, files.end(),
                                       [&](const Glanced& one) { return place_of(one) != place_of(*first); });
        add_jobs_of({std::exchange(first, last), last}, jobs);
    }
    for (const InputFile& file : inputs.others) {
        if (job_id.empty() && !file.named && profile::is_profile_file(file.path))
            jobs.push_back({{}, {file.path}});
    }
    add_stored_profiles(inputs, job_id, record, jobs, diagnostics);
    join_copies(jobs);
    jobs.shrink_to_fit();
    return jobs;
}

std::vector<JobFiles> find_profiles(Inputs inputs, const std::string& job_id, Diagnostics& diagnostics) {
    for (const InputFile& file : inputs.others) {
        if (file.path == "-")
            throw UsageError("an HDF5 profile cannot be read from standard input; name its file");
        if (file.named && !file.export_reader) inputs.profiles.push_back(file);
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
    const bool are_runs = std::ranges::all_of(jobs, [&](const JobFiles& job) {
        return job.start && job.stored.empty() && job.id == jobs.front().id &&
               (!job.id.empty() || folder_of(job.paths.front()) == folder_of(jobs.front().paths.front()));
    });
    if (are_runs) {
        std::vector<std::string> paths;
        for (const JobFiles& job : jobs) paths.insert(paths.end(), job.paths.begin(), job.paths.end());
        add_new(jobs.back().paths, paths);
        return std::move(jobs.back());
    }
    std::vector<std::string> names;
    for (const JobFiles& job : jobs) {
        if (names.size() == max_named) break;
        names.push_back(!job.id.empty() ? job.id : job.run_id.empty() ? job.paths.front() : job.run_id);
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
