#include "sextant/scheduler/list.hpp"

#include <array>

#include "sextant/model/scheduler.hpp"

#define SEXTANT_DECLARE_SCHEDULER(name)           \
    namespace sextant::name {                     \
    extern const accounting::Scheduler scheduler; \
    }
#define SEXTANT_SCHEDULER_ADDRESS(name) &name::scheduler,

SEXTANT_SCHEDULERS(SEXTANT_DECLARE_SCHEDULER)

namespace sextant::accounting {
namespace {

constexpr std::array scheduler_list{SEXTANT_SCHEDULERS(SEXTANT_SCHEDULER_ADDRESS)};

}  // namespace

constinit const std::span<const Scheduler* const> all_schedulers = scheduler_list;

}  // namespace sextant::accounting
