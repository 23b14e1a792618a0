#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/model/request.hpp"
#include "sextant/model/scheduler.hpp"

// What the schedulers share that count a job's CPUs in all, and have no tasks.
namespace sextant::accounting {

/// Null if there is none.
Request* request_for(std::vector<Request>& requests, Request::Of of);

/// `replaces` is what must go from the script, if that is not just the option.
void spell_as(Request& request, std::string_view option, std::string value, std::string words,
              std::string_view replaces = {});

/// Drops the requests for tasks, and bars those for fewer nodes, or for fewer CPUs on several.
void keep_to_one_node(const Run& run, std::vector<Request>& requests);

/// The memory to write into the script, in whole MiB; nothing if the site has not said what it is counted
/// per. Where that is each CPU, and those become fewer, it adds a request that keeps the sum as it is.
std::optional<double> memory_to_write(const Run& run, std::vector<Request>& requests);

/// From "123", "123[4]" or "123[]". Takes that off the text.
std::optional<JobId> take_bracketed_id(std::string_view& text);

}  // namespace sextant::accounting
