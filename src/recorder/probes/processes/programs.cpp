#include "recorder/probes/processes/programs.hpp"

#include <ctime>

namespace sextant::recorder {
namespace {

constexpr std::size_t most_programs = 256;

// The time of its reaped children that no program has been credited with.
Count unclaimed_ns(const Process& process) {
    return std::max<std::int64_t>(
        static_cast<std::int64_t>(process.children_cpu_ns()) - process.credited_children_ns, 0);
}

}  // namespace

Programs::Programs(const Scene& scene)
    : journal_(scene.journal),
      tree_(scene.tree),
      command_(scene.command.empty() ? "?" : scene.command),
      origin_ns_(clock_ns(CLOCK_BOOTTIME)) {}

Program& Programs::count_process(const std::string& name, Count start_ns, Count now_ms) {
    Program& program =
        by_name_[by_name_.size() < most_programs || by_name_.contains(name) ? name : "(other)"];
    if (program.count++ == 0) program.first_ms = std::min(excess(start_ns, origin_ns_) / ns_per_ms, now_ms);
    program.seen_ms = now_ms;
    return program;
}

void Programs::credit(Process& process) {
    const Usage own{.cpu_ns = process.own_cpu_ns,
                    .read_bytes = process.own_read_bytes,
                    .write_bytes = process.own_write_bytes};
    Usage fresh = own;
    fresh.subtract(process.credited);
    process.credited.raise_to(own);
    process.program->cpu_ns += fresh.cpu_ns;
    process.program->read_bytes += fresh.read_bytes;
    process.program->write_bytes += fresh.write_bytes;
    credited_ns_ += fresh.cpu_ns;
}

void Programs::take_reaped(const Reaped& reaped, Count now_ms) {
    const std::string name = reaped.name.data();
    Process unseen;
    Process* known = tree_.find(reaped.pid);
    Process& process = known != nullptr ? *known : unseen;
    if (process.program == nullptr || process.stat.name != name) {
        const Count start_ns =
            process.program == nullptr ? reaped.start_ns : origin_ns_ + process.seen_ms * ns_per_ms;
        process.program = &count_process(name, start_ns, now_ms);
    }
    process.program->seen_ms = now_ms;
    process.own_cpu_ns = std::max(process.own_cpu_ns, reaped.own_cpu_ns);
    process.cpu_rate = 0;
    credit(process);
    if (!reaped.had_children && reaped.high_kib > process.memory.high_kib) {
        const Count peak_kib = excess(reaped.high_kib, process.memory.of_others.total_kib());
        process.program->peak_kib = std::max(process.program->peak_kib, peak_kib);
    }
    if (known != nullptr) {
        process.stat.child_user_ns = excess(reaped.children_cpu_ns, process.stat.child_system_ns);
    } else {
        process.program->brief_cpu_ns += reaped.children_cpu_ns;
        credited_ns_ += reaped.children_cpu_ns;
    }
}

// What a process did between its last poll and its end shows only in its parent's total, mixed with that of
// any brief children. It is taken to have gone on as before, as far as that total allows.
void Programs::estimate_last_moments(Count now_ms) {
    const auto most_ns = [&](const Process& process) {
        return std::min(process.cpu_rate * static_cast<double>((now_ms - process.seen_ms) * ns_per_ms),
                        4 * static_cast<double>(process.own_cpu_ns));
    };
    double wanted_ns = 1;
    for (const Process& process : tree_.ended()) wanted_ns += most_ns(process);
    const double granted =
        std::min(1.0, static_cast<double>(excess(tree_.whole().usage.cpu_ns, credited_ns_)) / wanted_ns);
    for (Process& process : tree_.ended()) {
        if (process.program == nullptr) continue;
        const auto last_ns = static_cast<Count>(most_ns(process) * granted);
        process.own_cpu_ns += last_ns;
        credit(process);
        Process* parent = tree_.find(process.stat.parent);
        if (process.rank && (parent == nullptr || parent->rank != process.rank)) {
            Account& rank = tree_.ranks()[*process.rank];
            rank.departed.cpu_ns += last_ns;
            rank.usage.cpu_ns += last_ns;
        }
    }
    // Children first, as a parent may have ended too.
    for (auto process = tree_.ended().rbegin(); process != tree_.ended().rend(); ++process) {
        if (Process* parent = tree_.find(process->stat.parent))
            parent->credited_children_ns +=
                static_cast<std::int64_t>(process->own_cpu_ns) + process->credited_children_ns;
    }
}

void Programs::credit_brief_children() {
    for (std::list<Process>* list : {&tree_.ended(), &tree_.processes()}) {
        for (Process& process : *list) {
            if (process.program == nullptr) continue;
            const Count unexplained_ns = excess(tree_.whole().usage.cpu_ns, credited_ns_);
            const Count brief_ns = process.stat.ignores_children
                                       ? unexplained_ns
                                       : std::min(unclaimed_ns(process), unexplained_ns);
            process.program->brief_cpu_ns += brief_ns;
            process.credited_children_ns += static_cast<std::int64_t>(brief_ns);
            credited_ns_ += brief_ns;
            Process* parent = list == &tree_.ended() ? tree_.find(process.stat.parent) : nullptr;
            if (parent != nullptr) parent->credited_children_ns += static_cast<std::int64_t>(brief_ns);
        }
    }
}

void Programs::poll(const Moment& moment) {
    const Count now_ms = moment.now_ms;
    for (auto& [name, program] : by_name_) program.memory = {};
    for (Process& process : tree_.processes()) {
        if (process.program == nullptr || process.credited_name != process.name) {
            // One that has called exec did so since the poll before.
            const Count start_ns =
                process.program == nullptr ? process.stat.start_ns : origin_ns_ + now_ms * ns_per_ms;
            process.program = &count_process(process.name, start_ns, now_ms);
            process.credited_name = process.name;
        }
        credit(process);
        process.program->memory.add(process);
        if (process.is_alive()) process.program->seen_ms = now_ms;
    }
    for (auto& [name, program] : by_name_)
        program.peak_kib = std::max(program.peak_kib, program.memory.peak_kib());
    for (const Reaped& one : moment.reaped) take_reaped(one, now_ms);
    estimate_last_moments(now_ms);
    credit_brief_children();

    const Count left_ns = excess(tree_.whole().usage.cpu_ns, credited_ns_);
    if (!moment.is_last || left_ns == 0) return;
    if (by_name_.empty())
        count_process(command_, 0, now_ms).cpu_ns += left_ns;
    else
        std::ranges::min_element(by_name_, {}, [](const auto& entry) {
            return entry.second.first_ms;
        })->second.brief_cpu_ns += left_ns;
}

void Programs::sample(const Moment& moment) {
    // Later, most samples get only the programs that started or stopped.
    const bool all_changes = moment.is_last || samples_ < 120 || samples_ % 8 == 0;
    ++samples_;
    using Key = journal::Program;
    for (auto& [name, program] : by_name_) {
        const bool is_running = program.memory.processes > 0;
        if (is_running && program.was_running && !all_changes) continue;
        journal::Fields<Key> fields;
        fields.text(Key::name, name)
            .number(Key::first_ms, program.first_ms)
            .number(Key::count, program.count)
            .number(Key::processes, program.memory.processes)
            .number(Key::cpu_ms, program.cpu_ns / ns_per_ms)
            .number(Key::brief_cpu_ms, program.brief_cpu_ns / ns_per_ms)
            .number(Key::mem_kib, program.memory.kib)
            .number(Key::mem_peak_kib, program.peak_kib > 0 ? MaybeCount(program.peak_kib) : std::nullopt)
            .number(Key::read_bytes, program.read_bytes)
            .number(Key::write_bytes, program.write_bytes);
        if (fields.payload() == program.logged) continue;
        program.logged = fields.payload();
        program.was_running = is_running;
        journal_.add(journal::Type::program, fields.number(Key::time_ms, program.seen_ms));
    }
}

}  // namespace sextant::recorder
