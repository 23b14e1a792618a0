#include "sextant/import/export/upgrade/packed_recording.hpp"

#include "sextant/base/text/strings.hpp"
#include "sextant/import/export/model_json.hpp"

namespace sextant::exports {
namespace {

// The members in their stored order: "" is a text, 0 a number, and null a number that may be unknown.
constexpr std::string_view packed_shape = R"({
"job": {"id": "", "name": "", "user": "", "cluster": "", "node_list": "", "array_id": null, "array_task": null,
    "node_count": null, "gpus": null, "start": null, "deadline": null, "enforces_summed_rss": null},
"period": {"from": 0, "to": 0}, "closure": 0,
"steps": [{"id": "", "command": "", "period": {"from": 0, "to": 0}, "closure": 0, "exit_code": null,
    "signal": null, "node_count": null, "tasks": 0, "cpus": null}],
"nodes": [{"name": "", "period": {"from": 0, "to": 0}, "closure": 0, "cpus": 0, "cpu_s": 0, "queued_s": null,
    "crowding": {"seconds": 0, "threads": 0, "cpu_count": 0, "cpu_list": ""}, "requested_bytes": null,
    "cgroup_limit_bytes": null, "cgroup_peak_bytes": null, "killed_for_memory": 0}],
"ranks": [{"step": "", "node": "", "rank": 0, "launch": 0, "period": {"from": 0, "to": 0}, "cpu_s": 0,
    "useful_cpu_s": null, "mpi_share": null, "queued_s": null}],
"programs": [{"command": "", "count": null, "cpu_s": 0, "mem_peak_bytes": null, "running": 0, "mem_bytes": 0,
    "periods": [{"from": 0, "to": 0}]}],
"teams": [{"step": "", "node": "", "rank": null, "command": "", "period": {"from": 0, "to": 0},
    "threads": [{"id": 0, "useful_cpu_s": 0, "waiting_cpu_s": 0}]}],
"refusals": [{"source": "", "reason": ""}], "shortfalls": [""], "counts_shared_pages_again": 0})";

std::string_view take_packed(std::string_view& in) {
    const std::size_t colon = in.find(':');
    const std::int64_t length = parse_integer(in.substr(0, colon)).value_or(-1);
    if (colon == std::string_view::npos || length < 0 || length >= std::ssize(in.substr(colon)))
        throw Error("the stored recording is damaged");
    const std::string_view text = in.substr(colon + 1, static_cast<std::size_t>(length));
    in.remove_prefix(colon + 1 + text.size());
    return text;
}

/// The text of a struct, a list or a number that may be unknown is the values that it holds.
void unpack_as_json(std::string_view text, const StoredJson& shape, table::JsonBuilder& json) {
    if (shape.is_text()) {
        json.value(text);
    } else if (shape.real() || shape.is_absent()) {
        if (shape.is_absent() && !text.empty()) text = take_packed(text);
        const auto whole = parse_integer(text);
        json.value(whole ? table::Cell(*whole) : table::Cell(parse_real(text)));
    } else if (const auto items = shape.items(); !items.empty()) {
        json.begin_array();
        while (!text.empty()) unpack_as_json(take_packed(text), items.front(), json);
        json.end_array();
    } else {
        json.begin_object();
        shape.for_each_member([&](std::string_view name, const StoredJson& member) {
            unpack_as_json(take_packed(text), member, json.key(name));
        });
        json.end_object();
    }
}

}  // namespace

profile::Recording packed_recording(std::string_view text) {
    StoredJson::Parser parser;
    table::JsonBuilder json(Zone::utc(), /*indented=*/false);
    unpack_as_json(take_packed(text), StoredJson::parse(parser, packed_shape, "layout"), json);
    return stored_recording(StoredJson::parse(parser, json.finish(), "layout"));
}

}  // namespace sextant::exports
