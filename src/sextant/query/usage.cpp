#include "sextant/query/usage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <future>
#include <utility>

#include "sextant/analysis/usage/periods.hpp"
#include "sextant/analysis/usage/row_limit.hpp"
#include "sextant/analysis/usage/totals.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/query/columns/usage.hpp"
#include "sextant/query/configuration.hpp"
#include "sextant/query/usage_order.hpp"
#include "sextant/query/usage_settings.hpp"

namespace sextant::query {
namespace {

using analysis::UsageKey;
using analysis::UsageQuery;
using analysis::UsageRow;

accounting::ReadOptions usage_read_options(const UsageRequest& request, const Zone& zone) {
    accounting::ReadOptions options = request.records.options;
    options.shares_energy = true;
    options.keep_steps = request.for_page || !request.reports.empty();  // For advice.
    if (request.month.empty()) return options;
    if (options.filter.since || options.filter.until)
        throw UsageError("--month takes the place of --since and --until");
    const analysis::HeldSpan month = parse_month(request.month, zone);
    options.filter.since = month.from;
    options.filter.until = month.to;
    return options;
}

void report_partial_charge(std::string_view what, std::string_view lack, const analysis::Charge& charge,
                           Diagnostics::Level level, Diagnostics& diagnostics) {
    if (charge.unknown_core_s == 0) return;
    diagnostics.report(
        level, charge.amount()
                   ? fmt::format("{} leaves out {} of {} core-hours: those runs lack {}", what,
                                 format_number(charge.unknown_core_s / 3600),
                                 format_number((charge.known_core_s + charge.unknown_core_s) / 3600), lack)
                   : fmt::format("{} is unknown: the runs lack {}", what, lack));
}

void report_unmeasured(const analysis::UsageAmounts& total, Diagnostics& diagnostics) {
    if (!total.weighted_waste_s) {
        diagnostics.note(
            "no CPU time is recorded, so rows are ranked by hours lost to failures and requeues");
        return;
    }
    for (const auto& [use, hours] : {std::pair{&total.cpu, "core-hours"}, {&total.gpu, "GPU-hours"}}) {
        if (!use->is_partly_unmeasured()) continue;
        const double allocated = use->allocated.value_or(0);
        diagnostics.note(fmt::format("the use of {} of {} {} is unknown, and does not count as waste",
                                     format_number((allocated - use->measured.allocated) / 3600),
                                     format_number(allocated / 3600), hours));
    }
}

/// Sets up a sink for each thing that was asked for, and no other.
class UsageWork {
public:
    UsageWork(const UsageRequest& request, const Context& context)
        : request_(request),
          context_(context),
          options_(usage_read_options(request, context.zone)),
          query_{.by = analysis::usage_keys_named(request.by.empty() ? std::vector<std::string>{"user"}
                                                                     : request.by),
                 .since = options_.filter.since,
                 .until = options_.filter.until,
                 .zone = context.zone,
                 .rates = parse_rates(request.rates),
                 .with_capacity = !request.capacity.empty(),
                 .accounts = options_.filter.accounts},
          order_(request.sort, request.top, query_),
          asks_sinfo_(request.capacity == std::vector<std::string>{"sinfo"}),
          pools_(asks_sinfo_ ? std::vector<analysis::CapacityPool>() : parse_capacity(request.capacity)) {
        const unsigned threads = context.threads;
        sinks_.add(totals_.emplace_back(query_, threads, [this] { std::shared_future(row_count_).get(); }));
        if (query_.with_capacity) sinks_.add(extent_.emplace(query_, threads));
        if (request.for_page) add_page_sinks();
        if (query_.place_of(UsageKey::node)) {
            sinks_.add(failures_.emplace(query_, threads));
        } else if (request.for_page) {
            sinks_.add(failures_.emplace(query_by({UsageKey::cluster}), threads));
        }
        if (!request.reports.empty())
            reports_.emplace(query_, site_thresholds(request.config), sinks_, threads);
    }

