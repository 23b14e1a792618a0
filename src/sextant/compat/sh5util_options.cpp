#include "sextant/compat/sh5util_options.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "sextant/base/io/output.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/model/fields.hpp"

namespace sextant::compat {
namespace {

constexpr std::string_view sh5util_help = R"(Usage sh5util [<OPTION>] -j <job[.stepid]>

Merges and extracts Slurm's HDF5 job profiles. This is Sextant's stand-in for Slurm's sh5util.

Modes (with none, node-step files are merged into a job file and then deleted):
 -E, --extract          Write a series as CSV; needs -s
 -I, --item-extract     Write one field across nodes or tasks as CSV; needs -s and -d
 -L, --list             Print the fields of a series; needs -s

Options:
 -j, --jobs JOB[.STEP]  One raw job id, and optionally a step: a number, batch, extern or interactive
 -i, --input FILE       The job file or node-step file to read (./job_JOB.h5)
 -o, --output FILE      Where to write (./job_JOB.h5, ./extract_JOB.csv or ./SERIES_ITEM_JOB.csv)
 -s, --series NAME      Energy, Filesystem, Network, Tasks or Task_RANK; Lustre in files from before 15.08
 -d, --data FIELD       A field that -L prints, in any case
 -l, --level LEVEL      Node:Totals (the default) or Node:TimeSeries
 -N, --node NAME        Only this node
 -p, --profiledir DIR   The folder of users' profile folders (ProfileHDF5Dir of acct_gather.conf)
 -u, --user USER        Whose job to merge (your own)
 -S, --savefiles        Keep the node-step files after a merge
 -v, --verbose          Say how the work was done
 -V, --version          Print the version
 -h, --help, --usage    Print this text

Example:
 sh5util -E -j 1025 -s Tasks -l Node:TimeSeries -o tasks.csv
)";

constexpr std::array<option, 18> sh5util_flags{{
    {"extract", no_argument, nullptr, 'E'},
    {"item-extract", no_argument, nullptr, 'I'},
    {"list", no_argument, nullptr, 'L'},
    {"data", required_argument, nullptr, 'd'},
    {"help", no_argument, nullptr, 'h'},
    {"jobs", required_argument, nullptr, 'j'},
    {"input", required_argument, nullptr, 'i'},
    {"level", required_argument, nullptr, 'l'},
    {"node", required_argument, nullptr, 'N'},
    {"output", required_argument, nullptr, 'o'},
    {"profiledir", required_argument, nullptr, 'p'},
    {"series", required_argument, nullptr, 's'},
    {"savefiles", no_argument, nullptr, 'S'},
    {"usage", no_argument, nullptr, 'U'},
    {"user", required_argument, nullptr, 'u'},
    {"verbose", no_argument, nullptr, 'v'},
    {"version", no_argument, nullptr, 'V'},
    {nullptr, 0, nullptr, 0},
}};

[[noreturn]] void refuse_option(const std::string& why) {
    throw Sh5utilFailure(Sh5utilFailure::general, "error: " + why);
}

void take_job(Sh5utilOptions& options, std::string_view text) {
    const std::size_t dot = text.find('.');
    const std::string_view job = text.substr(0, dot);
    const auto number = parse_integer(job);
    if (text.find(',') == std::string_view::npos) {
        if (job.find('_') != std::string_view::npos) {
            refuse_option("Job array IDs not supported, use regular job ID instead");
        }
        if (job.find('+') != std::string_view::npos)
            refuse_option("Het job IDs not supported, use regular job ID instead");
    }
    if (!number || *number < 0 || text.find(',') != std::string_view::npos || text.ends_with('.')) {
        refuse_option(fmt::format("Failed to parse job ID \"{}\": give one JOB or JOB.STEP", text));
    }
    options.job = static_cast<std::uint64_t>(*number);
    options.step = dot == std::string_view::npos ? "" : text.substr(dot + 1);
}

bool is_totals_level(std::string_view level) {
    if (equal_ignoring_case(level, "Node:Totals")) return true;
    if (equal_ignoring_case(level, "Node:TimeSeries")) return false;
    refuse_option(fmt::format("Bad value for --level=\"{}\": use Node:Totals or Node:TimeSeries", level));
}

std::string account_name(const std::string& user) {
    if (user_id(user)) return user;
    // The account may be gone, or belong to the cluster that the files came from; its folder then decides.
    const auto id = parse_integer(user);
    return id && std::in_range<std::uint32_t>(*id) ? user_name(static_cast<std::uint32_t>(*id)).value_or("")
                                                   : "";
}

void take_option(Sh5utilOptions& options, int letter, const std::string& value) {
    using Mode = Sh5utilOptions::Mode;
    switch (letter) {
        case 'E':
            options.mode = Mode::extract;
            break;
        case 'I':
            options.mode = Mode::item;
            break;
        case 'L':
            options.mode = Mode::list;
            break;
        case 'd':
            options.item = value;
            break;
        case 'j':
            take_job(options, value);
            break;
        case 'i':
            options.input = value;
            break;
        case 'l':
            options.totals = is_totals_level(value);
            break;
        case 'N':
            options.node = value == "*" ? "" : value;
            break;
        case 'o':
            options.output = value;
            break;
        case 'p':
            options.profile_folder = value;
            break;
        case 's':
            options.series = value;
            break;
        case 'S':
            options.keep_sources = true;
            break;
        case 'u':
            options.user = value;
            break;
        case 'v':
            options.verbose = true;
            break;
        default:
            throw Sh5utilFailure(Sh5utilFailure::general, "");  // getopt has said what is wrong.
    }
}

void resolve_user(Sh5utilOptions& options) {
    if (options.user.empty()) return;
    const std::string known = account_name(options.user);
    const std::string folder = options.profile_folder + "/" + options.user;
    if (!known.empty()) {
        options.user = known;
    } else if (options.profile_folder.empty() || ::access(folder.c_str(), F_OK) != 0) {
        refuse_option(fmt::format("No such user --uid=\"{}\"", options.user));
    }
}

void fill_in_names(Sh5utilOptions& options) {
    using Mode = Sh5utilOptions::Mode;
    const std::string job_file = fmt::format("./job_{}.h5", options.job);
    if (options.input.empty()) options.input = job_file;
    if (!options.output.empty()) return;
    if (options.mode == Mode::merge) options.output = job_file;
    if (options.mode == Mode::extract) options.output = fmt::format("./extract_{}.csv", options.job);
}

}  // namespace

