#include "sextant/base/diagnostics.hpp"

namespace sextant {

void Diagnostics::report(Level level, std::string_view message) {
    const std::lock_guard lock(mutex_);
    if (level == Level::damage) ++damage_count_;
    if (sink_) sink_(level, message);
}

void Diagnostics::once(Level level, std::string_view topic, std::string_view message) {
    {
        const std::lock_guard lock(mutex_);
        if (!topics_.emplace(topic).second) return;
    }
    report(level, message);
}

std::size_t Diagnostics::damage_count() const {
    const std::lock_guard lock(mutex_);
    return damage_count_;
}

}  // namespace sextant
