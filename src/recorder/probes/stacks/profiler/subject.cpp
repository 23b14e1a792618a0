#include "recorder/probes/stacks/profiler/subject.hpp"

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "recorder/memory_door.hpp"
#include "recorder/probes/stacks/profiler/answers.hpp"

namespace sextant::recorder {
namespace {

constexpr std::size_t most_frames = 128;

struct PythonSymbols {
    std::map<std::string, Extent, std::less<>> exported;
    std::vector<Extent> evaluators;
};

// Null if it is no interpreter. A pool's workers all have the same one.
const PythonSymbols* python_symbols_of(Object& object) {
    static std::map<const Object*, PythonSymbols> known;
    const auto [entry, is_new] = known.try_emplace(&object);
    PythonSymbols& symbols = entry->second;
    if (is_new) symbols.exported = symbols_named(object, {"Py", "_Py"}, true);
    if (!symbols.exported.contains("_PyRuntime")) return nullptr;
    if (!is_new) return &symbols;
    for (const auto& [name, extent] :
         symbols_named(object, {"_PyEval_EvalFrameDefault", "_TAIL_CALL_"}, false))
        symbols.evaluators.push_back(extent);
    return &symbols;
}

}  // namespace

void Subject::forget_program() {
    is_stale_ = true;
    next_read_ns_ = 0;
    python_ = nullptr;
    interpreter_.reset();
    has_sought_python_ = false;
}

void Subject::find_python(pid_t pid) {
    space_.find("libpython", [&](Object& object, Count bias) {
        const PythonSymbols* symbols = python_symbols_of(object);
        if (symbols == nullptr) return false;
        // Yama logs each refusal.
        static bool is_forbidden = false;
        const auto memory =
            std::make_shared<Descriptor>(is_forbidden ? Descriptor() : open_memory(pid, door_));
        const int error = is_forbidden ? 0 : errno;
        has_sought_python_ = *memory || error != EAGAIN;
        if (!*memory && (error == EACCES || error == EPERM)) {
            is_forbidden = true;
            answer_refusal("python", memory_refusal(error));
        }
        if (!*memory) return true;
        python::Found found = python::find_interpreter(
            [memory](std::uint64_t address, std::span<std::byte> into) -> std::size_t {
                return std::max<ssize_t>(
                    ::pread(memory->get(), into.data(), into.size(), static_cast<off_t>(address)), 0);
            },
            [&](std::string_view name) {
                const auto symbol = symbols->exported.find(name);
                return symbol != symbols->exported.end() ? MaybeCount(symbol->second.begin + bias)
                                                         : std::nullopt;
            });
        if (!found.interpreter && read_stat(pid).value_or(Stat{}).virtual_kib > 0)
            answer_refusal("python", found.refusal);
        interpreter_ = std::move(found.interpreter);
        python_ = &object;
        evaluators_ = symbols->evaluators;
        return true;
    });
}

void Subject::refresh(pid_t pid, pid_t thread) {
    if (!is_stale_ || clock_ns(CLOCK_MONOTONIC) < next_read_ns_) return;
    const Count started_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    is_stale_ = false;
    space_.read(thread);
    // A compiler at run time maps code all the time, and reading the map holds the process up.
    constexpr Count most_share = 100;
    next_read_ns_ =
        clock_ns(CLOCK_MONOTONIC) + (most_share * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns));
    if (const std::optional<Stat> stat = read_stat(pid)) {
        name_ = full_name(pid, stat->name);
        program_ = nullptr;
        folder_ = read_link(proc_path(thread, "cwd"));
    }
    if (!has_sought_python_) find_python(thread);
}

Location* Subject::program() {
    if (program_ != nullptr) return program_;
    const bool is_installed = space_.program().empty() || is_installed_path(space_.program());
    return program_ = locations_.word(FrameKind::program, name_,
                                      is_installed ? FrameOrigin::library : FrameOrigin::own);
}

bool Subject::unwind(const Snapshot& snapshot, bool stops_at_python, Path& innermost_first) {
    using Kind = UnwindRule::Kind;
    bool was_interrupted = true;
    Kind callee = Kind::plain;
    std::size_t depth = 0;
    for (std::optional<Registers> registers = snapshot.registers; registers && depth++ < most_frames;) {
        // A return address may be that of the next line, or even of the next function.
        const auto spot = space_.at(registers->pc - (was_interrupted ? 0 : 1));
        is_stale_ |= !spot && callee != Kind::none;
        if (!spot) return false;
        const auto holds_it = [&](const Extent& one) {
            return spot->address >= one.begin && spot->address < one.end;
        };
        if (stops_at_python && spot->object == python_ && std::ranges::any_of(evaluators_, holds_it))
            return true;
        Location* location = locations_.native(*spot, innermost_first.empty());
        if (location == nullptr) return false;
        callee = location->rule.kind;
        if (callee == Kind::outermost) {
            if (innermost_first.empty()) innermost_first.push_back(location);
            return true;
        }
        // Frames of generated code cannot be told apart.
        const bool is_repeat =
            spot->object == nullptr && !innermost_first.empty() && innermost_first.back() == location;
        if (callee != Kind::stub && !is_repeat) innermost_first.push_back(location);
        was_interrupted = callee == Kind::signal;
        registers = caller_of(*registers, location->rule, snapshot.stack);
    }
    return false;
}

Path Subject::native_path(const Snapshot& snapshot) {
    Path path;
    const bool is_whole = unwind(snapshot, false, path);
    if (!is_whole || path.empty())
        path.push_back(locations_.word(FrameKind::omitted, path.empty() ? "(other)" : "(unknown callers)"));
    path.push_back(program());
    std::ranges::reverse(path);
    return path;
}

Path Subject::python_path(const python::ThreadStack& stack) {
    Path path;
    bool is_cut = stack.is_cut;
    for (const python::Frame& frame : stack.frames) {
        Location* location = locations_.python(frame, folder_);
        is_cut |= location == nullptr;
        if (location == nullptr) break;
        path.push_back(location);
    }
    if (is_cut || path.empty())
        path.push_back(locations_.word(FrameKind::omitted, path.empty() ? "(other)" : "(unknown callers)"));
    path.push_back(program());
    std::ranges::reverse(path);
    return path;
}

Path Subject::under_python(const Snapshot& snapshot) {
    Path path;
    unwind(snapshot, true, path);
    std::erase_if(path, [this](const Location* one) { return one->object == python_; });
    std::ranges::reverse(path);
    return path;
}

}  // namespace sextant::recorder