std::string Sh5utilOptions::rank() const {
    if (!wants_tasks()) return {};
    std::string_view rest = std::string_view(series).substr(series.starts_with("Tasks") ? 5 : 4);
    if (rest.starts_with('/') || rest.starts_with('_')) rest.remove_prefix(1);
    return std::string(rest);
}

std::optional<Sh5utilOptions> parse_sh5util_options(int argc, char** argv) {
    // getopt starts its own messages with the first argument.
    std::string program = "sh5util";
    std::vector<char*> arguments(argv, argv + argc);
    arguments.front() = program.data();
    arguments.push_back(nullptr);

    Sh5utilOptions options;
    bool has_job = false;
    optind = 0;
    while (true) {
        const int letter = ::getopt_long(argc, arguments.data(), "d:Ehi:Ij:l:LN:o:p:s:Su:UvV",
                                         sh5util_flags.data(), nullptr);
        if (letter == -1) break;
        if (letter == 'h' || letter == 'U' || letter == 'V') {
            write_file({}, letter == 'V' ? "sextant " SEXTANT_VERSION "\n" : sh5util_help);
            return std::nullopt;
        }
        has_job = has_job || letter == 'j';
        take_option(options, letter, optarg != nullptr ? optarg : "");
    }
    resolve_user(options);
    if (!has_job) refuse_option("JobID must be specified.");
    if (options.mode == Sh5utilOptions::Mode::merge && !(options.series.empty() && options.item.empty())) {
        refuse_option("--series and --data need -E, -I or -L; without one, files are merged and deleted");
    }
    fill_in_names(options);
    return options;
}

void check_series_and_item(const Sh5utilOptions& options, bool legacy) {
    using Mode = Sh5utilOptions::Mode;
    const std::string& series = options.series;
    const bool known = options.wants_tasks() || series == "Energy" || series == "Network" ||
                       series == "Filesystem" || (legacy && series == "Lustre");
    if (!series.empty() && !known) refuse_option(fmt::format("Bad value for --series=\"{}\"", series));
    if (options.mode == Mode::item && options.item.empty()) {
        throw Sh5utilFailure(Sh5utilFailure::fatal, "fatal: Must specify data option --data ");
    }
    if (series.empty() && !(legacy && options.mode == Mode::extract)) {
        throw Sh5utilFailure(Sh5utilFailure::fatal, "fatal: Must specify series option --series");
    }
}

bool names_item(std::string_view typed, std::string_view field) {
    return profile::plain_field_name(typed) == profile::plain_field_name(field);
}

}  // namespace sextant::compat
