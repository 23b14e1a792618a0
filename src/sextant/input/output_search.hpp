#pragma once

#include <optional>
#include <span>
#include <string>

#include "sextant/input/inputs.hpp"
#include "sextant/model/job.hpp"
#include "sextant/model/job_output.hpp"

// Finds and reads a job's output file.
namespace sextant::input {

/// A file that the user named, perhaps by a pattern. Throws Error if it cannot be read.
accounting::JobOutput read_named_output(const std::string& path, const accounting::Run& run);

/// Looks among `files` for one with the job's id in its name, and then where the record points. Nothing if
/// the record does not say where that is.
std::optional<accounting::JobOutput> find_output(const accounting::Run& run,
                                                 std::span<const InputFile> files);

}  // namespace sextant::input
