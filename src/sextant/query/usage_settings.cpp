#include "sextant/query/usage_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "sextant/analysis/usage/periods.hpp"
#include "sextant/analysis/usage/site_capacity.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/input/site.hpp"
#include "sextant/model/batch_script.hpp"

namespace sextant::query {
namespace {

/// The entries of one "NAME=VALUE,...".
class SiteSetting {
public:
    /// A lone value is that of the first of `amounts`.
    SiteSetting(std::string_view flag, std::string_view text, const std::vector<std::string_view>& amounts,
                const std::vector<std::string_view>& scopes)
        : place_(fmt::format("{} {}", flag, text)) {
        const bool is_lone = text.find_first_of("=,") == std::string_view::npos;
        for (const std::string_view entry : split(text, ",")) {
            const std::size_t equals = entry.find('=');
            std::string name =
                is_lone ? std::string(amounts.front()) : to_lower(trim(entry.substr(0, equals)));
            if (name == "gres/gpu") name = "gpu";
            const std::string_view value = trim(entry.substr(equals + 1));
            if (std::ranges::count(amounts, name) + std::ranges::count(scopes, name) == 0 || value.empty() ||
                (!is_lone && equals == std::string_view::npos)) {
                throw fault(fmt::format("'{}' is not NAME=VALUE with one of {}, {}", entry,
                                        fmt::join(amounts, ", "), fmt::join(scopes, ", ")));
            }
            if (!values_.emplace(name, value).second) throw fault(name + " is given twice");
        }
        if (std::ranges::none_of(amounts, [this](std::string_view name) { return values_.contains(name); }))
            throw fault(fmt::format("give one of {}", fmt::join(amounts, ", ")));
    }

    [[nodiscard]] std::string text(std::string_view name) const {
        const auto found = values_.find(name);
        return found == values_.end() ? "" : found->second;
    }

    [[nodiscard]] std::optional<double> number(std::string_view name) const {
        constexpr double largest = 1e15;
        if (!values_.contains(name)) return std::nullopt;
        const auto value = parse_real(text(name));
        if (!value || *value < 0 || *value > largest)
            throw fault(fmt::format("'{}' is not a number from 0 to {}", text(name), largest));
        return value;
    }

    [[nodiscard]] UsageError fault(std::string_view cause) const {
        return UsageError{fmt::format("{}: {}", place_, cause)};
    }

private:
    std::string place_;
    std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace

std::vector<analysis::Rate> parse_rates(std::span<const std::string> settings) {
    const std::vector<std::string_view> scopes{"cluster", "partition", "qos", "account"};
    std::vector<analysis::Rate> rates;
    for (const std::string& text : settings) {
        const SiteSetting setting("--rate", text, {"billing", "cpu", "gpu", "mem"}, scopes);
        analysis::Rate rate{{},
                            setting.number("billing").value_or(0),
                            setting.number("cpu").value_or(0),
                            setting.number("gpu").value_or(0),
                            setting.number("mem").value_or(0)};
        for (const std::string_view name : scopes) {
            if (!setting.text(name).empty())
                rate.scope.emplace_back(analysis::usage_keys_named({std::string(name)}).front(),
                                        setting.text(name));
        }
        if (std::ranges::count(rates, rate.scope, &analysis::Rate::scope) > 0)
            throw setting.fault("those jobs already have a rate; join the two with a comma");
        rates.push_back(std::move(rate));
    }
    std::ranges::stable_sort(rates, std::greater(),
                             [](const analysis::Rate& rate) { return rate.scope.size(); });
    return rates;
}

std::vector<analysis::CapacityPool> parse_capacity(std::span<const std::string> settings) {
    std::vector<analysis::CapacityPool> pools;
    std::set<std::vector<std::string>> scopes;
    for (const std::string& text : settings) {
        const SiteSetting setting("--capacity", text, {"cpu", "gpu", "mem"},
                                  {"cluster", "partition", "node"});
        const auto bytes = batch::parse_memory_bytes(setting.text("mem"));
        if (!bytes && !setting.text("mem").empty())
            throw setting.fault("mem is not a size such as 512G or 4T");
        const auto& pool =
            pools.emplace_back(analysis::CapacityPool{{setting.number("cpu"), setting.number("gpu"), bytes},
                                                      setting.text("cluster"),
                                                      setting.text("partition"),
                                                      setting.text("node")});
        if (!scopes.insert({pool.cluster, pool.partition, pool.node}).second)
            throw setting.fault("that capacity is already given; join the two with a comma");
    }
    return pools;
}

std::vector<analysis::CapacityPool> ask_for_capacity(std::span<const std::string> clusters, Instant since,
                                                     const Context& context) {
    static const std::string this_cluster;
    std::vector<analysis::CapacityPool> pools;
    for (const std::string& cluster : clusters.empty() ? std::span(&this_cluster, 1) : clusters) {
        std::set<std::string> names;
        double cpus = 0;
        double gpus = 0;
        const std::vector<SiteNode> nodes = input::site_nodes(cluster, context);
        for (const SiteNode& node : nodes) {
            if (!names.insert(node.name).second) continue;
            cpus += node.cpus;
            gpus += node.gpus;
        }
        const std::vector<SiteSize> known = input::site_sizes(cluster, context);
        std::span sizes(known);
        while (sizes.size() > 1 && sizes[1].since <= since) sizes = sizes.subspan(1);
        std::ranges::move(analysis::pools_of_site(cluster, nodes, sizes), std::back_inserter(pools));
        std::string past = sizes.empty() ? "; sacctmgr does not say whether it had others before" : "";
        if (sizes.size() > 1)
            past = "; before " + context.zone.format_clock(sizes.back().since) + ", as sacctmgr remembers it";
        context.diagnostics.note(
            fmt::format("capacity of {} as sinfo lists it today: {}, {} CPUs and {} GPUs{}",
                        cluster.empty() ? "this cluster" : cluster, count_of(names.size(), "node"),
                        format_number(cpus), format_number(gpus), past));
    }
    return pools;
}

analysis::HeldSpan parse_month(const std::string& text, const Zone& zone) {
    const bool is_relative = text == "this" || text == "last";
    const auto month = analysis::period_labelled(analysis::UsageKey::month,
                                                 is_relative ? zone.format(now(), "%Y-%m") : text, zone);
    if (!month)
        throw UsageError(fmt::format("--month: '{}' is not a month; use 2026-03, this or last", text));
    return text == "last" ? analysis::period_before(*month, zone) : *month;
}

}  // namespace sextant::query
