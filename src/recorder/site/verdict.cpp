// A batch job's verdict. Its task hooks leave a note in the store, and the same node's epilog takes it up.
// The owner can write the note, so it is read, and acted on, only with the owner's rights.

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <ctime>

#include "journal/store.hpp"
#include "recorder/site/hooks.hpp"

namespace sextant::recorder {
namespace {

/// Each verdict costs Slurm's controller and database a few questions.
constexpr Count brief_job_s = 30;
constexpr std::size_t most_verdict_bytes = 8192;
/// A user who makes this file in their folder of the store has their output left alone.
constexpr std::string_view opt_out_file = "no-verdict-in-output";

struct VerdictNote {
    std::string folder;  ///< The job's, by its name.
    Count start_s = 0;
    Count inode = 0;  ///< Of the output.
    std::string output;
};

std::string verdict_note_name() {
    return '.' + std::string(variable("SLURM_JOB_ID")) + '.' + std::string(variable("SLURMD_NODENAME"));
}

std::string cluster_folder_of(const std::string& user) {
    return user + '/' + std::string(variable("SLURM_CLUSTER_NAME"));
}

std::string read_up_to(const Descriptor& file, std::size_t most) {
    std::string text(most, '\0');
    std::size_t size = 0;
    for (ssize_t got = 0; size < most && (got = ::read(file.get(), text.data() + size, most - size)) > 0;)
        size += static_cast<std::size_t>(got);
    text.resize(size);
    return text;
}

bool write_whole(const Descriptor& file, std::string_view text) {
    return file && ::write(file.get(), text.data(), text.size()) == std::ssize(text);
}

/// Never writes through a link, or into a file that has another name too.
bool replace_file(const Descriptor& folder, const std::string& name, std::string_view text) {
    ::unlinkat(folder.get(), name.c_str(), 0);
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    return write_whole(Descriptor(::openat(folder.get(), name.c_str(), flags, 0640)), text);
}

std::optional<VerdictNote> take_verdict_note(const Descriptor& cluster) {
    const std::string name = verdict_note_name();
    const Descriptor file(
        ::openat(cluster.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!file) return std::nullopt;
    const std::string text = read_up_to(file, most_verdict_bytes);
    ::unlinkat(cluster.get(), name.c_str(), 0);
    std::string_view rest = text;
    VerdictNote note{.folder = std::string(take_word(rest, '\n'))};
    note.start_s = leading_number(take_word(rest, '\n')).value_or(0);
    note.inode = leading_number(take_word(rest, '\n')).value_or(0);
    note.output = rest.substr(std::min<std::size_t>(rest.size(), 1));
    if (!journal::is_entry_name(note.folder)) return std::nullopt;
    return note;
}

/// Returns the user's name.
std::optional<std::string> become_jobs_owner() {
    const MaybeCount id = leading_number(variable("SLURM_JOB_UID"));
    const passwd* const entry = id ? ::getpwuid(static_cast<uid_t>(*id)) : nullptr;
    if (entry == nullptr) return std::nullopt;
    const std::string name = entry->pw_name;
    const uid_t user = entry->pw_uid;
    const auto group = static_cast<gid_t>(leading_number(variable("SLURM_JOB_GID")).value_or(entry->pw_gid));
    ::setenv("HOME", entry->pw_dir, 1);
    const bool has_become = ::chdir("/") == 0 && ::initgroups(name.c_str(), group) == 0 &&
                            ::setresgid(group, group, group) == 0 && ::setresuid(user, user, user) == 0 &&
                            ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
    return has_become ? std::optional(name) : std::nullopt;
}

/// Empty if there is none.
std::string ask_for_verdict(const std::string& job) {
    Descriptor answer, its_output;
    if (!connect_pipe(answer, its_output)) return {};
    const pid_t child = ::fork();
    if (child == 0) {
        ::dup2(its_output.get(), STDOUT_FILENO);
        ::dup2(::open("/dev/null", O_WRONLY), STDERR_FILENO);
        // The owner can look into this process, so it gets no more of slurmd's environment than it needs.
        std::vector<std::string> kept;
        for (const char* name : {"HOME", "PATH", "TZ", "SLURM_CONF", "SLURM_CONF_SERVER"}) {
            if (!variable(name).empty()) kept.push_back(name + ('=' + std::string(variable(name))));
        }
        ::clearenv();
        for (std::string& entry : kept) ::putenv(entry.data());
        ::execl(program_beside_us("sextant").c_str(), "sextant", "site", "verdict", "--ended", job.c_str(),
                nullptr);
        ::_exit(127);
    }
    its_output = {};
    const std::string text = read_up_to(answer, most_verdict_bytes);
    answer = {};
    if (child > 0) ::waitpid(child, nullptr, 0);
    return text.ends_with(std::string(journal::verdict_closing) + '\n') ? text : "";
}

bool is_named_as_log(std::string_view path) {
    return path.ends_with(".out") || path.ends_with(".err") || path.ends_with(".log") ||
           path.ends_with(".o" + std::string(variable("SLURM_JOB_ID"))) ||
           path.ends_with(".e" + std::string(variable("SLURM_JOB_ID")));
}

void append_to_output(const VerdictNote& note, const std::string& verdict) {
    struct stat status{};
    const auto is_the_file = [&] {
        return S_ISREG(status.st_mode) && status.st_ino == note.inode && status.st_uid == ::getuid();
    };
    // Opening a device can itself do something.
    if (!is_named_as_log(note.output) || ::lstat(note.output.c_str(), &status) != 0 || !is_the_file()) return;
    const Descriptor file(
        ::open(note.output.c_str(), O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!file || ::fstat(file.get(), &status) != 0 || !is_the_file()) return;
    const std::string head = read_up_to(file, most_verdict_bytes);
    ::lseek(file.get(), static_cast<off_t>(excess(status.st_size, most_verdict_bytes)), SEEK_SET);
    const std::string tail = read_up_to(file, most_verdict_bytes);
    if ((head + tail).find('\0') != std::string::npos) return;
    write_whole(file, tail.empty() || tail.ends_with('\n') ? verdict : '\n' + verdict);
}

}  // namespace

void leave_note_for_verdict(const std::string& folder) {
    const std::string text =
        std::string(base_name(folder)) + '\n' + std::to_string(clock_ns(CLOCK_REALTIME) / ns_per_s) + '\n';
    const Descriptor cluster(::open((folder + "/..").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (journal::is_entry_name(verdict_note_name())) replace_file(cluster, verdict_note_name(), text);
}

std::string describe_output(int descriptor) {
    struct stat status{};
    if (::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return {};
    return std::to_string(status.st_ino) + '\n' + read_link("/proc/self/fd/" + std::to_string(descriptor));
}

void add_output_to_note(const journal::SiteSettings& site, const std::string& output) {
    const passwd* const user = ::getpwuid(::getuid());
    if (user == nullptr) return;
    const std::string note = cluster_folder_of(user->pw_name) + '/' + verdict_note_name();
    write_whole(journal::open_in_store(site.store, note, O_WRONLY | O_APPEND), output);
}

void give_verdict(const journal::SiteSettings& site) {
    const std::optional<std::string> user = become_jobs_owner();
    if (!user) return;
    ::umask(0027);
    const std::string cluster = cluster_folder_of(*user);
    const auto open_folder = [&](const std::string& below) {
        return journal::open_in_store(site.store, below, O_DIRECTORY);
    };
    const std::optional<VerdictNote> note = take_verdict_note(open_folder(cluster));
    if (!note) return;
    // Slurm gives this status after a timeout too, but no time limit is so brief.
    const bool is_brief = excess(clock_ns(CLOCK_REALTIME) / ns_per_s, note->start_s) < brief_job_s;
    if (is_brief && variable("SLURM_JOB_EXIT_CODE2") == "0:0") return;

    // To `sextant job`, an array's own id means all of it.
    const std::size_t dot = note->folder.find('.');
    const std::string job =
        dot == std::string::npos ? std::string(variable("SLURM_JOB_ID")) : note->folder.substr(dot + 1);
    if (job.find_first_not_of("0123456789_") != std::string::npos) return;
    const std::string verdict = ask_for_verdict(job);
    if (verdict.empty()) return log_site_fault("no verdict: `sextant site verdict` failed");
    if (!replace_file(open_folder(cluster + '/' + note->folder), std::string(journal::verdict_file), verdict))
        log_site_fault("cannot keep the verdict in the store");
    const std::string opt_out = site.store + '/' + *user + '/' + std::string(opt_out_file);
    if (site.verdict_in_output && ::access(opt_out.c_str(), F_OK) != 0) append_to_output(*note, verdict);
}

}  // namespace sextant::recorder
