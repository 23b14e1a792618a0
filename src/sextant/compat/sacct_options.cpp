#include "sextant/compat/sacct_options.hpp"

#include <fmt/format.h>
#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "sextant/base/error.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/scheduler/slurm/text_log/record.hpp"

// Options are parsed before any thread starts.
// NOLINTBEGIN(concurrency-mt-unsafe)
namespace sextant::compat {
namespace {

enum SacctLongOption : std::uint16_t {
    with_duplicates = 256,
    without_duplicates,
    without_header,
    with_log_version
};

constexpr auto sacct_long_options = std::to_array<option>({
    {"all", no_argument, nullptr, 'a'},
    {"Account", no_argument, nullptr, 'A'},
    {"brief", no_argument, nullptr, 'b'},
    {"dump", no_argument, nullptr, 'd'},
    {"duplicates", no_argument, nullptr, with_duplicates},
    {"expire", required_argument, nullptr, 'e'},
    {"fields", required_argument, nullptr, 'F'},
    {"file", required_argument, nullptr, 'f'},
    {"formatted_dump", no_argument, nullptr, 'O'},
    {"gid", required_argument, nullptr, 'g'},
    {"group", required_argument, nullptr, 'g'},
    {"help", no_argument, nullptr, 'h'},
    {"help-fields", no_argument, nullptr, 'h'},
    {"jobs", required_argument, nullptr, 'j'},
    {"log-version", required_argument, nullptr, with_log_version},
    {"long", no_argument, nullptr, 'l'},
    {"noduplicates", no_argument, nullptr, without_duplicates},
    {"noheader", no_argument, nullptr, without_header},
    {"partition", required_argument, nullptr, 'p'},
    {"raw", no_argument, nullptr, 'r'},
    {"stat", no_argument, nullptr, 'S'},
    {"state", required_argument, nullptr, 's'},
    {"total", no_argument, nullptr, 't'},
    {"uid", required_argument, nullptr, 'u'},
    {"usage", no_argument, nullptr, 'h'},
    {"user", required_argument, nullptr, 'u'},
    {"verbose", no_argument, nullptr, 'v'},
    {"version", no_argument, nullptr, 'V'},
    {nullptr, 0, nullptr, 0},
});

std::uint32_t sacct_number(std::string_view text, std::string_view what) {
    const auto number = parse_integer(text);
    if (!number || *number < 0 || *number > accounting::log_minus_one) {
        throw UsageError(fmt::format("Invalid {}: {}", what, text));
    }
    return static_cast<std::uint32_t>(*number);
}

SacctOptions::Selection sacct_selection(std::string_view text) {
    const std::size_t dot = text.find('.');
    const std::uint32_t job = sacct_number(text.substr(0, dot), "job id");
    if (dot == std::string_view::npos) return {job, std::nullopt};
    const std::string_view step = text.substr(dot + 1);
    if (step == "batch") return {job, accounting::log_batch_step};
    return {job, step == "extern" ? accounting::log_extern_step : sacct_number(step, "step id")};
}

std::uint32_t sacct_state(std::string_view text) {
    using accounting::State;
    std::optional<State> state = accounting::state_named(text);
    if (equal_ignoring_case(text, "p")) state = State::pending;
    if (equal_ignoring_case(text, "su")) state = State::suspended;
    if (!state) throw UsageError(fmt::format("Invalid state: {}", text));
    return accounting::log_state(*state);
}

std::uint32_t sacct_user(const char* text) {
    const auto id = user_id(text);
    return id ? *id : sacct_number(text, "user id");
}

std::uint32_t sacct_group(const char* text) {
    const auto id = group_id(text);
    return id ? *id : sacct_number(text, "group id");
}

/// What is settled only once all options are known.
struct SacctChoices {
    std::vector<std::string> jobs;
    std::vector<std::string> states;
    std::vector<std::string> fields;
    std::string_view preset;
    std::optional<bool> duplicates;
    bool all_users = false;
};

void take_sacct_option(int letter, SacctOptions& options, SacctChoices& choices) {
    switch (letter) {
        case 'a':
            choices.all_users = true;
            break;
        case 'A':
            choices.preset = "jobid,jobname,start,end,cpu,vsize_short,status,exitcode";
            break;
        case 'b':
            choices.preset = "jobid,status,exitcode";
            break;
        case 'l':
            choices.preset =
                "jobid,jobname,partition,vsize,rss,pages,cputime,ntasks,ncpus,elapsed,status,exitcode";
            break;
        case 'd':
            options.mode = SacctOptions::Mode::dump;
            break;
        case 'O':
            options.mode = SacctOptions::Mode::formatted_dump;
            break;
        case 'h':
            options.mode = SacctOptions::Mode::help;
            break;
        case 'V':
            options.mode = SacctOptions::Mode::version;
            break;
        case 'f':
            options.file = optarg;
            break;
        case 'F':
            append_items(choices.fields, optarg);
            break;
        case 'j':
            append_items(choices.jobs, optarg);
            break;
        case 's':
            append_items(choices.states, optarg);
            break;
        case 'p':
            append_items(options.partitions, optarg);
            break;
        case 'u':
            options.uid = sacct_user(optarg);
            break;
        case 'g':
            options.gid = sacct_group(optarg);
            break;
        case 'r':
            options.raw = true;
            break;
        case 't':
            options.totals_only = true;
            break;
        case 'v':
            ++options.verbosity;
            break;
        case 'P':
            break;
        case with_duplicates:
            choices.duplicates = true;
            break;
        case without_duplicates:
            choices.duplicates = false;
            break;
        case without_header:
            options.header = false;
            break;
        case with_log_version:
            options.log_version = optarg;
            break;
        case 'e':
            throw UsageError("--expire is not supported: it rewrites the log and needs a Slurm controller");
        case 'S':
            throw UsageError("--stat is not supported: it asks a running Slurm controller; use sstat");
        default:
            throw UsageError("see --help for the options");
    }
}

}  // namespace

SacctOptions parse_sacct_options(int argc, char** argv) {
    SacctOptions options;
    SacctChoices choices;
    optind = 0;
    for (int letter = 0; (letter = getopt_long(argc, argv, "aAbde:F:f:g:hj:lOPp:rs:StUu:Vv",
                                               sacct_long_options.data(), nullptr)) != -1;) {
        take_sacct_option(letter == 'U' ? 'h' : letter, options, choices);
    }
    if (optind < argc)
        throw UsageError(fmt::format("unexpected argument '{}'; name the log with -f", argv[optind]));

    for (const auto& job : choices.jobs) options.jobs.push_back(sacct_selection(job));
    for (const auto& state : choices.states) options.states.push_back(sacct_state(state));
    append_items(options.fields, choices.preset);
    options.fields.insert(options.fields.end(), choices.fields.begin(), choices.fields.end());
    if (options.fields.empty()) append_items(options.fields, "jobid,jobname,partition,ncpus,status,exitcode");
    options.duplicates = choices.duplicates.value_or(options.jobs.empty());
    if (!options.uid && !choices.all_users && getuid() != 0) options.uid = getuid();
    return options;
}
// NOLINTEND(concurrency-mt-unsafe)

bool SacctOptions::wants(std::uint32_t job, std::uint32_t user, std::uint32_t group,
                         std::string_view partition) const {
    const auto is_job = [job](const Selection& each) { return each.job == job; };
    const auto is_partition = [partition](const std::string& each) {
        return equal_ignoring_case(each, partition);
    };
    return uid.value_or(user) == user && gid.value_or(group) == group &&
           (jobs.empty() || std::any_of(jobs.begin(), jobs.end(), is_job)) &&
           (partitions.empty() || std::any_of(partitions.begin(), partitions.end(), is_partition));
}

bool SacctOptions::wants_state(std::uint32_t state) const {
    return states.empty() || std::find(states.begin(), states.end(), state) != states.end();
}

bool SacctOptions::wants_whole(std::uint32_t job) const {
    return jobs.empty() || std::any_of(jobs.begin(), jobs.end(), [job](const Selection& each) {
               return each.job == job && !each.step;
           });
}

bool SacctOptions::names_step(std::uint32_t job, std::uint32_t step) const {
    return std::any_of(jobs.begin(), jobs.end(),
                       [job, step](const Selection& each) { return each.job == job && each.step == step; });
}

std::string_view sacct_help() {
    return R"(Usage: sacct -f LOG [OPTION...]
Lists the jobs of a Slurm text accounting log (1.1 to 20.02), as sacct 1.2 did.

  -f, --file FILE         the log; may be compressed, or - for standard input
  -a, --all               every user's jobs (the default for root only)
  -u, --user USER         one user's jobs, by name or number
  -g, --group GROUP       one group's jobs, by name or number
  -j, --jobs J[.S],...    these jobs or steps; implies --noduplicates
  -p, --partition LIST    jobs in these partitions
  -s, --state LIST        jobs in these states: p, r, su, cd, ca, f, to, nf
      --duplicates        show jobs whose id was used again; --noduplicates hides them
  -b, --brief             a few columns; -l, --long and -A, --Account give other sets
  -F, --fields LIST       these columns
  -t, --total             no rows for steps
      --noheader          no heading
  -r, --raw               start, end and vsize_short as plain numbers
  -d, --dump              the assembled records
  -O, --formatted_dump    each line of the log, field by field
      --log-version X.Y   the release that wrote the log, which settles its units
  -v, --verbose           say what was assumed; twice, name odd records

Example: sacct -a -l -f slurm_accounting.log
)";
}

}  // namespace sextant::compat
