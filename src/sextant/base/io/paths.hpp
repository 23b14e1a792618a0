#pragma once

#include <string>
#include <vector>

#include "sextant/base/io/descriptor.hpp"

// What a path names. A path that cannot be looked at names nothing.
namespace sextant {

bool is_present(const std::string& path);
bool is_folder(const std::string& path);
/// A regular file: not a device or a pipe.
bool is_file(const std::string& path);

/// True if both paths exist and name the same file.
bool same_file(const std::string& first, const std::string& second);

/// What follows the last dot; empty if there is none.
std::string extension_of(const std::string& path);

/// Where a path leads, if its last part is a symbolic link. That file need not exist.
std::string follow_links(const std::string& path);

/// Whether `path` is a symbolic link that another user could have made, to lead us to what they cannot read.
bool is_foreign_link(const std::string& path);
/// Throws Error if it is.
void refuse_foreign_link(const std::string& path);

/// The entries of a folder that is open, sorted; empty if it is not.
std::vector<std::string> names_in(const Descriptor& folder);

}  // namespace sextant
