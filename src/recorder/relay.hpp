#pragma once

#include <deque>

#include "recorder/job_group.hpp"
#include "recorder/witness.hpp"

namespace sextant::recorder {

/// Runs in the command's parent, and gets each signal to where it would have gone without the recorder.
///
///   Seen by                          So it was meant for       And goes to
///   the stand-in                     the command               the command
///   the parent                       the command's $PPID       the launcher
///   both                             every process             nobody: the command has it
///   the witness in one JobGroup      the job's group           the other group
///   the stand-in's children          the command's children    them
///
/// Where the job is one group, the stand-in and the parent are both in it, so a signal to it is seen by both.
/// The stand-in stops and goes on as the command does.
class Relay {
public:
    Relay(JobGroup& group, const Launch& launch, Descriptor to_stand_in, Descriptor to_adopter,
          const Descriptor& notices);
    Relay(const Relay&) = delete;
    Relay& operator=(const Relay&) = delete;
    /// Ends the witnesses.
    ~Relay();

    /// Once the command is in its group. Returns the ids of the witnesses.
    std::array<pid_t, 2> begin();
    /// Waits for a signal, a report or a child's change.
    void wait();
    /// Takes the wait status of a child that has ended, stopped or gone on.
    void note_child(pid_t pid, int status);
    /// Passes on what is due.
    void act();
    /// Whether the command has ended and no signal is left to pass on.
    [[nodiscard]] bool is_done() const;
    /// False once the stand-in has been killed.
    [[nodiscard]] bool has_stand_in() const { return static_cast<bool>(posts_[stand_in].socket); }
    [[nodiscard]] bool awaits_adopter() const { return posts_[adopter].owes_answer; }
    /// SIGKILL cannot be caught, yet whoever sent it to the stand-in, or to its group, meant the command.
    void pass_on_kill();
    /// Gives the stand-in the command's status, and waits until it needs this process no more.
    void report_end(int wait_status);

private:
    enum Place : std::uint8_t { stand_in, adopter, launchers_group, commands_group, parent };
    static constexpr std::array posted{stand_in, adopter, launchers_group, commands_group};
    enum class Origin : std::uint8_t { unknown, inside, outside };

    struct Post {
        pid_t pid = 0;
        Descriptor socket;
        bool owes_answer = false;
    };
    struct Held {
        Sighting sighting;
        Place place = parent;
        Origin origin = Origin::unknown;
        Count due_ms = 0;
        std::array<bool, posted.size() + 1> paired{}, seen{};  ///< By each of the other places.
    };

    void post_witness(Place place, pid_t group);
    void end_witness(Place place);
    void leave_witness_for_leftovers();
    void hear(Place place);
    void take_own_signals();
    void hold(Place place, const Sighting& sighting);
    static void compare(Held& earlier, Held& later);
    [[nodiscard]] bool needs_passing_on(const Held& held) const;
    void pass_on(const Held& held);
    void pass_to_command(const Held& held);
    void pass_from_parent(const Held& held);
    void continue_group(pid_t group);
    void follow_group_stop(Count now_ms);
    void rescue(bool hangs_up);
    void call_roll(Count now_ms);
    [[nodiscard]] bool awaits_answers() const;
    [[nodiscard]] MaybeCount next_due_ms() const;

    JobGroup& group_;
    pid_t sampler_, command_;
    const Descriptor& notices_;
    SignalQueue signals_;
    std::array<Post, posted.size()> posts_;
    std::deque<Held> held_;
    MaybeCount roll_called_ms_;
    bool has_ended_ = false;

    int stop_signal_ = 0;  ///< What the command is stopped by.
    MaybeCount stop_due_ms_;
    bool has_stopped_stand_in_ = false;
    bool had_shell_ = false;  ///< When it did so.
    MaybeCount group_stop_doubted_until_ms_;
    bool has_stopped_group_ = false;
};

}  // namespace sextant::recorder
