#include "sextant/input/output_search.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "sextant/base/error.hpp"
#include "sextant/base/io/descriptor.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/job_output/reader.hpp"
#include "sextant/model/scheduler.hpp"
#include "sextant/scheduler/slurm/sbatch.hpp"

namespace sextant::input {
namespace {

struct RegularFile {
    Descriptor descriptor;
    struct stat status{};

    [[nodiscard]] std::string read(off_t offset, std::size_t size) const {
        std::string bytes(size, '\0');
        bytes.resize(std::max<ssize_t>(0, ::pread(descriptor.get(), bytes.data(), size, offset)));
        return bytes;
    }
};

/// Opening a device can have effects, and opening a FIFO waits.
std::optional<RegularFile> open_regular(const std::string& path) {
    if (!is_file(path)) return std::nullopt;
    RegularFile file{Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY))};
    if (!file.descriptor || ::fstat(file.descriptor.get(), &file.status) != 0 ||
        !S_ISREG(file.status.st_mode))
        return std::nullopt;
    return file;
}

/// -1 if this machine does not know the user.
std::int64_t owner_uid(const accounting::Run& run) {
    const std::string user(run.user.view());
    const std::optional<std::uint32_t> known = user_id(user);
    return known ? *known : parse_integer(user).value_or(-1);
}

/// The job's owner chose the path, and we may have more rights than they do. So the file must be theirs.
std::optional<RegularFile> open_owners_file(const std::string& path, const accounting::Run& run) {
    auto file = open_regular(path);
    if (file && std::cmp_not_equal(file->status.st_uid, owner_uid(run))) file.reset();
    return file;
}

accounting::JobOutput read_end_of(const RegularFile& file, const std::string& path,
                                  const accounting::Run& run, std::size_t most_bytes) {
    const auto size = std::min(file.status.st_size, static_cast<off_t>(most_bytes));
    // The parts of a heterogeneous job share the leader's file.
    const auto id = run.id.kind == accounting::JobId::Kind::het_part ? std::nullopt : run.raw_id.get();
    std::string text = file.read(file.status.st_size - size, size);
    if (const auto without_report = scheduler_of(run).without_own_report) text = without_report(text);
    auto output = accounting::read_job_output(text, id);
    output.path = path;
    return output;
}

std::vector<std::uint64_t> numbers_in_name(const std::string& path) {
    const std::string name = std::filesystem::path(path).filename().string();
    std::vector<std::uint64_t> numbers;
    for (std::size_t at = 0; (at = name.find_first_of("0123456789", at)) != std::string::npos;) {
        const std::size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
        numbers.push_back(parse_integer(std::string_view(name).substr(at, end - at)).value_or(0));
        at = end;
    }
    return numbers;
}

bool has_job_in_name(const std::string& path, const accounting::Run& run) {
    const std::vector<std::uint64_t> numbers = numbers_in_name(path);
    const bool is_task = run.id.kind == accounting::JobId::Kind::array_task;
    const auto array = std::ranges::find(numbers, run.id.number);
    if (is_task && array != numbers.end() && array + 1 != numbers.end()) return *(array + 1) == run.id.index;
    return run.raw_id && std::ranges::count(numbers, *run.raw_id) > 0;
}

/// A name without the job's id is used again by the next job.
std::string why_not_its_own(const RegularFile& file, const std::string& path, const accounting::Run& run) {
    constexpr Instant slack_s = 3;
    const Instant changed = file.status.st_mtime;
    if (has_job_in_name(path, run)) return {};
    accounting::Maybe<Instant> end = run.end;
    for (const accounting::Step& step : run.steps()) end.raise_to(step.end);
    if (!end || !run.start) return "the record lacks the times that would show it to be this job's";
    if (changed > *end + slack_s)
        return "it has changed since the job ended, as when a later job writes over it";
    return changed < *run.start - slack_s ? "it is older than the job" : "";
}

struct OutputPatterns {
    std::string out;
    std::string err;

    void fill(std::string_view script_text) {
        try {
            const batch::Script script = slurm::parse_sbatch(script_text, "");
            for (const auto& [name, pattern] : {std::pair("output", &out), std::pair("error", &err)}) {
                if (const batch::Option* option = script.find(name); option != nullptr && pattern->empty())
                    *pattern = option->value;
            }
        } catch (const Error&) {
            return;  // The script has changed since sbatch took it, so it says nothing about the job.
        }
    }
};

/// Before 24.05, accounting keeps only the command. It has no quotes, and the script may have changed since.
OutputPatterns patterns_of_command(const accounting::Run& run) {
    constexpr std::size_t script_head_bytes = 65536;
    const accounting::Submission submission = run.submission();
    std::vector<std::string_view> words = split(submission.command.view(), " ");
    // The script may be a colleague's.
    const bool is_my_job = std::cmp_equal(::geteuid(), owner_uid(run));
    std::string script;
    for (std::size_t index = 1; index < words.size() && !words[index].starts_with("--wrap"); ++index) {
        const auto path = std::filesystem::path(submission.work_dir.view()) / words[index];
        if (words[index].starts_with('-')) continue;
        const auto file = is_my_job ? open_regular(path) : open_owners_file(path, run);
        if (!file || file->read(0, 2) != "#!") continue;
        script = file->read(0, script_head_bytes);
        words.resize(index);
    }
    OutputPatterns patterns;
    patterns.fill(fmt::format("#!\n#SBATCH {}\n", fmt::join(words, " ")));
    if (!script.empty()) patterns.fill(script);
    return patterns;
}

