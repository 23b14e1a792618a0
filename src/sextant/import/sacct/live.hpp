#pragma once

#include <functional>

#include "sextant/input/jobs.hpp"

namespace sextant::accounting {

/// Runs one sacct query for every run of the jobs that the options ask for, and hands its output to `read`.
/// Throws Error if there is no sacct, or it fails.
void query_sacct(const ReadOptions& options, const Context& context,
                 const std::function<void(InputStream&)>& read);

}  // namespace sextant::accounting
