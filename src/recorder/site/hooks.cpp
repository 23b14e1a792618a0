#include "recorder/site/hooks.hpp"

#include <pwd.h>
#include <syslog.h>

#include <csignal>

#include "journal/site_trust.hpp"
#include "recorder/identity.hpp"
#include "recorder/sampler.hpp"
#include "recorder/steps.hpp"

namespace sextant::recorder {
namespace {

constexpr Count prolog_within_ms = 2000;
constexpr Count note_within_ms = 500;
constexpr Count verdict_within_ms = 10'000;
constexpr Count last_sample_within_ms = 2000;
/// docs/site-hook.sh gives the task epilog the job's error file as this descriptor, where no message goes.
constexpr int jobs_error_file = 3;

/// In a process of its own, which is left behind if a file system does not even let it die.
void work_for_at_most(Count limit_ms, const std::function<void()>& work) {
    Descriptor ours, theirs;
    const pid_t child = connect_sockets(ours, theirs) ? ::fork() : -1;
    if (child < 0) return;
    if (child == 0) {
        ::setsid();
        close_descriptors_except({theirs.get()});
        fill_standard_descriptors();
        work();
        ::_exit(0);
    }
    theirs = {};
    const bool has_ended = wait_readable(ours.get(), limit_ms);
    ::kill(-child, SIGKILL);
    ::kill(child, SIGKILL);
    if (!has_ended) log_site_fault("gave up waiting for the store or for Slurm");
}

void forget_users_settings() {
    std::vector<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (text.starts_with("SEXTANT_")) names.emplace_back(text.substr(0, text.find('=')));
    }
    for (const std::string& name : names) ::unsetenv(name.c_str());
}

bool is_batch_script() {
    return variable("SLURM_STEP_ID").empty();
}

void record_for_site(const journal::SiteSettings& site, pid_t task, Descriptor gate) {
    const passwd* const user = ::getpwuid(::getuid());
    if (user == nullptr || !site.records(user->pw_name, variable("SLURM_JOB_PARTITION"))) return;
    const std::string name = user->pw_name;
    // A site that runs the hook twice still gets one recording.
    const Descriptor claim = claim_for_site(task);
    if (!claim) return;
    const Descriptor unfinished = claim_name("site " + name_of_task());
    // Only one recorder of a process may take its stacks.
    const Descriptor stacks = site.stacks ? claim_recording_of(task) : Descriptor();
    // The job goes on from here, so a store that hangs holds up only us.
    gate = {};

    const Options options{.store_folder = site.store + '/' + name, .takes_stacks = static_cast<bool>(stacks)};
    ::umask(options.mask());
    struct stat status{};
    if (::lstat(options.store_folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != ::getuid())
        return log_site_fault("not recorded: " + options.store_folder + " is missing, or not the user's");
    const std::string program = wait_for_program(task);
    Sampler sampler(options, {.command = task}, find_identity(options, task), program);
    if (site.verdict && is_batch_script() && make_folder(sampler.folder(), true))
        leave_note_for_verdict(sampler.folder());
    sampler.follow_task();
    if (!sampler.is_written() && leading_number(variable("SLURM_PROCID")).value_or(0) == 0)
        log_site_fault("not wholly recorded: cannot write in " + sampler.folder());
}

}  // namespace

void log_site_fault(const std::string& text) {
    // A syslog that is stuck must not hold up a hook.
    if (::fork() != 0) return;
    ::setsid();
    close_descriptors_except({});
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::alarm(1);
    ::openlog("sextant", 0, LOG_DAEMON);
    const auto job = static_cast<unsigned long>(leading_number(variable("SLURM_JOB_ID")).value_or(0));
    ::syslog(LOG_WARNING, "job %lu: %s", job, text.c_str());
    ::_exit(0);
}

void run_site_hook(std::string_view hook) {
    const std::string output = hook == "task-epilog" ? describe_output(jobs_error_file) : "";
    fill_standard_descriptors();
    forget_users_settings();
    // Slurm kills what is left of a step once its epilogs have ended.
    if (hook == "task-epilog") wait_for_release("site " + name_of_task(), last_sample_within_ms);

    if (const std::string fault = journal::distrust_of_site_file(); !fault.empty())
        return log_site_fault(fault);
    const journal::SiteSettings site = journal::read_site_settings(journal::site_file);
    if (site.store.empty()) return;
    if (hook == "task-prolog") {
        start_beside_task(prolog_within_ms,
                          [&](pid_t task, Descriptor gate) { record_for_site(site, task, std::move(gate)); });
    } else if (hook == "task-epilog" && site.verdict_in_output && is_batch_script()) {
        work_for_at_most(note_within_ms, [&] { add_output_to_note(site, output); });
    } else if (hook == "prolog") {
        work_for_at_most(prolog_within_ms, [&] { make_users_folder(site); });
    } else if (hook == "epilog" && site.verdict) {
        work_for_at_most(verdict_within_ms, [&] { give_verdict(site); });
    }
}

}  // namespace sextant::recorder
