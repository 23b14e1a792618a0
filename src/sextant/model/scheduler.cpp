#include "sextant/model/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sextant::accounting {

std::optional<std::uint8_t> scheduler_named(std::string_view name) {
    if (name.empty()) return 0;
    const auto found = std::ranges::find(all_schedulers, name, &Scheduler::name);
    if (found == all_schedulers.end()) return std::nullopt;
    return static_cast<std::uint8_t>(found - all_schedulers.begin());
}

std::string_view Scheduler::reworded(std::string_view key, std::string_view plain) const {
    const auto found = std::ranges::find(wordings, key, &Wording::key);
    return found == wordings.end() ? plain : found->text;
}

std::string_view reworded(const Run& run, std::string_view key, std::string_view plain) {
    return run.is_scheduled() ? scheduler_of(run).reworded(key, plain) : plain;
}

Wait explain_wait(const Run& run) {
    const Scheduler& scheduler = scheduler_of(run);
    return scheduler.explain_wait != nullptr ? scheduler.explain_wait(run)
                                             : Wait{.clause = "the record does not say why"};
}

std::string spell_requests(const Scheduler& scheduler, const Run& run, std::vector<Request>& requests,
                           std::vector<std::string>& notes) {
    std::string remark = scheduler.spell(run, requests);
    for (Request& request : requests) {
        request.line = fmt::format("{} {}", scheduler.directive, request.words);
        if (!request.words.empty()) continue;
        notes.push_back(fmt::format("Ask for {} ({}). {}", in_plain_words(request, run.nodes.value_or(1) > 1),
                                    request.basis, request.obstacle));
    }
    std::erase_if(requests, [](const Request& request) { return request.words.empty(); });
    return remark;
}

}  // namespace sextant::accounting
