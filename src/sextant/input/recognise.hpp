#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "sextant/import/records/format.hpp"

// The one place that tells what a file is.
namespace sextant::input {

using accounting::head_size;

/// The format of job records that starts so; null if there is none.
const accounting::Format* records_format_of(std::string_view head, const accounting::ReadOptions& options);

/// The same for a format that may follow other text, from the end of a regular file.
const accounting::Format* records_format_at_end_of(const std::string& path);

bool starts_as_hdf5(std::string_view head);

enum class Kind { other, hdf5, job_records, sqlite, parquet };

/// From the content, once it is unpacked. What cannot be read, or is not a regular file, is `other`.
Kind kind_of_file(const std::string& path);

/// A folder with an export's mark, or any SQLite file. Throws UsageError for a file or folder within an
/// export.
bool is_export(const std::string& path);

/// Whether a named file is for the profile reader. That includes one that is only named like HDF5, so that
/// the reader can say what is wrong with it.
bool is_for_profile_reader(const std::string& path);

/// Whether it is spelled like a job's id, or like that of a run recorded outside Slurm.
bool is_id(std::string_view word);

/// The name without the .gz, .zst or .xz that it may end in.
std::string unpacked_name(const std::string& path);

}  // namespace sextant::input
