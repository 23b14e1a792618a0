#include "recorder/probes/stacks/profiler/subject.hpp"

#include <fcntl.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <ctime>

#include "recorder/memory_door.hpp"
#include "recorder/open_files.hpp"
#include "recorder/probes/stacks/profiler/answers.hpp"
#include "recorder/probes/stacks/profiler/function_names.hpp"
#include "recorder/program_name.hpp"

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

std::optional<Snapshot> snapshot_in(std::span<const Count> words) {
    // Whether registers follow, those, the stack's size, the stack, and how much was copied.
    const std::size_t registers = std::popcount(sampled_registers_mask());
    if (words.size() < 3 + registers || words[0] == PERF_SAMPLE_REGS_ABI_NONE) return std::nullopt;
    const std::span<const Count> room = words.subspan(2 + registers, words.size() - 3 - registers);
    Snapshot snapshot{.registers = registers_from(words.subspan(1)),
                      .call = call_registers_from(words.subspan(1))};
    snapshot.stack = {snapshot.registers.sp,
                      room.first(std::min<Count>(words.back() / sizeof(Count), room.size()))};
    return snapshot;
}

pid_t inner_id_of(pid_t thread) {
    const std::string status = read_text(proc_path(thread, "status"));
    const std::size_t line = status.find("\nNSpid:");
    if (line == std::string::npos) return thread;
    const std::size_t last = status.rfind('\t', status.find('\n', line + 1));
    return static_cast<pid_t>(leading_number(std::string_view(status).substr(last)).value_or(thread));
}

void Subject::forget_program() {
    is_stale_ = true;
    next_read_ns_ = 0;
    memory_.reset();
    python_ = nullptr;
    runtime_ = {};
    interpreter_.reset();
    has_sought_python_ = false;
}

bool Subject::can_read(std::string_view source) {
    static bool is_forbidden = false;
    if (!memory_) {
        Descriptor memory = is_forbidden ? Descriptor() : open_memory(thread_, door_);
        const int error = is_forbidden ? EPERM : errno;
        if (!memory && error == EAGAIN) return false;
        refusal_ = !memory && (error == EACCES || error == EPERM) ? error : 0;
        is_forbidden = refusal_ != 0 && is_all_memory_closed(door_);
        memory_ = std::make_shared<const Descriptor>(std::move(memory));
    }
    // A set-uid helper that waits is no loss.
    if (refusal_ != 0 && (is_forbidden || source == "python"))
        answer_refusal(source, memory_refusal(refusal_));
    return static_cast<bool>(*memory_);
}

std::span<const Count> Subject::read_words(Count address, std::span<Count> into) const {
    const ssize_t size =
        memory_ ? ::pread(memory_->get(), into.data(), into.size_bytes(), static_cast<off_t>(address)) : 0;
    return into.first(std::max<ssize_t>(size, 0) / sizeof(Count));
}

std::string Subject::read_path(int folder, Count address) const {
    std::array<Count, 128> room{};
    const std::span<const Count> words = read_words(address, room);
    const std::string_view bytes(reinterpret_cast<const char*>(words.data()), words.size_bytes());
    if (bytes.find('\0') == std::string_view::npos) return {};
    std::string_view path = bytes.substr(0, bytes.find('\0'));
    if (path.starts_with('/')) return std::string(path);
    while (path.starts_with("./")) path.remove_prefix(2);
    const std::string base =
        read_link(folder == AT_FDCWD ? proc_path(thread_, "cwd") : descriptor_path(thread_, folder));
    return path.empty() || base.empty() ? base : (base == "/" ? "" : base) + '/' + std::string(path);
}

std::string Subject::system_call_of(pid_t thread) const {
    return memory_ && *memory_ ? read_system_call(pid_, thread, door_) : std::string();
}

void Subject::for_each_system_library(const std::function<void(Object&, Count)>& visit) {
    // Before glibc 2.34 the second has its own open, read and write.
    for (const std::string_view name : {"libc.", "libc-", "libpthread"}) {
        space_.find(name, [&](Object& object, Count bias) {
            if (object.code() == Code::system) visit(object, bias);
            return false;
        });
    }
}

