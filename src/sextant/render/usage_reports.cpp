#include "sextant/render/usage_reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "sextant/base/io/output.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/query/columns/usage.hpp"
#include "sextant/query/filter_words.hpp"
#include "sextant/render/html/page.hpp"
#include "sextant/render/html/usage_page.hpp"
#include "sextant/render/largest_waste.hpp"
#include "sextant/render/terminal/text_chart.hpp"
#include "sextant/render/usage_words.hpp"
#include "sextant/table/bound_key.hpp"
#include "sextant/table/text_writer.hpp"

namespace sextant::render {
namespace {

using analysis::UsageKey;
using analysis::UsageRow;

constexpr std::size_t mail_width = 76;
constexpr std::size_t mail_name_width = 24;

struct ReportLine {
    std::string_view column;
    std::string_view label;
    bool always = false;  ///< Shown even if it is unknown.
};
constexpr auto report_lines = std::to_array<ReportLine>({
    {"jobs", "Jobs", true},
    {"core_hours", "Core-hours", true},
    {"gpu_hours", "GPU-hours"},
    {"billing_hours", "Billing hours", true},
    {"cost", "Cost", true},
    {"cpu_efficiency", "CPU efficiency", true},
    {"mem_efficiency", "Memory efficiency"},
    {"gpu_utilization", "GPU use"},
    {"wasted_core_hours", "Idle core-hours"},
    {"wasted_gpu_hours", "Idle GPU-hours"},
    {"failed_jobs", "Failed jobs"},
    {"failed_core_hours", "Failed core-hours"},
});

/// One figure in both periods, as text.
struct FigureChange {
    std::string label;
    std::string current;
    std::string before;
    std::string change;
};

std::string spell_change(double current, double before, table::Unit unit) {
    if (unit == table::Unit::fraction) return fmt::format("{:+.1f} points", 100 * (current - before));
    if (current == before) return "the same";
    return before == 0 ? "new" : fmt::format("{:+.1f}%", 100 * (current - before) / before);
}

/// What is the same in every report.
class ReportWriter {
public:
    ReportWriter(const query::UsageResult& result, const Sources& sources)
        : reports_(result.reports),
          zone_(reports_.query.zone),
          key_(reports_.query.by.front()),
          fields_(query::usage_fields(reports_.query)),
          period_(reports_.period ? analysis::describe_period(*reports_.period, zone_) : "") {
        auto filter = result.options.filter;
        filter.since = filter.until = std::nullopt;
        const auto hide = [this](auto& list, std::string_view what) {
            if (!list.empty() && what != analysis::key_name(key_))
                sources_.filters.push_back(fmt::format("chosen by {}", what));
            list.clear();
        };
        hide(filter.users, "user");
        hide(filter.groups, "group");
        hide(filter.accounts, "account");
        hide(filter.names, "name");
        hide(filter.ids, "id");
        for (auto& phrase : query::describe_filter(filter, zone_))
            sources_.filters.push_back(std::move(phrase));
        if (sources.skipped.count > 0)
            sources_.skipped.add("Some records were damaged or skipped, so these figures may be too low.");
    }

    [[nodiscard]] std::string page_of(const query::OwnerReport& report) const {
        Sources sources = sources_;
        sources.inputs = {"The cluster's job records of " + owner_of(report)};
        Page page(fmt::format("{}{}", query::report_title_start, owner_of(report)), period_, sources);
        const auto opening = largest_waste_paragraphs(report, reports_.query);
        page.lead(opening.front());
        for (const std::string& text : std::span(opening).subspan(1)) page.paragraph(text);
        std::vector<Tile> tiles;
        for (const FigureChange& figure : changes_of(report)) {
            std::string detail = reports_.covers_period_before ? "was " + figure.before : "";
            if (figure.change != "-") detail += fmt::format(" ({})", figure.change);
            tiles.push_back({figure.label, figure.current, std::move(detail)});
        }
        page.tiles(tiles);
        for (const std::string& remark : remarks_on(report)) page.paragraph(remark);
        if (has_parts(report)) {
            page.section(key_ == UsageKey::user ? "Accounts" : "Users");
            add_usage_tables(page, {reports_.parts_query, report.parts, report.parts.size()});
        }
        if (!report.waste.jobs.empty()) {
            page.section("Jobs behind the waste");
            page.paragraph(wasteful_jobs_note);
            add_wasteful_jobs(page, report.row.keys[0], key_, report.waste.jobs, zone_);
        }
        return page.finish();
    }

    [[nodiscard]] std::string text_of(const query::OwnerReport& report) const {
        std::string text = paragraph(fmt::format("{}{}{}{}", query::report_title_start, owner_of(report),
                                                 period_.empty() ? "" : ", ", period_));
        for (const std::string& each : largest_waste_paragraphs(report, reports_.query))
            text += paragraph(each);
        std::string figures;
        const auto add_line = [&](const FigureChange& line) {
            figures += fmt::format("{:<18} {:>16}", line.label, line.current);
            if (reports_.covers_period_before)
                figures += fmt::format(" {:>16} {:>19}", line.before, line.change);
            figures += '\n';
        };
        if (reports_.covers_period_before) add_line({"", "This period", "Period before", "Change"});
        for (const FigureChange& figure : changes_of(report)) add_line(figure);
        if (has_parts(report)) figures += '\n' + parts_text(report);
        const std::string key = table::BoundKey().add_from(figures).words();
        text += figures + (key.empty() ? "\n" : paragraph(key));
        for (const std::string& remark : remarks_on(report)) text += paragraph(remark);
        if (!sources_.filters.empty())
            text += paragraph(fmt::format("Only jobs {}.", fmt::join(sources_.filters, "; ")));
        for (const std::string& message : sources_.skipped.first) text += paragraph(message);
        const auto& jobs = report.waste.jobs;
        if (!jobs.empty()) text += paragraph("Jobs behind the waste") + paragraph(wasteful_jobs_note);
        for (const analysis::WastefulJob& job : jobs) text += job_text(job);
        text.pop_back();
        return text;
    }

private:
    static std::string paragraph(std::string_view text) {
        return wrap(printable(text), "", 0, mail_width) + '\n';
    }
    static bool has_parts(const query::OwnerReport& report) {
        return std::ranges::any_of(report.parts, [](const UsageRow& part) { return !part.keys[0].empty(); });
    }

