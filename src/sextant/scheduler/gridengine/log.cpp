// The file "accounting", a line of fields between colons for each run; and the same as qacct prints it.

#include <fmt/format.h>

#include <algorithm>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/scheduler/gridengine/gridengine.hpp"

namespace sextant::gridengine {
namespace {

constexpr std::size_t fewest_fields = 43;
constexpr std::size_t category_place = 40;

struct Place {
    std::size_t number;  ///< From 1, as the manual counts.
    Fields::Name name;
};
constexpr auto places = std::to_array<Place>({
    {1, "qname"},
    {2, "hostname"},
    {3, "group"},
    {4, "owner"},
    {5, "jobname"},
    {6, "jobnumber"},
    {7, "account"},
    {9, "qsub_time"},
    {10, "start_time"},
    {11, "end_time"},
    {12, "failed"},
    {13, "exit_status"},
    {17, "ru_maxrss"},
    {32, "project"},
    {34, "granted_pe"},
    {35, "slots"},
    {36, "taskid"},
    {37, "cpu"},
    {category_place, "category"},
    {42, "pe_taskid"},
    {43, "maxvmem"},
    // Only Univa has these.
    {47, "deleted_by"},
    {48, "maxrss"},
});

bool starts_line(std::string_view text) {
    const auto cells = split(accounting::take_line(text), ":");
    const auto is_number = [&](std::size_t place) {
        return static_cast<bool>(accounting::parse_digits(cells[place - 1]));
    };
    return cells.size() >= fewest_fields &&
           std::ranges::all_of(std::array<std::size_t, 5>{6, 9, 10, 12, 35}, is_number);
}

bool parse_line(std::string_view line, const accounting::RecordPlace& place, Run& run) {
    if (line.starts_with('#')) return false;
    std::vector<std::string_view> cells = split(trim(line), ":");
    // Some releases leave the colons of "h_rt=1:30:00" as they are. The next field has six decimals.
    const auto is_time_waited = [](std::string_view cell) {
        return cell.find('.') != std::string_view::npos && parse_real(cell);
    };
    if (cells.size() > fewest_fields && cells[category_place - 1].starts_with('-')) {
        const auto category = cells.begin() + category_place - 1;
        if (const auto next = std::find_if(category + 1, cells.end(), is_time_waited); next != cells.end()) {
            *category = {category->data(), next->data() - 1};
            cells.erase(category + 1, next);
        }
    }
    if (cells.size() < fewest_fields)
        throw Error(
            fmt::format("has {}, and a record at least {}", count_of(cells.size(), "field"), fewest_fields));
    Fields fields;
    for (const auto& [number, name] : places) {
        if (number <= cells.size()) fields[name] = cells[number - 1];
    }
    read_fields(fields, place, run);
    return true;
}

bool starts_block(std::string_view text) {
    return text.starts_with("==========");
}

bool parse_block(std::string_view block, const accounting::RecordPlace& place, Run& run) {
    Fields fields;
    while (!block.empty()) {
        const std::string_view line = trim(accounting::take_line(block));
        const std::string_view name = line.substr(0, line.find_first_of(" \t"));
        fields.offer(name, trim(line.substr(name.size())));
    }
    // Totals may follow the last record.
    if (fields["qname"].empty() && fields["jobnumber"].empty()) return false;
    if (fields["maxvmem"].empty()) throw Error("the record is cut short: it lacks its maxvmem");
    read_fields(fields, place, run);
    return true;
}

}  // namespace

const accounting::Format log_format{
    "Grid Engine's accounting",
    [](std::string_view head, const accounting::ReadOptions&) {
        // A new one has only its comments.
        return accounting::has_line(head, starts_line) ||
               (head.starts_with("# Version: ") &&
                head.find("DO NOT MODIFY THIS FILE") != std::string_view::npos);
    },
    make_reader<nullptr, parse_line>};

const accounting::Format qacct_format{"qacct -j",
                                      [](std::string_view head, const accounting::ReadOptions&) {
                                          return accounting::has_line(head, starts_block) &&
                                                 head.find("\njobnumber") != std::string_view::npos;
                                      },
                                      make_reader<starts_block, parse_block>};

}  // namespace sextant::gridengine
