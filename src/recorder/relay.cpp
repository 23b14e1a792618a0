#include "recorder/relay.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <bit>

#include "recorder/leftovers.hpp"
#include "recorder/lineage.hpp"

namespace sextant::recorder {
namespace {

// Slurm signals a step's processes one after another. A terminal signals a group all at once.
constexpr Count sender_grace_ms = 100;
constexpr Count kernel_grace_ms = 5;
// Signals this close together may be one in one process, and two in another.
constexpr Count burst_ms = 10;
constexpr Count recheck_ms = 10;
constexpr Count patience_ms = 1000;

bool asks_for_terminal(int signal) {
    return signal == SIGTTIN || signal == SIGTTOU;
}

bool is_stop(int signal) {
    return signal == SIGTSTP || asks_for_terminal(signal);
}

// As the kernel has it for signals that wait.
bool cancels(int later, int earlier) {
    return (later == SIGCONT && is_stop(earlier)) || (is_stop(later) && earlier == SIGCONT);
}

// Nothing if it is gone.
std::optional<bool> descends_from(pid_t pid, pid_t ancestor) {
    if (pid == 0) return false;  // The kernel, or a process outside our namespace.
    const std::vector<Ancestor> lineage = lineage_of(pid);
    if (std::ranges::count(lineage, ancestor, &Ancestor::pid) > 0) return true;
    return lineage.empty() || lineage.back().is_reaped ? std::nullopt : std::optional(false);
}

void send_like(const Sighting& sighting, pid_t pid) {
    if (sighting.code == SI_QUEUE)
        ::sigqueue(pid, sighting.signal, std::bit_cast<sigval>(static_cast<std::uintptr_t>(sighting.value)));
    else
        ::kill(pid, sighting.signal);
}

}  // namespace

Relay::Relay(JobGroup& group, const Launch& launch, Descriptor to_stand_in, Descriptor to_adopter,
             const Descriptor& notices)
    : group_(group), sampler_(launch.sampler), command_(launch.command), notices_(notices) {
    posts_[stand_in] = {launch.stand_in, std::move(to_stand_in)};
    posts_[adopter].socket = std::move(to_adopter);
}

Relay::~Relay() {
    for (const Place place : {launchers_group, commands_group}) end_witness(place);
}

void Relay::end_witness(Place place) {
    const pid_t pid = std::exchange(posts_[place], {}).pid;
    if (pid == 0) return;
    ::kill(pid, SIGKILL);
    ::waitpid(pid, nullptr, 0);
}

void Relay::post_witness(Place place, pid_t group) {
    Descriptor ours, theirs;
    const pid_t pid = connect_sockets(ours, theirs) ? ::fork() : -1;
    if (pid == 0) {
        ::prctl(PR_SET_NAME, "sextant-signal");
        close_descriptors_except({theirs.get()});
        Witness witness(std::move(theirs));
        if (witness.serve()) stand_in_for_leftovers(group_, witness);
        ::_exit(0);
    }
    if (pid < 0) return;
    ::setpgid(pid, group);
    posts_[place] = {pid, std::move(ours)};
}

std::array<pid_t, 2> Relay::begin() {
    send_message(posts_[stand_in].socket, Word{Word::Kind::started, ::getpid()});
    if (group_.is_split()) {
        post_witness(launchers_group, group_.launchers());
        if (group_.has_company()) post_witness(commands_group, group_.commands());
    }
    group_.stand_aside();
    // These came before the command was there to get them. The stand-in has them too.
    while (signals_.take()) {
    }
    return {posts_[launchers_group].pid, posts_[commands_group].pid};
}

bool Relay::awaits_answers() const {
    return std::ranges::any_of(posts_, &Post::owes_answer);
}

MaybeCount Relay::next_due_ms() const {
    const MaybeCount due_ms = held_.empty() ? stop_due_ms_ : held_.front().due_ms;
    return roll_called_ms_ ? std::nullopt : due_ms;
}

void Relay::wait() {
    const bool rechecks = group_stop_doubted_until_ms_ || (has_stopped_stand_in_ && stop_signal_ == 0);
    const MaybeCount due_ms = next_due_ms();
    int timeout_ms = due_ms ? static_cast<int>(excess(*due_ms, monotonic_ms())) : -1;
    if (!due_ms && has_stopped_stand_in_ && had_shell_) timeout_ms = patience_ms;
    if (rechecks) timeout_ms = recheck_ms;
    std::array<pollfd, posted.size() + 1> wanted{};
    for (const Place place : posted) wanted[place] = {posts_[place].socket.get(), POLLIN, 0};
    wanted[parent] = {signals_.descriptor(), POLLIN, 0};
    ::poll(wanted.data(), wanted.size(), timeout_ms);
    for (const Place place : posted) {
        if (wanted[place].revents != 0) hear(place);
    }
    // Last, so that a roll call covers this process too.
    take_own_signals();
}

void Relay::take_own_signals() {
    while (const std::optional<Sighting> sighting = signals_.take()) hold(parent, *sighting);
}

void Relay::hear(Place place) {
    Post& post = posts_[place];
    const std::optional<Word> word = receive_message<Word>(post.socket);
    if (!word) post.socket = {};
    // It may only have been dismissed; the sampler's fate will tell.
    if (!word && place == adopter) hold(adopter, {.signal = SIGKILL, .time_ms = monotonic_ms()});
    if (!word || word->kind == Word::Kind::roll_call) {
        post.owes_answer = false;
    } else if (word->kind == Word::Kind::sighting) {
        hold(place, word->sighting);
    } else {
        has_stopped_stand_in_ = false;
    }
}

void Relay::compare(Held& earlier, Held& later) {
    const Sighting& first = earlier.sighting;
    const Sighting& second = later.sighting;
    if (earlier.place == later.place || first.signal != second.signal || first.sender != second.sender)
        return;
    const bool is_pair = !earlier.paired[later.place] && !later.paired[earlier.place];
    if (is_pair) earlier.paired[later.place] = later.paired[earlier.place] = true;
    // Real-time signals queue. Of the others, one sighting stands for all that came before it was taken.
    const bool merges = first.signal < SIGRTMIN;
    if (is_pair || (merges && second.time_ms + burst_ms >= first.time_ms)) earlier.seen[later.place] = true;
    if (is_pair || (merges && first.time_ms + burst_ms >= second.time_ms)) later.seen[earlier.place] = true;
}

void Relay::hold(Place place, const Sighting& sighting) {
    const int signal = sighting.signal;
    const bool is_from_process = sighting.code <= 0;
    if (is_from_process && sighting.sender == ::getpid()) return;
    if (asks_for_terminal(signal) && place != parent && place != adopter) {
        const pid_t group = place == commands_group ? group_.commands() : group_.launchers();
        if (group_.give_terminal(group)) return continue_group(group);
    }
    if (place == stand_in || place == commands_group)
        send_message(notices_, Notice{.signal = signal, .is_recorded = signal != SIGWINCH}, MSG_DONTWAIT);

    Held held{sighting, place};
    held.due_ms = monotonic_ms() + (is_from_process ? sender_grace_ms : kernel_grace_ms);
    if (const std::optional<bool> is_inside =
            place == parent ? descends_from(sighting.sender, posts_[stand_in].pid) : std::nullopt)
        held.origin = *is_inside ? Origin::inside : Origin::outside;
    if (place == adopter) held.origin = Origin::outside;
    std::erase_if(held_, [&](const Held& earlier) {
        return earlier.place == place && cancels(signal, earlier.sighting.signal);
    });
    for (Held& earlier : held_) compare(earlier, held);
    held_.push_back(held);
}

void Relay::note_child(pid_t pid, int status) {
    const bool is_gone = WIFEXITED(status) || WIFSIGNALED(status);
    if (pid == command_) {
        stop_signal_ = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
        stop_due_ms_ = WIFSTOPPED(status) ? MaybeCount(monotonic_ms() + sender_grace_ms) : std::nullopt;
        has_ended_ = is_gone;
        if (is_gone) call_roll(monotonic_ms());
        return;
    }
    const auto post = std::ranges::find(posts_, pid, &Post::pid);
    if (post == posts_.end()) return;
    if (is_gone) post->pid = 0;
    if (!WIFSTOPPED(status)) return;
    ::kill(pid, SIGCONT);
    if (post == &posts_[launchers_group]) group_stop_doubted_until_ms_ = monotonic_ms() + patience_ms;
}

// SIGSTOP cannot be caught. It was sent to the launcher's group if both the witness there and the stand-in
// stop.
void Relay::follow_group_stop(Count now_ms) {
    if (!group_stop_doubted_until_ms_) return;
    const bool has_stopped = read_stat(posts_[stand_in].pid).value_or(Stat{}).is_stopped;
    if (has_stopped) {
        ::kill(-group_.commands(), SIGSTOP);
        has_stopped_group_ = true;
    }
    if (has_stopped || now_ms > *group_stop_doubted_until_ms_) group_stop_doubted_until_ms_.reset();
}

void Relay::continue_group(pid_t group) {
    ::kill(-group, SIGCONT);
    if (group != group_.commands()) return;
    has_stopped_group_ = false;
    stop_due_ms_.reset();
}

bool Relay::needs_passing_on(const Held& held) const {
    if (held.place == stand_in)
        return !held.seen[parent] || (held.sighting.signal == SIGCONT && has_stopped_group_);
    if (held.place == launchers_group || held.seen[stand_in]) return false;
    return held.place == commands_group || (held.sighting.code <= 0 && !held.seen[commands_group]);
}

void Relay::pass_to_command(const Held& held) {
    const int signal = held.sighting.signal;
    if (signal == SIGCONT) {
        group_.offer_terminal();
        stop_due_ms_.reset();
        if (held.seen[launchers_group] || has_stopped_group_) return continue_group(group_.commands());
    }
    if (held.seen[launchers_group])
        ::kill(-group_.commands(), signal);
    else if (!has_ended_)
        send_like(held.sighting, command_);
}

void Relay::pass_from_parent(const Held& held) {
    const int signal = held.sighting.signal;
    if (held.origin != Origin::inside && is_pending(sampler_, signal)) {
        // The sampler is the stand-in's other child, so this is `pkill -P`, meant for the command's children.
        for (const pid_t child : has_ended_ ? std::vector<pid_t>() : children_of(command_))
            ::kill(child, signal);
        send_message(notices_, Notice{.signal = signal, .is_recorded = false}, MSG_DONTWAIT);
    } else if (held.origin != Origin::outside) {
        const pid_t launcher = read_stat(posts_[stand_in].pid).value_or(Stat{}).parent;
        if (launcher > 0) send_like(held.sighting, launcher);
    }
}

void Relay::pass_on(const Held& held) {
    if (!needs_passing_on(held)) return;
    if (held.place == stand_in) pass_to_command(held);
    if (held.place == parent || held.place == adopter) pass_from_parent(held);
    if (held.place == commands_group) ::kill(-group_.launchers(), held.sighting.signal);
}

void Relay::call_roll(Count now_ms) {
    if (roll_called_ms_) return;
    roll_called_ms_ = now_ms;
    for (Post& post : posts_) post.owes_answer = send_message(post.socket, Word{Word::Kind::roll_call});
}

// What the kernel does for a group that no shell is left to continue. It cannot tell that of a split one.
void Relay::rescue(bool hangs_up) {
    had_shell_ = false;
    for (const pid_t group : {group_.commands(), group_.launchers()}) {
        if (hangs_up) ::kill(-group, SIGHUP);
        continue_group(group);
    }
}

void Relay::act() {
    const Count now_ms = monotonic_ms();
    follow_group_stop(now_ms);
    // Again until it answers, as it may not have stopped yet.
    if (has_stopped_stand_in_ && stop_signal_ == 0) ::kill(posts_[stand_in].pid, SIGCONT);
    if (has_stopped_stand_in_ && had_shell_ && group_.is_orphaned()) rescue(true);
    // Nothing is decided until each witness has had its say, however busy the node is.
    if (next_due_ms().value_or(now_ms + 1) <= now_ms) call_roll(now_ms);
    if (!roll_called_ms_ || awaits_answers()) return;
    const Count called_ms = std::exchange(roll_called_ms_, std::nullopt).value_or(0);
    for (; !held_.empty() && held_.front().due_ms <= called_ms; held_.pop_front()) pass_on(held_.front());
    if (!held_.empty() || stop_due_ms_.value_or(called_ms + 1) > called_ms) return;
    stop_due_ms_.reset();
    if (stop_signal_ != SIGSTOP && group_.is_orphaned()) return rescue(asks_for_terminal(stop_signal_));
    had_shell_ = group_.is_split() && !group_.is_orphaned();
    has_stopped_stand_in_ = send_message(posts_[stand_in].socket, Word{Word::Kind::stop, stop_signal_});
}

bool Relay::is_done() const {
    return has_ended_ && !roll_called_ms_ &&
           std::ranges::none_of(held_, [&](const Held& held) { return needs_passing_on(held); });
}

void Relay::pass_on_kill() {
    if (!has_ended_) ::kill(command_, SIGKILL);
    if (!group_.is_split()) return;
    // A witness that is alive ends by itself when it is hung up on.
    Post& witness = posts_[launchers_group];
    witness.socket = {};
    int status = SIGKILL;
    if (witness.pid != 0) ::waitpid(witness.pid, &status, WUNTRACED);
    if (!WIFSTOPPED(status)) witness.pid = 0;
    if (WIFSIGNALED(status)) ::kill(-group_.commands(), SIGKILL);
}

void Relay::leave_witness_for_leftovers() {
    end_witness(commands_group);
    Post& witness = posts_[launchers_group];
    if (witness.pid == 0 || ::kill(-group_.commands(), 0) != 0) return;
    send_message(witness.socket, Word{Word::Kind::stay});
    while (wait_readable(witness.socket.get(), patience_ms)) {
        const std::optional<Word> word = receive_message<Word>(witness.socket);
        if (!word || word->kind == Word::Kind::stay) break;
        if (word->kind == Word::Kind::sighting) ::kill(-group_.commands(), word->sighting.signal);
    }
    witness = {};
}

void Relay::report_end(int wait_status) {
    leave_witness_for_leftovers();
    posts_[adopter] = {};
    const Descriptor& socket = posts_[stand_in].socket;
    send_message(socket, Word{Word::Kind::ended, wait_status});
    while (receive_message<Word>(socket)) {
    }
}

}  // namespace sextant::recorder
