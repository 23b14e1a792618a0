#include "sextant/store/merge/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sextant/import/legacy_profile/trees.hpp"

namespace sextant::profile {
namespace {

bool holds_only(hdf5::File& file, const hdf5::Object& group, std::string_view link,
                std::string_view attribute) {
    const auto is_expected_link = [&](const hdf5::Link& found) {
        return found.kind == hdf5::LinkKind::hard && (link.empty() || found.name == link);
    };
    return std::ranges::all_of(file.links(group), is_expected_link) &&
           std::ranges::all_of(file.attributes(group),
                               [&](const auto& found) { return found.name == attribute; });
}

legacy::NodePlace find_only_node(hdf5::File& file, const NodeStep& source, bool is_legacy) {
    if (is_legacy) {
        auto places = legacy::find_nodes(file);
        if (places.size() == 1 && places.front().step.empty()) return std::move(places.front());
    } else {
        const auto groups = file.children(file.root());
        for (const hdf5::Object& group : groups) {
            const bool renamed = groups.size() == 1 && file.string_attribute(group, "Node Name");
            if ((group.name() == source.node || renamed) && file.kind(group) == hdf5::ObjectKind::group) {
                return {"", source.node, group, {}};
            }
        }
    }
    throw Error(
        fmt::format("{}: is not a node-step file: it has no group for node {}", source.path, source.node));
}

}  // namespace

JobLayout layout_of(hdf5::File& file) {
    return legacy::is_legacy(file) ? JobLayout::legacy : JobLayout::current;
}

std::string step_path(JobLayout layout, const std::string& step) {
    return (layout == JobLayout::legacy ? "/Step_" : "/Steps/") + step;
}

std::string nodes_path(JobLayout layout, const std::string& step) {
    return step_path(layout, step) + "/Nodes";
}

std::string path_in_job(JobLayout layout, const NodeStep& node_step) {
    return nodes_path(layout, node_step.step) + "/" + node_step.node;
}

std::optional<std::vector<NodeStep>> list_job_file(hdf5::File& file) {
    std::vector<NodeStep> found;
    if (legacy::is_legacy(file)) {
        for (const legacy::NodePlace& place : legacy::find_nodes(file)) {
            if (place.step.empty()) return std::nullopt;
            found.push_back({file.path(), place.step, place.node, place});
        }
        return found;
    }
    if (!file.find(file.root(), "Steps")) return std::nullopt;
    for (const hdf5::Object& step : file.children_at(file.root(), "Steps")) {
        for (const hdf5::Object& node : file.children_at(step, "Nodes")) {
            const legacy::NodePlace place{std::string(step.name()), std::string(node.name()), node, {}};
            found.push_back({file.path(), place.step, place.node, place});
        }
    }
    return found;
}

bool holds_only_node_steps(hdf5::File& file) {
    const auto steps = file.find(file.root(), "Steps");
    return steps && holds_only(file, file.root(), "Steps", "Number of Steps") &&
           holds_only(file, *steps, "", "") &&
           std::ranges::all_of(file.children(*steps), [&](const hdf5::Object& step) {
               const auto nodes = file.find(step, "Nodes");
               return nodes && holds_only(file, step, "Nodes", "Number of Nodes") &&
                      holds_only(file, *nodes, "", "");
           });
}

std::map<std::string, hdf5::Object> index_job_file(hdf5::File& file) {
    std::map<std::string, hdf5::Object> index;
    for (const hdf5::Object& step :
         legacy::is_legacy(file) ? file.children(file.root()) : file.children_at(file.root(), "Steps")) {
        if (file.kind(step) != hdf5::ObjectKind::group) continue;
        for (const char* name : {"Nodes", "Tasks"}) {
            for (const hdf5::Object& group : file.children_at(step, name)) index.emplace(group.path, group);
        }
    }
    return index;
}

NodeStepContent read_node_step(hdf5::File& file, const NodeStep& source, JobLayout layout,
                               const Context& context) {
    NodeStepContent content;
    content.legacy = legacy::is_legacy(file);
    const legacy::NodePlace place =
        source.place ? *source.place : find_only_node(file, source, content.legacy);
    content.object = place.group.path;
    content.has_more = !source.place && !holds_only(file, file.root(), place.group.name(), "");

    const std::string parent = nodes_path(layout, source.step);
    if (content.legacy) {
        legacy::Node node = legacy::read_node(file, place, context);
        node.name = source.node;
        if (layout == JobLayout::current) {
            content.groups.push_back({parent, legacy::to_current_layout(node)});
            return content;
        }
        content.groups.push_back({parent, legacy::to_job_node(node, context.zone)});
        for (hdf5::Tree& task : legacy::to_task_index(node)) {
            content.groups.push_back({step_path(layout, source.step) + "/Tasks", std::move(task)});
        }
    } else if (auto tree = hdf5::load_tree(file, place.group)) {
        tree->name = source.node;
        content.groups.push_back({parent, std::move(*tree)});
    } else {
        hdf5::check_group(file, place.group);  // libhdf5 is to copy it, and must get nothing corrupt.
    }
    return content;
}

}  // namespace sextant::profile
