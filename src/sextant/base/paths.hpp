#pragma once

#include <string>

// What a path names. Each follows symbolic links, and a path that cannot be looked at names nothing.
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

}  // namespace sextant
