#include "recorder/probes/python/interpreter.hpp"

#include <bit>

#include "recorder/probes/python/layout_table.hpp"
#include "recorder/probes/python/threads.hpp"

namespace sextant::recorder::python {
namespace {

class CPython final : public Interpreter {
public:
    CPython(Remote remote, const Layout& layout, Address runtime)
        : remote_(std::move(remote)),
          layout_(layout),
          threads_(remote_, layout_.thread, runtime),
          walker_(remote_, layout_) {}

    ThreadStack stack_of(pid_t thread) override {
        walker_.next_sample();
        ThreadStack stack = joined(threads_.of(thread));
        return stack.state == ThreadStack::State::read ? stack : joined(threads_.look_again(thread));
    }

private:
    /// A thread that has entered a second interpreter has frames in both.
    ThreadStack joined(const std::vector<ThreadStates::State>& states) {
        ThreadStack stack{.state = ThreadStack::State::no_python, .frames = {}};
        for (const auto& state : states) {
            Walk walk = best_walk(state);
            if (walk.frames.empty() && walk.is_broken && stack.frames.empty()) return {};
            stack.frames.insert(stack.frames.end(), walk.frames.begin(), walk.frames.end());
            stack.is_cut =
                walk.is_too_deep || walk.is_broken || stack.frames.size() > FrameWalker::most_frames;
            if (stack.is_cut) break;
        }
        if (stack.frames.size() > FrameWalker::most_frames) stack.frames.resize(FrameWalker::most_frames);
        if (!stack.frames.empty()) stack.state = ThreadStack::State::read;
        return stack;
    }

    /// A later walk replaces a broken one only if it begins in the same function. Taking any whole one would
    /// favour the functions that are easy to read.
    Walk best_walk(const ThreadStates::State& state) {
        constexpr int attempts = 6;
        Walk best = walker_.walk(threads_.position_of(state));
        for (int i = 1; i < attempts && best.is_broken; ++i) {
            Walk next = walker_.walk(threads_.position_of(state));
            if (best.frames.empty() || (!next.is_broken && !next.frames.empty() &&
                                        next.frames[0].function == best.frames[0].function)) {
                best = std::move(next);
            }
        }
        return best;
    }

    Remote remote_;
    Layout layout_;
    ThreadStates threads_;
    FrameWalker walker_;
};

struct Release {
    int major = 3;
    int minor = 0;
    int micro = 0;
    bool is_final = true;

    std::string name() const { return "Python " + std::to_string(major) + "." + std::to_string(minor); }
};

std::optional<Release> release_of(const Remote& remote, const FindSymbol& find) {
    if (const auto symbol = find("Py_Version")) {
        const auto [level, micro, minor, major] = remote.value<std::array<std::uint8_t, 4>>(*symbol);
        return Release{major, minor, micro, level >= 0xc0};  // A release candidate has the final layout.
    }
    // Older ones are told by a function that each added.
    if (find("PyGC_Enable")) return Release{.minor = 10};
    if (find("PyFrame_GetBack")) return Release{.minor = 9};
    return std::nullopt;
}

/// Replaces each place where an offset is published by that offset.
bool read_published(const Remote& remote, Address runtime, ThreadLayout& thread) {
    using Cookie = std::array<char, 8>;
    if (remote.value<Cookie>(runtime) != Cookie{'x', 'd', 'e', 'b', 'u', 'g', 'p', 'y'}) return false;
    const auto replace = [&](std::uint64_t limit, std::initializer_list<int*> fields) {
        return std::ranges::all_of(fields, [&](int* field) {
            const std::uint64_t offset = remote.value(runtime + *field);
            *field = static_cast<int>(offset);
            return offset <= limit;
        });
    };
    return replace(1 << 20, {&thread.first_interpreter, &thread.next_interpreter, &thread.first}) &&
           replace(sizeof(Scratch) - 16,
                   {&thread.next, &thread.pthread, &thread.kernel_id, &thread.frame, &thread.chunk});
}

Found refused(std::string reason) {
    return {nullptr, std::move(reason)};
}

}  // namespace

Found find_interpreter(ReadMemory read, const FindSymbol& find) {
    if (std::endian::native != std::endian::little)
        return refused("Python is not supported on big-endian machines");
    Remote remote(std::move(read));
    const auto runtime = find("_PyRuntime");
    const auto code_type = find("PyCode_Type");
    const auto release = release_of(remote, find);
    if (!runtime || !code_type || !release) return refused("Python 3.8 and older are not supported");
    if (release->major == 0) return refused("Python's memory cannot be read");
    const std::string name = release->name();
    if (find("_Py_NegativeRefcount")) {
        return refused("a debug build of " + name + " is not supported");
    }
    if (!release->is_final) return refused("an alpha or beta of " + name + " is not supported");

    constexpr Address published_free_threading = 16;
    const bool publishes_offsets = release->minor >= 13;
    const bool is_free_threaded = publishes_offsets && remote.value(*runtime + published_free_threading) == 1;
    std::optional<Layout> layout;
    for (const Layout& row : layouts) {
        if (release->major != 3 || row.minor != release->minor || row.is_free_threaded != is_free_threaded)
            continue;
        if (!layout || row.micro <= release->micro) layout = row;
    }
    if (!layout) return refused((is_free_threaded ? "free-threaded " : "") + name + " is not supported");

    // These are in the file, so they can be read before any of it has run.
    if (remote.value(*code_type + layout->object.type_size) !=
            static_cast<std::uint64_t>(layout->code.size) ||
        (publishes_offsets && !read_published(remote, *runtime, layout->thread))) {
        return refused("this build of " + name +
                       " is not supported: it is 32-bit, or its structures are unusual");
    }
    return {std::make_unique<CPython>(std::move(remote), *layout, *runtime), {}};
}

}  // namespace sextant::recorder::python
