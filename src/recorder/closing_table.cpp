#include "recorder/closing_table.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "recorder/system.hpp"

namespace sextant::recorder {

std::string closing_table(const std::string& journal) {
    constexpr Count patience_ms = 3000;
    Descriptor ours, theirs;
    const pid_t child = connect_sockets(ours, theirs) ? ::fork() : -1;
    if (child == 0) {
        ::dup2(theirs.get(), STDOUT_FILENO);
        for (const int stream : {STDIN_FILENO, STDERR_FILENO}) ::fcntl(stream, F_SETFD, 0);
        ::execl(program_beside_us("sextant").c_str(), "sextant", "stacks", "--format", "text", "--last", "--",
                journal.c_str(), nullptr);
        ::_exit(127);
    }
    if (child < 0) return {};
    theirs = {};
    // It is not waited for, or its memory would count as the command's peak.
    std::string text;
    std::array<char, 4096> block;
    while (wait_readable(ours.get(), patience_ms)) {
        const ssize_t size = ::recv(ours.get(), block.data(), block.size(), 0);
        if (size <= 0) return text;
        text.append(block.data(), size);
    }
    ::kill(child, SIGKILL);
    return {};
}

}  // namespace sextant::recorder
