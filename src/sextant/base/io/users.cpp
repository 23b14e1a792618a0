#include "sextant/base/io/users.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

namespace sextant {

std::optional<std::string> user_name(std::uint32_t uid) {
    const passwd* user = ::getpwuid(uid);
    return user != nullptr ? std::optional<std::string>(user->pw_name) : std::nullopt;
}

std::optional<std::string> group_name(std::uint32_t gid) {
    const group* team = ::getgrgid(gid);
    return team != nullptr ? std::optional<std::string>(team->gr_name) : std::nullopt;
}

std::optional<std::uint32_t> user_id(const std::string& name) {
    const passwd* user = ::getpwnam(name.c_str());
    return user != nullptr ? std::optional(user->pw_uid) : std::nullopt;
}

std::optional<std::uint32_t> group_id(const std::string& name) {
    const group* team = ::getgrnam(name.c_str());
    return team != nullptr ? std::optional(team->gr_gid) : std::nullopt;
}

std::string current_user_name() {
    return user_name(::getuid()).value_or(std::to_string(::getuid()));
}

}  // namespace sextant
