// Writes a synthetic `sacct --parsable2` dump: three rows of 19 columns for each job. The jobs fill a year,
// or one month of a history that has so many in each.

#include <fmt/format.h>

#include <cstdint>
#include <exception>
#include <iterator>
#include <random>
#include <string>

#include "sextant/base/io/output.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/time/instant.hpp"

namespace {

std::string slurm_duration(std::int64_t seconds) {
    const std::string days = seconds < 86400 ? "" : fmt::format("{}-", seconds / 86400);
    return fmt::format("{}{:02}:{:02}:{:02}", days, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

std::string cpu_duration(std::int64_t seconds) {
    return seconds < 3600 ? fmt::format("{:02}:{:02}.250", seconds / 60, seconds % 60)
                          : slurm_duration(seconds);
}

std::string slurm_time(sextant::Instant instant) {
    const sextant::CivilTime time = sextant::to_civil(instant);
    return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}", time.year, time.month, time.day, time.hour,
                       time.minute, time.second);
}

std::string job_rows(std::int64_t id, sextant::Instant submit, std::mt19937_64& random) {
    const auto below = [&](std::int64_t limit) {
        return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(limit));
    };
    const std::int64_t user = below(500);
    const std::int64_t cpus = std::int64_t{1} << below(7);
    const std::int64_t elapsed = 10 + below(std::int64_t{60} << below(11));
    const sextant::Instant started = submit + below(7200);
    const std::string start = slurm_time(started);
    const std::string ending =
        fmt::format("{}|{}|{}", start, slurm_time(started + elapsed), slurm_duration(elapsed));
    const std::string used = cpu_duration(elapsed * cpus * (5 + below(95)) / 100);
    const char* state = below(10) == 0 ? "FAILED|1:0" : "COMPLETED|0:0";
    const std::string tres = fmt::format("cpu={},mem={}G,node=1", cpus, 2 * cpus);
    const std::int64_t account = user % 40;

    std::string rows =
        fmt::format("{}|run_{}|user{}|project{}|part{}|{}|{}|{}|1-00:00:00|1|{}||{}G||{}|billing={},{}\n", id,
                    below(100000), user, account, user % 4, state, slurm_time(submit), ending, cpus, 2 * cpus,
                    used, cpus, tres);
    fmt::format_to(std::back_inserter(rows),
                   "{}.batch|batch||project{}||{}|{}|{}||1|{}|1||{}K|00:00.050|{}\n", id, account, state,
                   start, ending, cpus, 4000 + below(9000), tres);
    fmt::format_to(std::back_inserter(rows), "{}.0|solver||project{}||{}|{}|{}||1|{}|{}||{}K|{}|{}\n", id,
                   account, state, start, ending, cpus, cpus, 20000 + below(2'000'000), used, tres);
    return rows;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::int64_t jobs = argc == 3 || argc == 4 ? sextant::parse_integer(argv[1]).value_or(0) : 0;
    const std::int64_t month = argc == 4 ? sextant::parse_integer(argv[3]).value_or(-1) : 0;
    if (jobs <= 0 || month < 0)
        throw std::invalid_argument("usage: make_sacct_dump JOBS FILE [MONTH FROM 0]");
    constexpr sextant::Instant new_year = 1735689600;
    const std::int64_t length_s = std::int64_t{365} * 86400 / (argc == 4 ? 12 : 1);
    sextant::Output output(argv[2]);
    output.write(
        "JobID|JobName|User|Account|Partition|State|ExitCode|Submit|Start|End|Elapsed|Timelimit|NNodes|"
        "AllocCPUS|NTasks|ReqMem|MaxRSS|TotalCPU|AllocTRES\n");
    std::mt19937_64 random(static_cast<std::uint64_t>(jobs + month));
    for (std::int64_t index = 0; index < jobs; ++index) {
        const std::int64_t place = (month * jobs) + index;
        output.write(job_rows(1'000'000 + place, new_year + (place * length_s / jobs), random));
    }
    output.commit();
    return 0;
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputc('\n', stderr);
    return 1;
}
