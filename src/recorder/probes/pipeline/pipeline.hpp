#pragma once

// `sextant record -- a | b` records only a. This finds b, so that the report can say what is missing.

#include <map>

#include "recorder/probes/probe.hpp"

namespace sextant::recorder {

/// The pipes that the command will inherit.
std::vector<PipeEnd> inherited_pipes();

/// The other stages of the command's pipeline, and what they use.
///
/// A stage has the other end of one of the command's pipes, or of another stage's, as a standard stream, and
/// was started beside the recorder. A launcher that collects output is an ancestor, and so is no stage.
/// Named pipes and sockets are not followed.
class Pipeline final : public Probe {
public:
    explicit Pipeline(const Scene& scene)
        : journal_(scene.journal), launch_(scene.launch), ends_(scene.pipes) {}

    void sample(const Moment& moment) override;
    /// While a stage that will end with the command's output runs: it may do its work only once it has read
    /// all.
    [[nodiscard]] bool lingers() const override;
    void linger(Count end_ms) override;

private:
    struct Stage {
        Count start_ns = 0;
        bool is_sibling = false;  ///< Or else it serves a whole script, and may outlive many commands.
        bool is_running = true;
        std::string name;
        Count earlier_cpu_ns = 0, cpu_ns = 0, peak_kib = 0;
        Count logged_cpu_ns = 0, logged_kib = 0;
    };

    void find_stages();
    void measure(pid_t pid, Stage& stage, Count now_ms);

    JournalWriter& journal_;
    Launch launch_;
    std::vector<PipeEnd> ends_;
    std::map<pid_t, Stage> stages_;
    Count searches_ = 0;
};

}  // namespace sextant::recorder
