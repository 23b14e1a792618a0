#pragma once

#include <functional>

#include "sextant/base/context.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/import/records/options.hpp"

namespace sextant::accounting {

/// Runs one sacct query for every run of the jobs that the options ask for, and hands its output to `read`.
/// Throws Error if there is no sacct, or it fails.
void query_sacct(const ReadOptions& options, const Context& context,
                 const std::function<void(InputStream&)>& read);

/// True if there is an sacct on PATH that is not this program's stand-in.
bool live_sacct_available();

}  // namespace sextant::accounting
