#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sextant/table/writer.hpp"

// Parquet files, through the optional plugin. In a build without it, Error says how to get one.
namespace sextant::table {

/// Throws Error unless the plugin loads, so that long work can fail before it starts.
void require_parquet();

/// "parquet-cpp-arrow version 25.0.0", or nothing in a build without the plugin.
std::optional<std::string> parquet_version();

std::unique_ptr<Writer> make_parquet_writer(Output& output, const Schema& schema);

}  // namespace sextant::table
