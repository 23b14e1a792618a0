#include "recorder/reaper.hpp"

namespace sextant::recorder {

void read_io(ProcFile& file, Usage& usage) {
    const std::optional<std::string_view> text = file.read();
    if (!text || text->empty()) return;
    usage.read_bytes = labelled_number(*text, "rchar:").value_or(0);
    usage.write_bytes = labelled_number(*text, "wchar:").value_or(0);
    usage.disk_read_bytes = labelled_number(*text, "read_bytes:").value_or(0);
    usage.disk_write_bytes = labelled_number(*text, "write_bytes:").value_or(0);
}

Reaper::Reaper(pid_t pid)
    : stat_(proc_path(pid, "stat")),
      io_(proc_path(pid, "io")),
      own_io_(task_path(pid, pid, "io")),
      children_(task_path(pid, pid, "children")) {}

Usage Reaper::read() {
    Usage usage;
    if (const std::optional<Stat> stat = parse_stat(stat_.read().value_or("")))
        usage = {stat->child_user_ns + stat->child_system_ns, stat->child_system_ns,
                 stat->child_major_faults};
    Usage own;
    read_io(io_, usage);
    read_io(own_io_, own);
    usage.subtract(own);
    return usage;
}

}  // namespace sextant::recorder
