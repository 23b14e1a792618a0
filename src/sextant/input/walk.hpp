#pragma once

#include <string>
#include <vector>

// The one way in which folders of input are searched.
namespace sextant::input {

struct FoundFile {
    std::string path;
    bool special = false;  ///< A pipe, socket or device, which may block whoever opens it.
};

struct Walk {
    std::vector<FoundFile> files;      ///< In byte order.
    std::vector<std::string> skipped;  ///< A message for each folder that could not be searched.
};

/// The files at any depth, but for hidden ones. Links to folders are followed, unless they are another user's
/// or lead back above `folder`, and no folder is listed twice. Throws Error if `folder` cannot be listed.
Walk walk(const std::string& folder);

}  // namespace sextant::input
