#include "sextant/base/io/progress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "sextant/base/stop.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant {
namespace {

constexpr std::int64_t first_draw_ms = 1000;
constexpr std::int64_t redraw_ms = 200;

std::atomic<bool> progress_enabled = false;
std::atomic<bool> progress_drawn = false;

std::int64_t steady_ms() {
    using namespace std::chrono;
    return duration_cast<milliseconds>(steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Progress::Progress(std::string label, std::uint64_t total)
    : label_(std::move(label)), total_(total), next_draw_ms_(steady_ms() + first_draw_ms) {}

void Progress::advance(std::uint64_t amount) {
    throw_if_stopped();
    if (!progress_enabled) return;
    const std::uint64_t done = done_ += amount;
    const std::int64_t time = steady_ms();
    std::int64_t due = next_draw_ms_;
    if (time < due || !next_draw_ms_.compare_exchange_strong(due, time + redraw_ms)) return;
    const std::string reached =
        total_ == 0 ? format_count(done) : fmt::format("{}%", 100 * std::min(done, total_) / total_);
    std::fputs(fmt::format("\r{}: {}\x1b[K", shorten(printable(label_), 60), reached).c_str(), stderr);
    progress_drawn = true;
}

void Progress::enable(bool enabled) {
    progress_enabled = enabled;
}

void Progress::clear_line() {
    if (progress_drawn.exchange(false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace sextant
