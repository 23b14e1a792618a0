#pragma once

#include <cstdint>
#include <optional>
#include <string>

// This machine's users and groups. A directory service may be slow, so ask once for each. For one thread.
namespace sextant {

std::optional<std::string> user_name(std::uint32_t uid);
std::optional<std::string> group_name(std::uint32_t gid);
std::optional<std::uint32_t> user_id(const std::string& name);
std::optional<std::uint32_t> group_id(const std::string& name);

/// The name of the account that runs this process; its number if it has none.
std::string current_user_name();

}  // namespace sextant
