#include "recorder/probes/stacks/profiler/lines.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <ctime>

#include "journal/codec.hpp"
#include "recorder/messages.hpp"
#include "recorder/probes/stacks/profiler/debug_info.hpp"
#include "recorder/probes/stacks/profiler/symbols.hpp"

namespace sextant::recorder {
namespace {

// One message for each address, and a last without one.
enum class Answer : std::uint8_t { index = 1, symbol, file, line, cpu_ns, lacked_memory };

Count own_kib(std::string_view label) {
    return labelled_number(read_text("/proc/self/status"), label).value_or(0);
}

void send_answer(const Descriptor& socket, const journal::Fields<Answer>& fields) {
    ::send(socket.get(), fields.payload().data(), fields.payload().size(), MSG_NOSIGNAL);
}

[[noreturn]] void search(const Descriptor& file, std::span<const Count> addresses, const LineLimits& limits,
                         const Descriptor& socket) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    // If memory runs out all the same, the kernel should take this process and not the job.
    if (const Descriptor score(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)); score)
        [[maybe_unused]]
        const ssize_t written = ::write(score.get(), "1000", 4);
    const rlim_t data_bytes = (own_kib("VmData:") + limits.kib) * 1024;
    [[maybe_unused]] const rlimit data{data_bytes, data_bytes};
    // AddressSanitizer's own tables count as data.
#ifndef __SANITIZE_ADDRESS__
    ::setrlimit(RLIMIT_DATA, &data);
#endif
    const Count most_kib = own_kib("VmRSS:") + limits.kib;
    ProcFile sizes("/proc/self/statm");
    bool lacks_memory = false;
    const auto may_go_on = [&] {
        std::string_view pages = sizes.read().value_or("");
        take_word(pages);
        lacks_memory = leading_number(pages).value_or(0) * (page_bytes() / 1024) > most_kib;
        return !lacks_memory;
    };
    const ElfHandle elf = map_elf(file);
    DebugInfo debug_info(elf.get(), addresses, may_go_on);
    // Whatever it cost to open, the hottest unit is read.
    for (bool is_first = true;
         may_go_on() && (is_first || clock_ns(CLOCK_PROCESS_CPUTIME_ID) < limits.cpu_ns); is_first = false) {
        const auto found = debug_info.next_unit();
        if (found.empty()) break;
        for (const auto& [index, places] : found) {
            journal::Fields<Answer> fields;
            fields.number(Answer::index, index);
            for (const SourcePlace& place : places)
                fields.number(Answer::line, place.line)
                    .text(Answer::symbol, place.symbol)
                    .text(Answer::file, place.file);
            send_answer(socket, fields);
        }
    }
    send_answer(socket, journal::Fields<Answer>()
                            .number(Answer::cpu_ns, clock_ns(CLOCK_PROCESS_CPUTIME_ID))
                            .number(Answer::lacked_memory, flag(lacks_memory)));
    ::_exit(0);
}

void take_answer(std::string_view payload, LinesFound& found) {
    std::vector<SourcePlace>* places = nullptr;
    journal::read_fields<Answer>(
        payload,
        [&](Answer key, Count value) {
            if (key == Answer::index) places = &found.places.at(value).emplace();
            if (key == Answer::line && places != nullptr)
                places->push_back({.line = static_cast<int>(value)});
            if (key == Answer::cpu_ns) found.cpu_ns = value;
            found.lacked_memory |= key == Answer::lacked_memory;
        },
        [&](Answer key, std::string_view text) {
            if (places != nullptr && !places->empty())
                (key == Answer::symbol ? places->back().symbol : places->back().file) = text;
        });
}

}  // namespace

Descriptor file_with_lines(Object& object) {
    if (has_section(object.elf(), ".debug_line") || has_section(object.elf(), ".zdebug_line"))
        return Descriptor(::fcntl(object.file().get(), F_DUPFD_CLOEXEC, 0));
    return separate_debug_file(object);
}

LinesFound find_lines(const Descriptor& file, std::span<const Count> addresses, const LineLimits& limits) {
    LinesFound found;
    found.places.resize(addresses.size());
    Descriptor ours, theirs;
    const Count started_ms = monotonic_ms();
    const pid_t child = connect_sockets(ours, theirs) ? ::fork() : -1;
    if (child == 0) search(file, addresses, limits, theirs);
    if (child < 0) return found;
    theirs = {};
    std::string answer(journal::max_payload_size, '\0');
    for (ssize_t size = 1; size > 0;) {
        if (!wait_readable(ours.get(), excess(started_ms + limits.wall_ms, monotonic_ms()))) {
            ::kill(child, SIGKILL);
            break;
        }
        size = ::recv(ours.get(), answer.data(), answer.size(), 0);
        if (size > 0) take_answer(std::string_view(answer).substr(0, size), found);
        // libdw exits when it gets no memory.
        found.lacked_memory |= size == 0 && found.cpu_ns == 0;
    }
    if (found.cpu_ns == 0) found.cpu_ns = (monotonic_ms() - started_ms) * ns_per_ms;
    return found;
}

}  // namespace sextant::recorder
