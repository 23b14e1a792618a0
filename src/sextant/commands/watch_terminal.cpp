#include "sextant/commands/watch_terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <string>

#include "sextant/base/io/output.hpp"
#include "sextant/base/text/strings.hpp"

namespace sextant::commands {
namespace {

// The alternate screen, with no cursor and no wrapping of lines.
constexpr std::string_view enter_screen_codes = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view leave_screen_codes = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";

constexpr std::array screen_signals{SIGINT, SIGTERM, SIGHUP,  SIGQUIT, SIGABRT, SIGSEGV,
                                    SIGBUS, SIGXCPU, SIGTSTP, SIGCONT, SIGWINCH};

// Handlers do the work themselves, since the program may be waiting for Slurm or a file server.
termios shell_modes;
volatile std::sig_atomic_t screen_is_ours = 0;
std::array<struct sigaction, NSIG> earlier_actions;

void send_codes(std::string_view codes) {
    [[maybe_unused]] const auto written = ::write(STDOUT_FILENO, codes.data(), codes.size());
}

void enter_screen() {
    // In the background this stops us until `fg`. Only then are the modes those meant for a program.
    ::tcdrain(STDOUT_FILENO);
    if (screen_is_ours == 0) ::tcgetattr(STDOUT_FILENO, &shell_modes);
    termios modes = shell_modes;
    modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    screen_is_ours = 1;
    ::tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
    send_codes(enter_screen_codes);
}

void leave_screen() {
    if (screen_is_ours == 0) return;
    send_codes(leave_screen_codes);
    ::tcsetattr(STDOUT_FILENO, TCSANOW, &shell_modes);
    screen_is_ours = 0;
}

/// Lets a signal do what it would have done without us.
void pass_signal_on(int signal) {
    struct sigaction ours{};
    ::sigaction(signal, &earlier_actions[signal], &ours);
    sigset_t blocked;
    ::sigemptyset(&blocked);
    ::sigaddset(&blocked, signal);
    ::pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
    std::raise(signal);
    ::sigaction(signal, &ours, nullptr);
}

void on_screen_signal(int signal) {
    const int earlier_errno = errno;
    if (signal != SIGCONT && signal != SIGWINCH) {
        leave_screen();
        pass_signal_on(signal);
    }
    // The next frame takes the screen again, unless SIGSTOP kept us from leaving it.
    if (signal == SIGCONT && screen_is_ours != 0) enter_screen();
    errno = earlier_errno;
}

}  // namespace

FullScreen::FullScreen() {
    struct sigaction action{};
    action.sa_handler = on_screen_signal;
    action.sa_flags = SA_RESTART;
    for (const int signal : screen_signals) {
        ::sigaction(signal, nullptr, &earlier_actions[signal]);
        if (earlier_actions[signal].sa_handler != SIG_IGN) ::sigaction(signal, &action, nullptr);
    }
    enter_screen();
}

FullScreen::~FullScreen() {
    leave_screen();
    for (const int signal : screen_signals) ::sigaction(signal, &earlier_actions[signal], nullptr);
}

std::size_t FullScreen::height() {
    winsize size{};
    return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

void FullScreen::show(std::string_view lines) {
    if (lines.ends_with('\n')) lines.remove_suffix(1);
    // Clearing line by line does not flicker, and a break after the last line would scroll.
    std::string text = "\x1b[H";
    for (const std::string_view line : split(lines, "\n")) text.append("\x1b[K").append(line) += '\n';
    text.pop_back();
    if (screen_is_ours == 0) enter_screen();
    write_file("-", text + "\x1b[J");
}

bool FullScreen::wait(std::chrono::milliseconds time) {
    pollfd keys{::isatty(STDIN_FILENO) == 1 ? STDIN_FILENO : -1, POLLIN, 0};
    if (screen_is_ours == 0 || ::poll(&keys, 1, static_cast<int>(time.count())) <= 0) return true;
    std::array<char, 64> typed{};
    const auto count = ::read(STDIN_FILENO, typed.data(), typed.size());
    if (count <= 0) return false;
    return std::string_view(typed.data(), count).find_first_of("qQ") == std::string_view::npos;
}

bool wait_while_read(std::chrono::milliseconds time) {
    pollfd output{STDOUT_FILENO, 0, 0};
    return ::poll(&output, 1, static_cast<int>(time.count())) <= 0;
}

}  // namespace sextant::commands
