#include <fmt/format.h>

#include <algorithm>

#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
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

FieldList numeric_fields(SeriesKind kind, const hdf5::Type& type) {
    FieldList fields;
    for (const hdf5::Member& member : type.members) {
        if (!member.type.is_number()) continue;
        Field field = describe_field(kind, member.name, member.type.kind == hdf5::TypeClass::real);
        // Negative values must survive, and a cell is either unsigned or real.
        if (member.type.is_signed && field.kind == FieldKind::unknown) field.is_real = true;
        while (std::ranges::find(fields, field.key, &Field::key) != fields.end()) field.key += '_';
        fields.push_back(std::move(field));
    }
    return fields;
}

class NodeReader {
public:
    NodeReader(hdf5::File& file, Diagnostics& diagnostics) : file_(file), diagnostics_(diagnostics) {}

    Node read(const hdf5::Object& group) {
        Node node{.name = std::string(group.name())};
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
                add_table(node, child, std::nullopt);
                continue;
            }
            for (const hdf5::Object& task : file_.children(child)) {
                const auto rank = parse_integer(task.name());
                if (rank) add_table(node, task, rank);
                if (!rank) skip(task, "its name is not a rank");
            }
        }
        return node;
    }

private:
    void add_table(Node& node, const hdf5::Object& object, std::optional<std::int64_t> rank) {
        if (file_.kind(object) != hdf5::ObjectKind::dataset) return skip(object, "it is not a table");
        Series series{.name = rank ? "Tasks" : std::string(object.name()), .rank = rank};
        series.dataset = file_.dataset(object);
        const hdf5::Type& type = *series.dataset.type;
        if (type.kind != hdf5::TypeClass::compound || type.variable || series.dataset.shape.size() != 1) {
            return skip(object, "it is not a table of samples");
        }
        if (series.dataset.lies_elsewhere) return skip(object, "its values lie in other files");
        if (type.members.size() > most_fields)
            return skip(object, fmt::format("it has over {} fields", most_fields));
        series.kind = rank ? SeriesKind::tasks : kind_of_node_table(series.name, type);
        series.fields = shared_fields(series.kind, series.dataset.type);
        series.rows = series.dataset.rows();
        series.from_legacy = upgraded_;
        if (!find_field(*series.fields, "ElapsedTime") || !find_field(*series.fields, "EpochTime")) {
            return skip(object, "it lacks ElapsedTime or EpochTime");
        }
        node.series.push_back(std::move(series));
    }

    void skip(const hdf5::Object& object, std::string_view reason) {
        diagnostics_.damage(fmt::format("{}: {}: skipped: {}", file_.path(), object.path, reason));
    }

    static constexpr std::size_t most_fields = 1024;

    hdf5::File& file_;
    Diagnostics& diagnostics_;
    bool upgraded_ = false;
};

struct NodeGroup {
    std::size_t step = 0;
    hdf5::Object object;
    std::optional<Node> node;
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
    FileContent content{.merged = true};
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
            step.nodes.push_back(std::move(*group.node));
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

// Thousands of tables have one of a few types.
std::shared_ptr<const FieldList> shared_fields(SeriesKind kind,
                                               const std::shared_ptr<const hdf5::Type>& type) {
    struct Described {
        SeriesKind kind;
        std::shared_ptr<const hdf5::Type> type;
        std::shared_ptr<const FieldList> fields;
    };
    constexpr std::size_t most_remembered = 16;
    thread_local std::vector<Described> recent;
    for (const Described& one : recent) {
        if (one.kind == kind && (one.type == type || *one.type == *type)) return one.fields;
    }
    if (recent.size() == most_remembered) recent.clear();
    recent.push_back({kind, type, std::make_shared<const FieldList>(numeric_fields(kind, *type))});
    return recent.back().fields;
}

std::optional<FileContent> read_current_layout(hdf5::File& file, const Context& context) {
    const std::vector<hdf5::Object> top = file.children(file.root());
    if (top.size() == 1 && is_current_node_group(file, top.front())) {
        FileContent content{.steps = {Step()}};
        content.steps.front().nodes.push_back(NodeReader(file, context.diagnostics).read(top.front()));
        return content;
    }
    const auto steps = std::ranges::find(top, "Steps", &hdf5::Object::name);
    if (steps == top.end() || file.kind(*steps) != hdf5::ObjectKind::group) return std::nullopt;
    return read_merged_file(file, *steps, context);
}

}  // namespace sextant::profile
