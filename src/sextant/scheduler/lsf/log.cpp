// lsb.acct: a record of fields in a fixed order for each event. Strings are quoted, and may span lines.

#include <fmt/format.h>

#include <algorithm>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/scheduler/lsf/job_name.hpp"
#include "sextant/scheduler/lsf/lsf.hpp"

namespace sextant::lsf {
namespace {

using accounting::narrow;

/// As in "JOB_FINISH" "10.1".
bool starts_event(std::string_view text) {
    const std::size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_2", 1);
    return text.starts_with('"') && end > 1 && end != std::string_view::npos &&
           text.substr(end).starts_with("\" \"") && text.find_first_of("0123456789", end) == end + 3;
}

/// Errors quote no field, as one that has slipped may be the job's command.
class Fields {
public:
    explicit Fields(std::string_view record) {
        for (std::size_t at = 0; (at = record.find_first_not_of(" \r\n", at)) != std::string_view::npos;) {
            const bool is_quoted = record[at] == '"';
            std::size_t end = is_quoted ? record.find('"', at + 1)
                                        : std::min(record.find_first_of(" \r\n", at), record.size());
            while (is_quoted && end != std::string_view::npos && record.substr(end + 1).starts_with('"'))
                end = record.find('"', end + 2);
            if (end == std::string_view::npos) throw Error("the record is cut short within a string");
            all_.push_back(record.substr(at, end + (is_quoted ? 1 : 0) - at));
            at += all_.back().size();
        }
    }

    /// Places are then counted from the field after this one.
    void advance(std::size_t fields) { base_ += fields; }
    [[nodiscard]] bool has(std::size_t place) const { return base_ + place <= all_.size(); }
    [[nodiscard]] bool is_text(std::size_t place) const { return has(place) && at(place).starts_with('"'); }
    [[nodiscard]] std::string_view text(std::size_t place) const {
        return is_text(place) ? at(place).substr(1, at(place).size() - 2) : at(place);
    }
    /// Unknown for -1.
    [[nodiscard]] Maybe<double> amount(std::size_t place) const {
        const std::optional<double> value = parse_real(at(place));
        if (!value || *value > accounting::max_amount)
            throw Error(fmt::format("field {} is not a number", base_ + place));
        return *value < 0 ? Maybe<double>() : *value;
    }
    [[nodiscard]] Maybe<std::int64_t> whole(std::size_t place) const {
        return narrow<std::int64_t>(amount(place));
    }
    /// Nothing unless a count of what the record can hold stands there.
    [[nodiscard]] Maybe<std::size_t> count(std::size_t place) const {
        const auto value =
            has(place) ? narrow<std::uint32_t>(accounting::parse_digits(at(place))) : Maybe<std::uint32_t>();
        return value && *value < all_.size() ? Maybe<std::size_t>(*value) : Maybe<std::size_t>();
    }

private:
    [[nodiscard]] std::string_view at(std::size_t place) const {
        if (!has(place))
            throw Error(fmt::format("the record is cut short after {}", count_of(all_.size(), "field")));
        return all_[base_ + place - 1];
    }

