#include "sextant/input/profiles.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/input/open_profile.hpp"

namespace sextant::profile {
namespace {

constexpr int deepest_folder = 4;

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

class JobFinder {
public:
    JobFinder(std::string wanted, Diagnostics& diagnostics, std::vector<std::string>* other_files)
        : wanted_(std::move(wanted)), diagnostics_(diagnostics), other_files_(other_files) {}

    void add_input(const std::string& path) {
        if (path == "-")
            throw UsageError("an HDF5 profile cannot be read from standard input; name its file");
        std::error_code failure;
        const auto status = std::filesystem::status(path, failure);
        if (failure) throw Error(fmt::format("{}: cannot open: {}", path, failure.message()));
        if (std::filesystem::is_directory(status)) return add_folder(path, 1);
        const std::string id = job_in_name(path);
        add_file(id.empty() ? wanted_ : id, path);
    }

    std::vector<JobFiles> take() {
        std::ranges::sort(named_);
        named_.erase(std::unique(named_.begin(), named_.end()), named_.end());
        std::vector<JobFiles> jobs;
        for (auto& [id, path] : named_) {
            if (jobs.empty() || jobs.back().id != id) jobs.push_back({id, {}});
            jobs.back().paths.push_back(std::move(path));
        }
        std::ranges::sort(jobs, natural_less, &JobFiles::id);
        std::ranges::sort(unnamed_, natural_less);
        for (std::string& path : unnamed_) jobs.push_back({{}, {std::move(path)}});
        jobs.shrink_to_fit();
        return jobs;
    }

private:
    void add_file(const std::string& id, const std::string& path) {
        if (!wanted_.empty() && id != wanted_) return;
        if (id.empty()) return unnamed_.push_back(path);
        named_.emplace_back(id, path);
    }

    void add_folder(const std::string& folder, int depth) {
        std::error_code failure;
        std::filesystem::directory_iterator entry(folder, failure);
        for (; !failure && entry != std::filesystem::directory_iterator(); entry.increment(failure)) {
            add_entry(*entry, depth);
        }
        if (!failure) return;
        const std::string message = fmt::format("{}: cannot list: {}", folder, failure.message());
        if (depth == 1) throw Error(message);
        // In a cluster's profile folder, every other user's folder is closed to us.
        if (failure == std::errc::permission_denied && !wanted_.empty()) return diagnostics_.detail(message);
        diagnostics_.damage(message);
    }

    void add_entry(const std::filesystem::directory_entry& entry, int depth) {
        const std::string& path = entry.path().native();
        if (base_name(path).starts_with('.')) return;
        std::error_code ignored;
        if (!entry.is_symlink(ignored) && entry.is_directory(ignored)) {
            if (depth < deepest_folder) add_folder(path, depth + 1);
        } else if (const std::string id = job_in_name(path); !id.empty()) {
            add_file(id, path);
        } else if (wanted_.empty() && path.ends_with(".h5") && is_profile_file(path)) {
            add_file({}, path);
        } else if (other_files_ != nullptr && !path.ends_with(".h5") && entry.is_regular_file(ignored)) {
            other_files_->push_back(path);
        }
    }

    std::string wanted_;
    Diagnostics& diagnostics_;
    std::vector<std::string>* other_files_;
    std::vector<std::pair<std::string, std::string>> named_;  ///< Job id and path.
    std::vector<std::string> unnamed_;
};

}  // namespace

std::vector<JobFiles> find_jobs(const std::vector<std::string>& inputs, const std::string& job_id,
                                Diagnostics& diagnostics, std::vector<std::string>* other_files) {
    JobFinder finder(job_id, diagnostics, other_files);
    for (const std::string& input : inputs) finder.add_input(input);
    return finder.take();
}

JobFiles find_job(const std::vector<std::string>& inputs, const std::string& job_id,
                  Diagnostics& diagnostics) {
    constexpr std::size_t most_named = 8;
    std::vector<JobFiles> jobs = find_jobs(inputs, job_id, diagnostics);
    const std::string where = inputs.size() == 1 ? inputs.front() : count_of(inputs.size(), "input");
    if (jobs.empty()) throw Error(where + ": no profile" + (job_id.empty() ? "" : " of job " + job_id));
    if (jobs.size() == 1) return std::move(jobs.front());
    std::vector<std::string> names;
    for (const JobFiles& job : jobs) {
        if (names.size() < most_named) names.push_back(job.id.empty() ? job.paths.front() : job.id);
    }
    throw UsageError(fmt::format("{}: {} jobs ({}{}); put the id of one before the inputs", where,
                                 jobs.size(), fmt::join(names, ", "),
                                 jobs.size() > most_named ? ", ..." : ""));
}

}  // namespace sextant::profile
