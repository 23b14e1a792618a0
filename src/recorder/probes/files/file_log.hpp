#pragma once

#include <map>

#include "recorder/budget.hpp"
#include "recorder/probes/probe.hpp"

namespace sextant::recorder {

/// Follows the positions of open files, in processes that read or write. So it cannot see pread, mapped
/// files, or a file that is opened and closed between two polls.
class FileLog final : public Probe {
public:
    explicit FileLog(const Scene& scene) : journal_(scene.journal), tree_(scene.tree) {}

    void poll(const Moment& moment) override;
    void sample(const Moment& moment) override;

private:
    struct File {
        Count index = 0;  ///< 0 until its path has been written.
        Count read_bytes = 0, write_bytes = 0, logged_bytes = 0;
        Count size = 0;
        MaybeCount position;      ///< Of its slowest reader.
        bool is_in_order = true;  ///< Each reader has gone from its start onwards.
    };
    enum class Access : std::uint8_t { reads, writes, both };  ///< As open() numbers them.
    struct Cursor {
        std::string path;
        Access access = Access::both;
        Count position = 0;
        Count seen_ms = 0;
        double read_per_ms = 0;     ///< Between its last two polls.
        Count tree_read_bytes = 0;  ///< At the last.
        bool has_jumped = false;
    };
    using Cursors = std::map<Count, Cursor>;  ///< By descriptor.

    void poll_process(Process& process, Count now_ms);
    void credit(Cursor& cursor, Count moved, Usage& unexplained, Count elapsed_ms);
    void close(const Cursor& cursor, Count now_ms);

    JournalWriter& journal_;
    Tree& tree_;
    std::map<pid_t, Cursors> cursors_;
    std::map<std::string, File> files_;
    Budget cpu_ns_{10 * ns_per_ms, 400, 10 * ns_per_ms};  ///< 0.04% of a core.
    Count named_ = 0, next_log_ms_ = 0;
};

}  // namespace sextant::recorder