std::string Subject::variable_at(Count address) {
    std::string symbol;
    space_.find("/", [&](Object& program, Count bias) {
        symbol = recorder::variable_at(program, address - bias);
        return true;
    });
    return function_name(symbol);
}

void Subject::find_python() {
    space_.find("libpython", [&](Object& object, Count bias) {
        const PythonSymbols* symbols = python_symbols_of(object);
        if (symbols == nullptr) return false;
        const bool is_readable = can_read("python");
        has_sought_python_ = memory_ != nullptr;
        if (!is_readable) return true;
        python::Found found = python::find_interpreter(
            [memory = memory_](std::uint64_t address, std::span<std::byte> into) -> std::size_t {
                return std::max<ssize_t>(
                    ::pread(memory->get(), into.data(), into.size(), static_cast<off_t>(address)), 0);
            },
            [&](std::string_view name) {
                const auto symbol = symbols->exported.find(name);
                return symbol != symbols->exported.end() ? MaybeCount(symbol->second.begin + bias)
                                                         : std::nullopt;
            });
        if (!found.interpreter && read_stat(thread_).value_or(Stat{}).virtual_kib > 0)
            answer_refusal("python", found.refusal);
        interpreter_ = std::move(found.interpreter);
        python_ = &object;
        const Extent runtime = symbols->exported.at("_PyRuntime");
        runtime_ = {runtime.begin + bias, runtime.end + bias};
        evaluators_ = symbols->evaluators;
        return true;
    });
}

void Subject::refresh(pid_t pid, pid_t thread) {
    pid_ = pid;
    thread_ = thread;
    if (!is_stale_ || clock_ns(CLOCK_MONOTONIC) < next_read_ns_) return;
    const Count started_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    is_stale_ = false;
    space_.read(thread);
    // A compiler at run time maps code all the time, and reading the map holds the process up.
    constexpr Count most_share = 100;
    next_read_ns_ =
        clock_ns(CLOCK_MONOTONIC) + (most_share * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns));
    if (const std::optional<Stat> stat = read_stat(pid)) {
        name_ = program_name(thread, stat->name).value_or(stat->name);
        program_ = nullptr;
        folder_ = read_link(proc_path(thread, "cwd"));
    }
    if (!has_sought_python_) find_python();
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

Path Subject::blocked_path(pid_t thread, Count pc, Count sp) {
    std::vector<Count> room(8192);
    Snapshot snapshot{{.pc = pc, .sp = sp}, {sp, read_words(sp, room)}};
    const python::ThreadStack python =
        reads_python() ? python_stack(inner_id_of(thread)) : python::ThreadStack();
    const bool is_python = python.state == python::ThreadStack::State::read;
    const auto is_whole = [&] {
        Path unused;
        return unwind(snapshot, is_python, unused);
    };
    // Code with frame pointers needs that register too. It points to a saved one, with a return address
    // above.
    const std::span<const Count> words = snapshot.stack.words;
    bool is_found = is_whole();
    for (std::size_t slot = 0, tries = 0; !is_found && slot + 1 < words.size() && tries < 32; ++slot) {
        if (!space_.at(words[slot + 1])) continue;
        snapshot.registers.fp = sp + (slot * sizeof(Count));
        is_found = is_whole();
        ++tries;
    }
    if (!is_found) snapshot.registers.fp = 0;
    if (!is_python) return native_path(snapshot);
    Path path = python_path(python);
    std::ranges::copy(under_python(snapshot), std::back_inserter(path));
    return path;
}

std::optional<Registers> Subject::caller_of_mpi(const Snapshot& snapshot) {
    std::optional<Registers> caller;
    std::optional<Registers> registers = snapshot.registers;
    for (std::size_t depth = 0; registers && depth < most_frames; ++depth) {
        const auto spot = space_.at(registers->pc - (depth == 0 ? 0 : 1));
        const Location* location = spot ? locations_.native(*spot, depth == 0) : nullptr;
        if (location == nullptr || location->object == nullptr) break;
        const Object& object = *location->object;
        // MPI's own helpers are installed libraries, and anything else is the user's.
        if (object.code() == Code::program && !object.is_installed()) break;
        registers = caller_of(*registers, location->rule, snapshot.stack);
        if (object.code() == Code::mpi) caller = registers;
    }
    return caller;
}

}  // namespace sextant::recorder
