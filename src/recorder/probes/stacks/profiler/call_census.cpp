#include "recorder/probes/stacks/profiler/call_census.hpp"

namespace sextant::recorder {

void CallCensus::begin(Subject& subject) {
    *this = {};
    calls_ = file_call_addresses(subject);
    for (const auto& [address, call] : calls_) waiting_.push_back(address);
}

void CallCensus::go_on(pid_t thread, const PerfRing& ring, Count now_ms) {
    constexpr std::size_t at_once = 3;
    constexpr Count turn_ms = 80;
    if (now_ms < turn_ends_ms_) return;
    turn_ends_ms_ = now_ms + turn_ms;
    for (const auto& [address, tripwire] : std::exchange(tripwires_, {})) {
        const FileCall& call = *calls_.at(address);
        const std::optional<Tripwire::Reading> reading = tripwire.read();
        if (!reading || reading->cpu_ns == 0 || call.kind != journal::CallKind::metadata) continue;
        // One variant may call another.
        double& rate = rates_[call.call];
        rate = std::max(
            rate, static_cast<double>(reading->passes * ns_per_s) / static_cast<double>(reading->cpu_ns));
    }
    for (; !waiting_.empty() && tripwires_.size() < at_once; waiting_.pop_back())
        tripwires_.try_emplace(waiting_.back(), thread, waiting_.back(), ring);
}

const FileCall* CallCensus::call_at(Count address) const {
    const auto found = calls_.find(address);
    return found != calls_.end() ? found->second : nullptr;
}

std::optional<double> CallCensus::metadata_rate() const {
    std::optional<double> sum;
    for (const auto& [call, rate] : rates_) sum = sum.value_or(0) + rate;
    return sum;
}

}  // namespace sextant::recorder