    std::vector<std::string_view> all_;
    std::size_t base_ = 0;
};

/// A count, and so many names.
std::vector<std::string_view> take_list(Fields& fields) {
    const Maybe<std::size_t> count = fields.count(1);
    if (!count) throw Error("the record is cut short, or lacks the count of its hosts");
    std::vector<std::string_view> names;
    names.reserve(*count);
    for (std::size_t index = 0; index < *count; ++index) names.push_back(fields.text(2 + index));
    fields.advance(1 + *count);
    return names;
}

/// From version 9 on, after a list of pairs and one of the use on each host. Releases differ here, so it
/// counts only where the fields around it are as expected.
Maybe<std::int32_t> run_limit_in(Fields fields) {
    constexpr std::size_t fields_of_a_host = 6;
    fields.advance(53);
    for (const std::size_t width : {std::size_t{2}, fields_of_a_host}) {
        if (!fields.count(1)) return {};
        fields.advance(1 + (width * *fields.count(1)));
    }
    if (!fields.is_text(4) || fields.is_text(1)) return {};
    const auto seconds = narrow<std::int32_t>(accounting::parse_digits(fields.text(1)));
    return seconds.value_or(0) > 0 && *seconds % 60 == 0 ? seconds : Maybe<std::int32_t>();
}

bool parse_event(std::string_view record, const accounting::RecordPlace& place, Run& run) {
    if (!record.starts_with("\"JOB_FINISH\"")) return false;
    accounting::TextPool& pool = place.pool;
    Fields fields(record);
    const auto moment = [&](std::size_t at) {
        const auto seconds = narrow<std::uint32_t>(fields.amount(at));
        return seconds.value_or(0) > 0 ? Maybe<Instant>(*seconds) : Maybe<Instant>();
    };
    const auto number = narrow<std::uint32_t>(fields.amount(4));
    if (!number) throw Error("field 4 is not a job's id");
    run.id.number = *number;
    run.end = moment(3);
    run.requested_cpus = narrow<std::int32_t>(fields.amount(7));
    run.submit = moment(8);
    if (const Maybe<Instant> begin = moment(9); begin && run.submit)
        run.held_s = narrow<std::int32_t>(Maybe(*begin - *run.submit));
    run.start = moment(11);
    run.user = pool.keep(fields.text(12));
    run.partition = pool.keep(fields.text(13));
    const std::string_view reserved = reserved_in(fields.text(14));
    fields.advance(22);
    take_list(fields);
    std::vector<std::string_view> hosts = take_list(fields);
    for (std::string_view& host : hosts) host = add_slots(host, run);
    set_hosts(run, hosts, pool);
    run.cpus.fill(run.requested_cpus);

    run.name = pool.keep(own_name(fields.text(3)));
    run.user_cpu_s = fields.amount(5);
    run.system_cpu_s = fields.amount(6);
    if (run.user_cpu_s) run.cpu_s = *run.user_cpu_s + run.system_cpu_s.value_or(0);
    run.account = pool.keep(fields.text(25));
    if (const auto task = narrow<std::uint32_t>(fields.amount(30)); task.value_or(0) > 0)
        run.id = {*number, *task, accounting::JobId::Kind::array_task};
    if (const Maybe<double> peak = fields.amount(31)) run.mem_peak_bytes = *peak * kib;
    run.mem_source = accounting::MemorySource::node_peaks;
    run.limit_s = run_limit_in(fields);

    constexpr std::int64_t done = 64;
    const std::int64_t wait_status = fields.whole(26).value_or(0);
    set_exit(run, (wait_status / 256) % 256, wait_status % 128);
    if (fields.whole(1) != Maybe(done))
        run.state = run.start ? accounting::State::failed : accounting::State::cancelled;
    if (fields.has(39)) set_termination(run, termination_numbered(fields.whole(39).value_or(0)), pool);

    const accounting::SiteSettings& settings = place.reading.options.site_settings;
    if (const Maybe<double> each = parse_size(reserved, settings); each || place.reading.options.keep_steps) {
        set_memory_parts(run, settings);
        const Maybe<double> parts = run.request().memory_parts;
        if (each && parts) run.mem_alloc_bytes = *each * *parts * run.nodes.value_or(1);
        if (!place.reading.options.keep_steps && run.submission().reason.empty()) run.detail.reset();
    }
    complete_run(run);
    return true;
}

void read_log(accounting::Reading& reading) {
    read_records(reading, {scheduler, starts_event, parse_event});
}

}  // namespace

const accounting::Format log_format{"LSF's lsb.acct",
                                    [](std::string_view head, const accounting::ReadOptions&) {
                                        return accounting::has_line(head, starts_event) &&
                                               head.find("\"JOB_NEW\" ") == std::string_view::npos;
                                    },
                                    accounting::each_input_with<read_log>};

}  // namespace sextant::lsf