std::vector<std::string> recorded_paths(const accounting::Run& run) {
    const accounting::Submission submission = run.submission();
    OutputPatterns patterns{std::string(submission.std_out.view()), std::string(submission.std_err.view())};
    if (patterns.out.empty() && patterns.err.empty()) patterns = patterns_of_command(run);
    const bool is_task = run.id.kind == accounting::JobId::Kind::array_task;
    if (patterns.out.empty()) patterns.out = is_task ? "slurm-%A_%a.out" : "slurm-%j.out";
    std::vector<std::string> paths;
    for (const std::string& pattern : {patterns.err, patterns.out}) {
        const auto name = pattern.empty() ? std::nullopt : accounting::expand_output_pattern(pattern, run);
        if (!name) continue;
        const auto path = std::filesystem::path(submission.work_dir.view()) / *name;
        if (path.is_absolute() && std::ranges::count(paths, path.string()) == 0) paths.push_back(path);
    }
    return paths;
}

std::vector<accounting::JobOutput> find_output(const accounting::Run& run, std::span<const InputFile> files,
                                               std::span<const std::string> record_files,
                                               std::size_t most_bytes) {
    // A job may write a file for each of its ranks.
    constexpr std::size_t read_in_full = 4;
    constexpr std::size_t most_files = 256;
    std::vector<accounting::JobOutput> found;
    for (const InputFile& each : files) {
        if (found.size() == most_files || !has_job_in_name(each.path, run)) continue;
        if (const auto file = open_regular(each.path)) {
            found.push_back(read_end_of(*file, each.path, run,
                                        found.size() < read_in_full ? most_bytes : brief_output_bytes));
        }
    }
    if (!found.empty()) return found;

    // A path that was only worked out is not named unless the file is there.
    const bool is_recorded = !run.submission().std_out.empty();
    for (const std::string& path : recorded_paths(run)) {
        // The record itself came from there.
        const bool was_given = std::ranges::any_of(
            record_files, [&](const std::string& given) { return same_file(given, path); });
        const auto file = was_given ? open_regular(path) : open_owners_file(path, run);
        if (!file && !is_recorded) continue;
        std::string unread = was_given && file ? ""
                             : file            ? why_not_its_own(*file, path, run)
                                               : "no readable file of the job's owner is there";
        found.push_back(file && unread.empty() ? read_end_of(*file, path, run, most_bytes)
                                               : accounting::JobOutput{path, std::move(unread)});
    }
    return found;
}

}  // namespace

bool is_named_as_output(const InputFile& file) {
    const std::string_view name = std::string_view(file.path).substr(file.path.rfind('/') + 1);
    if (file.named || name.starts_with("sacct") || name.find_first_of("0123456789") == std::string_view::npos)
        return false;
    // Also "job.sh.o123", and "job.sh.e123.4" for an array's task.
    const std::size_t id_at = name.find_last_not_of("0123456789.-") + 1;
    const std::string_view stem = name.substr(0, id_at);
    return name.ends_with(".out") || name.ends_with(".err") ||
           (id_at < name.size() && (stem.ends_with(".o") || stem.ends_with(".e")));
}

bool has_named_output(const std::string& pattern, const accounting::Run& run) {
    return open_regular(accounting::expand_output_pattern(pattern, run).value_or("")).has_value();
}

accounting::JobOutput read_named_output(const std::string& path, const accounting::Run& run,
                                        std::size_t most_bytes) {
    const std::string name =
        is_present(path) ? path : accounting::expand_output_pattern(path, run).value_or(path);
    if (::access(name.c_str(), R_OK) != 0) throw_system_error(name, "open");
    const auto file = open_regular(name);
    if (!file) throw Error(name + ": not a regular file, so its end cannot be read");
    return read_end_of(*file, name, run, most_bytes);
}

OutputFinder::OutputFinder(std::span<const InputFile> files, std::span<const std::string> record_files)
    : record_files_(record_files) {
    for (const InputFile& file : files) {
        const std::vector<std::uint64_t> numbers = numbers_in_name(file.path);
        for (std::size_t at = 0; at < numbers.size(); ++at) {
            files_.insert({{numbers[at], std::nullopt}, &file});
            if (at + 1 < numbers.size()) files_.insert({{numbers[at], numbers[at + 1]}, &file});
        }
    }
}

std::vector<accounting::JobOutput> OutputFinder::find(const accounting::Run& run, std::size_t most_bytes) {
    std::vector<InputFile> likely;
    const auto add = [&](std::uint64_t number, std::optional<std::uint64_t> next) {
        for (auto [at, end] = files_.equal_range({number, next}); at != end; ++at)
            likely.push_back(*at->second);
    };
    if (run.raw_id) add(*run.raw_id, std::nullopt);
    if (run.id.kind == accounting::JobId::Kind::array_task) add(run.id.number, run.id.index);
    // Most dumps do not say where a job ran, or come from another machine.
    const accounting::Submission submission = run.submission();
    const auto [folder, is_new] = is_folder_here_.try_emplace(submission.work_dir.view());
    if (is_new) folder->second = is_folder(std::string(folder->first));
    const bool names_files = !submission.std_out.empty() || !submission.std_err.empty();
    if (likely.empty() && !folder->second && !names_files) return {};
    return find_output(
        run, likely,
        scheduler_of(run).without_own_report != nullptr ? record_files_ : std::span<const std::string>(),
        most_bytes);
}

}  // namespace sextant::input
