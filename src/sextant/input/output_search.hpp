#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sextant/input/inputs.hpp"
#include "sextant/model/job.hpp"
#include "sextant/model/job_output.hpp"

// Finds and reads a job's output file.
namespace sextant::input {

/// How much of a file's end is read: for one job, and for each of many.
inline constexpr std::size_t full_output_bytes = std::size_t{1} << 20U;
inline constexpr std::size_t brief_output_bytes = std::size_t{1} << 16U;

/// Files in a folder that have a number, and end in .out, .err, .oID or .eID, are what jobs printed.
bool is_named_as_output(const InputFile& file);

/// Whether the pattern gives a file that can be read.
bool has_named_output(const std::string& pattern, const accounting::Run& run);
/// A file that the user named, perhaps by a pattern. Throws Error if it cannot be read.
accounting::JobOutput read_named_output(const std::string& path, const accounting::Run& run,
                                        std::size_t most_bytes);

class OutputFinder {
public:
    /// A scheduler may write its record into the output, which is then among the `record_files`.
    explicit OutputFinder(std::span<const InputFile> files, std::span<const std::string> record_files = {});
    /// Looks among the files for one with the job's id in its name, and then where the record points. Nothing
    /// if the record does not say where that is.
    std::vector<accounting::JobOutput> find(const accounting::Run& run, std::size_t most_bytes);

private:
    std::span<const std::string> record_files_;
    /// By each number in the name, and by each with the next, as for an array's task.
    std::multimap<std::pair<std::uint64_t, std::optional<std::uint64_t>>, const InputFile*> files_;
    std::map<std::string_view, bool> is_folder_here_;
};

}  // namespace sextant::input
