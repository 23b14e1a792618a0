#include <fmt/format.h>

#include <algorithm>

#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/slurm_profile/fields.hpp"
#include "sextant/import/slurm_profile/layout.hpp"

// Node-step file:  /<node>/{Tasks/<rank>, Energy, Network, Filesystem}
// Merged file:     /Steps/<step>/Nodes/<node>/...
namespace sextant::profile {
namespace {

SeriesKind kind_of_node_table(std::string_view name, const hdf5::Type& type) {
    if (name == "Filesystem" || (name == "Network" && type.member("Reads") != nullptr))
        return SeriesKind::filesystem;
    if (name == "Network") return SeriesKind::network;
    return name == "Energy" ? SeriesKind::energy : SeriesKind::other;
}

class NodeReader {
public:
    NodeReader(hdf5::File& file, Diagnostics& diagnostics) : file_(file), diagnostics_(diagnostics) {}

    StoredNode read(const hdf5::Object& group) {
        StoredNode stored{{.name = std::string(group.name())}};
        Node& node = stored.node;
        for (const hdf5::Attribute& attribute : file_.attributes(group)) {
            const auto* number = std::get_if<std::int64_t>(&attribute.value);
            if (number == nullptr || !is_plausible_count(*number)) continue;
            if (attribute.name == upgraded_attribute) upgraded_ = true;
            if (attribute.name == "Node Index") node.index = *number;
            if (attribute.name == "Number of Tasks") node.tasks = *number;
            if (attribute.name == "CPUs per Task" && *number > 0) node.cpus_per_task = *number;
        }
        for (const hdf5::Object& child : file_.children(group)) {
            if (child.name() != "Tasks") {
                add_table(stored, child, std::nullopt);
                continue;
            }
            for (const hdf5::Object& task : file_.children(child)) {
                const auto rank = parse_integer(task.name());
                if (rank) add_table(stored, task, rank);
                if (!rank) skip(task, "its name is not a rank");
            }
        }
        return stored;
    }

private:
    void add_table(StoredNode& stored, const hdf5::Object& object, std::optional<std::int64_t> rank) {
        if (file_.kind(object) != hdf5::ObjectKind::dataset) return skip(object, "it is not a table");
        Series series{.name = rank ? "Tasks" : std::string(object.name())};
        if (rank) series.labels.push_back({rank_label, *rank});
        hdf5::Dataset dataset = file_.dataset(object);
        const hdf5::Type& type = *dataset.type;
        if (type.kind != hdf5::TypeClass::compound || type.variable || dataset.shape.size() != 1) {
            return skip(object, "it is not a table of samples");
        }
        if (dataset.lies_elsewhere) return skip(object, "its values lie in other files");
        if (type.members.size() > max_fields)
            return skip(object, fmt::format("it has over {} fields", max_fields));
        series.kind = rank ? SeriesKind::tasks : kind_of_node_table(series.name, type);
        series.fields = shared_fields(series.kind, dataset.type);
        series.rows = dataset.rows();
        if (!find_field(*series.fields, "elapsed_s") || !find_field(*series.fields, "epoch_s")) {
            return skip(object, "it lacks ElapsedTime or EpochTime");
        }
        // The table was still called Network when it held only amounts.
        stored.tables.push_back(
            {.dataset = std::move(dataset), .holds_amounts = upgraded_ || series.name == "Network"});
        stored.node.series.push_back(std::move(series));
    }

    void skip(const hdf5::Object& object, std::string_view reason) {
        diagnostics_.damage(fmt::format("{}: {}: skipped: {}", file_.path(), object.path, reason));
    }

    static constexpr std::size_t max_fields = 1024;

    hdf5::File& file_;
    Diagnostics& diagnostics_;
    bool upgraded_ = false;
};

struct NodeGroup {
    std::size_t step = 0;
    hdf5::Object object;
    std::optional<StoredNode> node;
    std::string failure;
};

std::vector<NodeGroup> list_steps(hdf5::File& file, const hdf5::Object& steps, FileContent& content,
                                  Diagnostics& diagnostics) {
    std::vector<NodeGroup> groups;
    for (const hdf5::Object& step : file.children(steps)) {
        const auto id = StepId::parse(step.name());
        const auto nodes = id ? file.find(step, "Nodes") : std::nullopt;
        if (!nodes) {
            diagnostics.damage(fmt::format("{}: {}: skipped: it is not a step", file.path(), step.path));
            continue;
        }
        std::int64_t absent = file.integer_attribute(step, "Number of Nodes").value_or(0);
        for (hdf5::Object& node : file.children(*nodes)) {
            groups.push_back({content.steps.size(), std::move(node)});
            if (absent > 0) --absent;
        }
        if (absent > 0) content.gaps.push_back({id, {}, count_of(absent, "node") + " could not be merged"});
        content.steps.push_back({.id = *id, .stored_name = std::string(step.name())});
    }
    return groups;
}

FileContent read_merged_file(hdf5::File& file, const hdf5::Object& steps, const Context& context) {
    // Neighbours lie side by side in the file, so one thread takes several.
    constexpr std::size_t nodes_per_task = 8;
    FileContent content{std::make_shared<ProfileFile>(file, true)};
    std::vector<NodeGroup> groups = list_steps(file, steps, content, context.diagnostics);
    std::vector<std::optional<hdf5::File>> handles(context.threads);
    const auto read_some = [&](std::size_t task, unsigned worker) {
        if (!handles[worker]) handles[worker] = file.clone();
        for (std::size_t at = task * nodes_per_task;
             at < std::min(groups.size(), (task + 1) * nodes_per_task); ++at) {
            try {
                groups[at].node = NodeReader(*handles[worker], context.diagnostics).read(groups[at].object);
            } catch (const hdf5::FileError& error) {
                groups[at].failure = error.what();
            }
        }
    };
    parallel_for((groups.size() + nodes_per_task - 1) / nodes_per_task, context.threads, read_some);
    for (NodeGroup& group : groups) {
        Step& step = content.steps[group.step];
        if (group.node) {
            content.add(step, std::move(*group.node));
        } else {
            context.diagnostics.damage(group.failure);
            content.gaps.push_back({step.id, std::string(group.object.name()), "its data is damaged"});
        }
    }
    return content;
}

bool is_current_node_group(hdf5::File& file, const hdf5::Object& group) {
    if (file.kind(group) != hdf5::ObjectKind::group) return false;
    // The legacy layout has the attribute too, but calls the group "Node_<name>".
    if (const auto name = file.string_attribute(group, "Node Name")) return group.name() != "Node_" + *name;
    return std::ranges::any_of(file.links(group), [](const hdf5::Link& link) {
        return link.name == "Tasks" || link.name == "Energy" || link.name == "Network" ||
               link.name == "Filesystem";
    });
}

}  // namespace

std::optional<FileContent> read_current_layout(hdf5::File& file, const Context& context) {
    const std::vector<hdf5::Object> top = file.children(file.root());
    if (top.size() == 1 && is_current_node_group(file, top.front())) {
        FileContent content{std::make_shared<ProfileFile>(file, false), {Step()}};
        content.add(content.steps.front(), NodeReader(file, context.diagnostics).read(top.front()));
        return content;
    }
    const auto steps = std::ranges::find(top, "Steps", &hdf5::Object::name);
    if (steps == top.end() || file.kind(*steps) != hdf5::ObjectKind::group) return std::nullopt;
    return read_merged_file(file, *steps, context);
}

}  // namespace sextant::profile
