#include "sextant/scheduler/spelling.hpp"

#include <algorithm>
#include <cmath>

#include "sextant/base/text/units.hpp"
#include "sextant/import/records/digits.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {

Request* request_for(std::vector<Request>& requests, Request::Of of) {
    const auto found = std::ranges::find(requests, of, &Request::of);
    return found == requests.end() ? nullptr : &*found;
}

void spell_as(Request& request, std::string_view option, std::string value, std::string words,
              std::string_view replaces) {
    request.option = option;
    request.value = std::move(value);
    request.words = std::move(words);
    request.replaces = replaces.empty() ? option : replaces;
}

void keep_to_one_node(const Run& run, std::vector<Request>& requests) {
    std::erase_if(requests, [](const Request& request) { return request.of == Request::Of::tasks; });
    for (Request& request : requests) {
        if (request.of <= Request::Of::cpus && run.nodes.value_or(0) != 1)
            request.obstacle = "See that the job's ranks and memory still fit.";
    }
}

std::optional<double> memory_to_write(const Run& run, std::vector<Request>& requests) {
    const OwnRequest own = run.request();
    std::optional<double> parts = own.memory_parts.get();
    const Maybe<double> held = run.has_virtual_limit() ? own.virtual_limit_bytes : run.mem_alloc_bytes;
    if (const Request* cpus = request_for(requests, Request::Of::cpus);
        cpus != nullptr && cpus->obstacle.empty() && run.mem_per_cpu && parts && held) {
        parts = cpus->amount;
        if (request_for(requests, Request::Of::memory) == nullptr)
            requests.insert(requests.begin() + (cpus - requests.data()) + 1,
                            {Request::Of::memory, *held, "as much in all, on fewer slots"});
    }
    const Request* memory = request_for(requests, Request::Of::memory);
    if (memory == nullptr || parts.value_or(0) <= 0) return std::nullopt;
    return std::ceil(memory->amount / parts.value_or(1) / mib) * mib;
}

std::optional<JobId> take_bracketed_id(std::string_view& text) {
    const auto number = narrow<std::uint32_t>(Maybe(take_digits(text)));
    if (!number) return std::nullopt;
    if (!take_char(text, '[') || take_char(text, ']')) return JobId{*number};
    const auto task = narrow<std::uint32_t>(Maybe(take_digits(text)));
    if (!task || !take_char(text, ']')) return std::nullopt;
    return JobId{*number, *task, JobId::Kind::array_task};
}

}  // namespace sextant::accounting
