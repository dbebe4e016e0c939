#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/egraph_json.h"
#include "client/formats/json.h"
#include "client/formats/name_table.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

using Value = JsonReader::Value;

// Children, roots and class data may name what comes later in the file, so they are resolved after it has been read.
class EGraphReader {
 public:
  explicit EGraphReader(const Input& input) : input_(input), json_(input) {}

  absl::StatusOr<client::EGraph> Read() && {
    KNASTER_RETURN_IF_ERROR(
        json_.ReadDocument([&](std::string_view key, Value value) { return ReadPart(key, value); }));
    if (!has_nodes_) return input_.ErrorAt(input_.text().begin(), "there is no \"nodes\", so this is not an e-graph");
    KNASTER_RETURN_IF_ERROR(ResolveChildren());
    for (const std::string_view root : roots_) egraph_.roots.push_back(classes_.Add(root).id);
    for (auto& [name, data] : class_data_) {
      const uint32_t eclass = classes_.Add(name).id;
      egraph_.classes.data.resize(classes_.size());
      egraph_.classes.data[eclass] = std::move(data);
    }
    egraph_.classes.names = classes_.CopyNames();
    egraph_.op_names = ops_.CopyNames();
    client::Rows& rows = egraph_.rows;
    rows.names = nodes_.CopyNames();
    if (std::ranges::all_of(rows.cost, [](double cost) { return cost == 1; })) rows.cost = {};
    if (std::ranges::count(rows.subsumed, 1) == 0) rows.subsumed = {};
    return std::move(egraph_);
  }

 private:
  struct Node {
    std::optional<std::string_view> op;
    std::optional<std::string_view> eclass;
    double cost = 1;
    bool subsumed = false;
  };

  struct Child {
    std::string_view node;
    const char* position;
  };

  absl::Status ReadPart(std::string_view key, Value value) {
    if (key == "nodes") {
      has_nodes_ = true;
      return json_.ReadObject(value, "\"nodes\"", [&](std::string_view id, Value node) { return ReadNode(id, node); });
    }
    if (JsonReader::IsNull(value)) return absl::OkStatus();
    if (key == "root_eclasses") {
      return json_.ReadArray(value, "\"root_eclasses\"", [&](Value root) -> absl::Status {
        KNASTER_ASSIGN_OR_RETURN(roots_.emplace_back(), json_.ReadName(root, "a root"));
        return absl::OkStatus();
      });
    }
    if (key == "class_data") {
      return json_.ReadObject(value, "\"class_data\"", [&](std::string_view name, Value data) -> absl::Status {
        KNASTER_ASSIGN_OR_RETURN(std::string text, json_.ReadAsText(data, "a class's data"));
        class_data_.emplace_back(name, std::move(text));
        return absl::OkStatus();
      });
    }
    return absl::OkStatus();
  }

  absl::Status ReadNode(std::string_view id, Value value) {
    const char* position = JsonReader::Position(value);
    if (!nodes_.Add(id).is_new) return input_.ErrorAt(position, absl::StrCat("node ", Quoted(id), " is defined twice"));
    const size_t first_child = children_.size();
    Node node;
    KNASTER_RETURN_IF_ERROR(json_.ReadObject(value, "a node", [&](std::string_view key, Value field) {
      // Of a repeated key, the last counts.
      if (key == "children") children_.resize(first_child);
      return ReadField(key, field, node);
    }));
    if (!node.op.has_value() || !node.eclass.has_value()) {
      return input_.ErrorAt(position, absl::StrCat("node ", Quoted(id), " has no ", node.op ? "\"eclass\"" : "\"op\""));
    }
    client::Rows& rows = egraph_.rows;
    rows.eclass.push_back(classes_.Add(*node.eclass).id);
    rows.op.push_back(ops_.Add(*node.op).id);
    rows.children_len.push_back(children_.size() - first_child);
    rows.cost.push_back(node.cost);
    rows.subsumed.push_back(node.subsumed ? 1 : 0);
    return absl::OkStatus();
  }

  absl::Status ReadField(std::string_view key, Value value, Node& node) {
    if (JsonReader::IsNull(value)) {
      if (key == "cost") node.cost = std::numeric_limits<double>::infinity();
    } else if (key == "op") {
      KNASTER_ASSIGN_OR_RETURN(node.op, json_.ReadName(value, "\"op\""));
    } else if (key == "eclass") {
      KNASTER_ASSIGN_OR_RETURN(node.eclass, json_.ReadName(value, "\"eclass\""));
    } else if (key == "cost") {
      KNASTER_ASSIGN_OR_RETURN(node.cost, json_.ReadNumber(value, "\"cost\" (null for infinite)"));
    } else if (key == "subsumed") {
      KNASTER_ASSIGN_OR_RETURN(node.subsumed, json_.ReadBool(value, "\"subsumed\""));
    } else if (key == "children") {
      return json_.ReadArray(value, "\"children\"", [&](Value child) -> absl::Status {
        KNASTER_ASSIGN_OR_RETURN(const std::string_view id, json_.ReadName(child, "a child"));
        children_.push_back({id, JsonReader::Position(child)});
        return absl::OkStatus();
      });
    }
    return absl::OkStatus();
  }

  absl::Status ResolveChildren() {
    egraph_.rows.children.reserve(children_.size());
    for (const Child& child : children_) {
      const std::optional<uint32_t> row = nodes_.Find(child.node);
      if (!row.has_value()) {
        return input_.ErrorAt(child.position,
                              absl::StrCat("child ", Quoted(child.node), " is not the id of a node",
                                           classes_.Find(child.node) ? "; children name nodes, not classes" : ""));
      }
      egraph_.rows.children.push_back(egraph_.rows.eclass[*row]);
    }
    return absl::OkStatus();
  }

  const Input& input_;
  JsonReader json_;
  client::EGraph egraph_;
  bool has_nodes_ = false;
  NameTable nodes_;
  NameTable classes_;
  NameTable ops_;
  std::vector<Child> children_;
  std::vector<std::string_view> roots_;
  std::vector<std::pair<std::string_view, std::string>> class_data_;
};

}  // namespace

absl::StatusOr<client::EGraph> ReadEGraphJson(const Input& input) { return EGraphReader(input).Read(); }

}  // namespace knaster::formats
