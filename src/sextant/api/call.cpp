#include "sextant/api/call.hpp"

#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/stop.hpp"
#include "sextant/query.hpp"

namespace sextant::api {

void run_call(const Options& options, const std::function<void(const Context&)>& work) {
    using Level = Diagnostics::Level;
    std::string unheeded_damage;
    Diagnostics diagnostics([&](Level level, std::string_view message) {
        if (level == Level::detail) return;
        if (options.on_message) {
            const MessageKind remark = level == Level::note ? MessageKind::note : MessageKind::warning;
            options.on_message(level == Level::damage ? MessageKind::damage : remark, message);
        } else if (level == Level::damage && unheeded_damage.empty()) {
            unheeded_damage = message;
        }
    });
    try {
        work({diagnostics, options.threads == 0 ? default_thread_count() : options.threads,
              options.time_zone.empty() ? Zone::local() : Zone::named(options.time_zone)});
    } catch (const sextant::UsageError& error) {
        throw UsageError(error.what());
    } catch (const Stopped& stopped) {
        throw Error(stopped.what());
    } catch (const sextant::Error& error) {
        throw Error(error.what());
    }
    if (!unheeded_damage.empty()) throw Error(unheeded_damage);
}

std::string_view version() {
    return SEXTANT_VERSION;
}

}  // namespace sextant::api