    UsageResult run() {
        RecordsRequest wanted = request_.records;
        wanted.options = options_;
        wanted.config = request_.config;
        if (reports_) wanted.options.filter.since = reports_->first_needed();
        wanted.options.unread_texts = unread_texts();
        JobSource records(wanted, context_);
        UsageResult result{.files = records.files(), .options = options_};
        const auto check_size = [&](const auto& runs) {
            analysis::check_row_count(runs, query_,
                                      [&](const accounting::Job& job) { return options_.filter.wants(job); });
        };
        row_count_ = std::async(std::launch::deferred, [&] {
            std::optional<analysis::RowCounter> counter;
            records.look_ahead(
                [&](const accounting::Run& run) { (counter ? *counter : counter.emplace(query_)).add(run); });
        });
        records.hand_on(reports_ ? static_cast<accounting::JobSink&>(*reports_) : sinks_, check_size);
        if (asks_sinfo_) ask_sinfo();

        if (const std::string fault = totals_.front().unsplit_hosts(); !fault.empty())
            context_.diagnostics.warning(fault + "; such a list gets one row, as it is written");
        result.table = take_table(totals_.front());
        if (failures_) judge_nodes(*failures_, result);
        report_gaps(result.table.rows);
        order_.apply(result.table);
        if (request_.for_page) result.overview = take_overview();
        if (reports_)
            result.reports = reports_->take(result.table.rows, request_.reports, result.files, context_);
        return result;
    }

private:
    [[nodiscard]] UsageQuery query_by(std::vector<UsageKey> by) const {
        UsageQuery query = query_;
        query.by = std::move(by);
        return query;
    }

    /// Plain totals look only at the texts that they are grouped by.
    [[nodiscard]] std::vector<accounting::Text accounting::Run::*> unread_texts() const {
        using accounting::Run;
        if (request_.for_page || reports_ || failures_ || query_.with_capacity || !request_.rates.empty())
            return {};
        std::vector<accounting::Text Run::*> unread{&Run::node_list};
        for (const auto& [key, text] : std::initializer_list<std::pair<UsageKey, accounting::Text Run::*>>{
                 {UsageKey::name, &Run::name},
                 {UsageKey::user, &Run::user},
                 {UsageKey::group, &Run::group},
                 {UsageKey::account, &Run::account},
                 {UsageKey::partition, &Run::partition},
                 {UsageKey::qos, &Run::qos}}) {
            if (!query_.place_of(key)) unread.push_back(text);
        }
        return unread;
    }

    void add_page_sinks() {
        const unsigned threads = context_.threads;
        sinks_.add(totals_.emplace_back(query_by({}), threads));
        for (const UsageKey key :
             {UsageKey::user, UsageKey::account, UsageKey::partition, UsageKey::cluster, UsageKey::state})
            sinks_.add(totals_.emplace_back(query_by({key}), threads));
        sinks_.add(load_.emplace(query_, threads));
        sinks_.add(wasteful_.emplace(query_, std::vector{UsageKey::user, UsageKey::account},
                                     site_thresholds(request_.config), threads));
    }

    // Naming a cluster needs Slurm's database, so the one cluster of most sites is not named.
    void ask_sinfo() {
        std::vector<std::string> clusters = options_.filter.clusters;
        const auto& seen = extent_.value().clusters;
        if (seen.size() > 1 || (!clusters.empty() && !seen.empty()))
            clusters.assign(seen.begin(), seen.end());
        // A row's period may begin up to a month before its first job.
        const Instant first = extent_.value().span.value_or(analysis::HeldSpan{present_, present_}).from;
        pools_ = ask_for_capacity(clusters, query_.since.value_or(first - (31 * seconds_per_day)), context_);
    }

    UsageTable take_table(analysis::UsageTotals& totals) {
        UsageTable table{totals.query(), totals.take_rows()};
        table.all_rows = table.rows.size();
        const accounting::Filter& filter = options_.filter;
        if (extent_) {
            analysis::set_capacities(table.rows, table.query, pools_,
                                     {filter.clusters, filter.partitions, filter.nodes}, extent_->span,
                                     present_);
        }
        return table;
    }

    void judge_nodes(analysis::NodeFailures& failures, UsageResult& result) {
        result.suspects = failures.take_suspects();
        if (!query_.place_of(UsageKey::node)) return;
        failures.mark(result.table.rows, result.suspects);
        if (!failures.saw_users() && !result.table.rows.empty())
            context_.diagnostics.note(
                "no user is recorded, so a bad node cannot be told from a broken script");
        for (const auto& suspect : result.suspects) context_.diagnostics.note(suspect.describe());
    }

