#include "recorder/in_job.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <array>

#include "journal/places.hpp"
#include "sextant/scheduler/list.hpp"

#define SEXTANT_DECLARE_IN_JOB(name)     \
    namespace sextant::name {            \
    extern const recorder::InJob in_job; \
    }
#define SEXTANT_IN_JOB_ADDRESS(name) &name::in_job,

SEXTANT_SCHEDULERS(SEXTANT_DECLARE_IN_JOB)

namespace sextant::recorder {

void JobFacts::set_id(Count number, MaybeCount task) {
    id = task ? journal::number_for_task(number, *task) : number;
    if (task) array_id = number;
    array_task = task;
}

void JobFacts::set_period(const std::string& file, MaybeCount limit_s) {
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0) return;
    start_s = static_cast<Count>(status.st_mtime);
    if (limit_s > 0) end_s = *start_s + limit_s.value_or(0);
}

std::span<const InJob* const> all_in_job() {
    static constexpr std::array all{SEXTANT_SCHEDULERS(SEXTANT_IN_JOB_ADDRESS)};
    return all;
}

std::optional<JobFacts> find_job() {
    for (const InJob* scheduler : all_in_job()) {
        std::optional<JobFacts> job = scheduler->find();
        if (!job) continue;
        job->scheduler = scheduler;
        return job;
    }
    return std::nullopt;
}

bool is_this_host(std::string_view name) {
    utsname host{};
    ::uname(&host);
    std::string_view own = host.nodename;
    return take_word(name, '.') == take_word(own, '.');
}

}  // namespace sextant::recorder