    [[nodiscard]] std::string owner_of(const query::OwnerReport& report) const {
        return fmt::format("{} {}", analysis::key_name(key_), report.row.keys[0]);
    }

    [[nodiscard]] std::vector<FigureChange> changes_of(const query::OwnerReport& report) const {
        std::vector<FigureChange> changes;
        for (const auto& [column, label, always] : report_lines) {
            const auto* field = table::field_named(fields_, column);
            if (field == nullptr) continue;
            const table::Unit unit = field->column.unit;
            const auto current = field->get(report.row).number();
            std::optional<double> before;
            if (reports_.covers_period_before && unit != table::Unit::fraction) before = 0;
            if (report.before) before = field->get(*report.before).number();
            if (!always && current.value_or(0) == 0 && before.value_or(0) == 0) continue;
            const std::string_view mark = query::usage_mark(column, report.row);
            const std::string_view earlier_mark =
                report.before ? query::usage_mark(column, *report.before) : "";
            const auto spell = [&](std::optional<double> value, std::string_view lead) -> std::string {
                if (!value) return "unknown";
                return field->column.name == "cost" ? format_cost(*value, lead)
                                                    : format_quantity(*value, unit, lead);
            };
            const bool is_exact = mark.empty() && earlier_mark.empty();
            std::string change = "-";
            // An efficiency that is a bound is still close. A sum that leaves out runs may be anything.
            if (current && before && (is_exact || unit == table::Unit::fraction))
                change = (is_exact ? "" : "about ") + spell_change(*current, *before, unit);
            changes.push_back(
                {std::string(label), spell(current, mark), spell(before, earlier_mark), std::move(change)});
        }
        return changes;
    }

    [[nodiscard]] std::vector<std::string> remarks_on(const query::OwnerReport& report) const {
        std::vector<std::string> remarks;
        if (reports_.period_before) {
            const std::string before = analysis::describe_period(*reports_.period_before, zone_);
            remarks.push_back(
                reports_.covers_period_before
                    ? fmt::format("The period before is {}.", before)
                    : fmt::format("The change is unknown: the records do not cover {}.", before));
        }
        if (reports_.is_under_way) remarks.emplace_back("This period is not over yet.");
        if (const std::uint64_t moved = report.row.active_jobs - report.row.jobs; moved > 0) {
            remarks.push_back(
                fmt::format("The hours include earlier runs of {} that then moved to another {}.",
                            count_of(moved, "job"), analysis::key_name(key_)));
        }
        for (std::string& remark : usage_remarks(report.row)) remarks.push_back(std::move(remark));
        return remarks;
    }

    [[nodiscard]] std::string parts_text(const query::OwnerReport& report) const {
        std::vector<UsageRow> parts = report.parts;
        for (UsageRow& part : parts) part.keys[0] = shorten(printable(part.keys[0]), mail_name_width);
        const auto fields = query::brief_usage_fields(reports_.parts_query, parts, query::UsageView::mail);
        return table::render_text(schema_of(fields), batch_of(fields, parts), {.zone = zone_});
    }

    [[nodiscard]] std::string job_text(const analysis::WastefulJob& job) const {
        std::string heading = "Job " + name_job(job, key_);
        if (job.tasks > 1) heading += ", " + count_of(job.tasks, "task");
        if (const std::string outcome = job.outcome(); !outcome.empty())
            heading += (job.outcomes.size() > 1 ? ": " : ", ") + outcome;
        std::string text = wrap(heading, "", 2, mail_width) + wrap(describe_waste(job), "  ", 2, mail_width);
        if (!job.findings.empty())
            text += wrap(fmt::format("Findings: {}", fmt::join(job.findings, ", ")), "  ", 2, mail_width);
        if (!job.remedy().empty()) text += wrap(printable(job.remedy()), "  ", 2, mail_width);
        if (!job.options().empty())
            text += wrap("Should have requested " + job.options(), "  ", 4, mail_width);
        return text + '\n';
    }

    const query::UsageReports& reports_;
    Zone zone_;
    UsageKey key_;
    table::Fields<UsageRow> fields_;
    std::string period_;
    Sources sources_;
};

}  // namespace

void write_usage_reports(const query::UsageResult& result, const Sources& sources, const Access& access) {
    const ReportWriter writer(result, sources);
    for (const query::OwnerReport& report : result.reports.owners) {
        write_file(report.page_path, writer.page_of(report), access);
        write_file(report.text_path, writer.text_of(report), access);
    }
}

}  // namespace sextant::render