    /// Says what the figures that were asked for leave out.
    void report_gaps(const std::vector<UsageRow>& rows) {
        if (rows.empty()) return;
        Diagnostics& diagnostics = context_.diagnostics;
        analysis::UsageAmounts total;
        for (const UsageRow& row : rows) total.add(row, 1);
        if (total.hours_bound != analysis::Bound::exact) {
            diagnostics.warning(
                "the records lack earlier runs of restarted jobs, so hours and cost are lower bounds\n"
                "  Give sacct --duplicates, or another scheduler's log of the days before.");
        }
        if (total.billing_s.is_partial() || order_.starts_with("billing_hours"))
            report_partial_charge("billing_hours", "the billing TRES", total.billing_s,
                                  Diagnostics::Level::note, diagnostics);
        report_partial_charge("cost", "a rate, or the record of what it prices (ask sacct for AllocTRES)",
                              total.cost, Diagnostics::Level::warning, diagnostics);
        if (order_.starts_with(waste_column)) report_unmeasured(total, diagnostics);
        if (extent_) report_capacity(rows, extent_->span);
    }

    void report_capacity(const std::vector<UsageRow>& rows, std::optional<analysis::HeldSpan> of_records) {
        Diagnostics& diagnostics = context_.diagnostics;
        const auto period = analysis::capacity_period(query_, {}, of_records, present_);
        if (!period) {
            diagnostics.warning("utilisation is unknown: the records do not say when the jobs ran");
        } else if (std::ranges::none_of(query_.by, analysis::is_period) &&
                   (period->from != query_.since || period->to != query_.until)) {
            diagnostics.note("capacity is counted over " + analysis::describe_period(*period, query_.zone));
        }
        const auto is_over = [](const UsageRow& row) {
            constexpr double rounding = 1.01;
            const auto exceeds = [](const analysis::ResourceUse& use, accounting::Maybe<double> capacity) {
                return capacity && use.allocated.value_or(0) > rounding * *capacity;
            };
            return exceeds(row.cpu, row.capacity_s.cpu) || exceeds(row.gpu, row.capacity_s.gpu);
        };
        if (std::ranges::any_of(rows, is_over))
            diagnostics.warning("more was allocated than the capacity: it is too small, or jobs shared CPUs");
    }

    UsageOverview take_overview() {
        UsageOverview overview{.load = load_.value().load(), .sizes = load_.value().sizes()};
        if (UsageTable whole = take_table(totals_[1]); !whole.rows.empty())
            overview.total = std::move(whole.rows.front());
        for (std::size_t index = 2; index < totals_.size(); ++index)
            order_.apply(overview.tables.emplace_back(take_table(totals_[index])));
        for (const UsageKey key : {UsageKey::user, UsageKey::account})
            overview.wastes[key] = wasteful_.value().take(key);
        return overview;
    }

    const UsageRequest& request_;
    const Context& context_;
    Instant present_ = now();
    accounting::ReadOptions options_;
    UsageQuery query_;
    UsageOrder order_;
    bool asks_sinfo_;
    std::vector<analysis::CapacityPool> pools_;
    /// A large export is not in memory for a preview. It is counted once, by the first thread to make many
    /// rows.
    std::shared_future<void> row_count_;
    analysis::SinkGroup sinks_;
    std::deque<analysis::UsageTotals>
        totals_;  ///< What was asked for, then for the page the whole and its tables.
    std::optional<analysis::Extent> extent_;
    std::optional<analysis::NodeFailures> failures_;
    std::optional<analysis::LoadMeter> load_;
    std::optional<analysis::WastefulJobs> wasteful_;
    std::optional<ReportWork> reports_;
};

}  // namespace

std::string UsageTable::describe_top(std::string_view row_name) const {
    if (rows.size() == all_rows) return "";
    return fmt::format("the top {} of {}, ranked by {}", format_count(rows.size()),
                       count_of(all_rows, row_name), ranked_by);
}

UsageResult total_usage(const UsageRequest& request, const Context& context) {
    return UsageWork(request, context).run();
}

void write_usage(const UsageResult& result, const UsageRequest& request, const table::OpenTable& open) {
    const UsageTable& table = result.table;
    write_table(open,
                request.for_screen
                    ? brief_usage_fields(table.query, table.rows, UsageView::screen, table.sorted_by)
                    : usage_fields(table.query),
                table.rows);
}

}  // namespace sextant::query
