#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/egraph_json.h"
#include "client/formats/interner.h"
#include "client/formats/json.h"
#include "client/formats/name_table.h"
#include "client/formats/text.h"
#include "client/formats/threads.h"

namespace knaster::formats {
namespace {

using Value = JsonReader::Value;

// Children, roots and class data may name what comes later in the file, so they are resolved after it has been read.
class EGraphReader {
 public:
  explicit EGraphReader(const Input& input) : input_(input), json_(input) {}

  absl::StatusOr<client::EGraph> Read() && {
    ReserveForItems(input_, nodes_, node_classes_, children_, class_data_);
    KNASTER_RETURN_IF_ERROR(
        json_.ReadDocument([&](std::string_view key, Value value) { return ReadPart(key, value); }));
    if (!has_nodes_) return input_.ErrorAt(input_.text().begin(), "there is no \"nodes\", so this is not an e-graph");
    NumberClasses();
    KNASTER_RETURN_IF_ERROR(ResolveChildren());
    egraph_.classes.names = classes_->CopyNames();
    egraph_.op_names = ops_.CopyNames();
    client::Rows& rows = egraph_.rows;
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

  struct Id {
    std::string_view text;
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
    nodes_.push_back({id, position});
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
    node_classes_.push_back(*node.eclass);
    rows.op.push_back(ops_.Add(*node.op).id);
    rows.children_len.push_back(children_.size() - first_child);
    rows.cost.push_back(node.cost == kInfiniteJsonCost ? kInfiniteCost : node.cost);
    rows.subsumed.push_back(node.subsumed ? 1 : 0);
    return absl::OkStatus();
  }

  absl::Status ReadField(std::string_view key, Value value, Node& node) {
    if (JsonReader::IsNull(value)) {
      if (key == "cost") node.cost = kInfiniteCost;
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
        children_are_numbers_ = children_are_numbers_ && JsonReader::IsNumber(child);
        KNASTER_ASSIGN_OR_RETURN(const std::string_view id, json_.ReadName(child, "a child"));
        children_.push_back({id, JsonReader::Position(child)});
        return absl::OkStatus();
      });
    }
    return absl::OkStatus();
  }

  void NumberClasses() {
    const size_t rows = node_classes_.size();
    const auto name_at = [&](size_t i) {
      if (i < rows) return node_classes_[i];
      return i - rows < roots_.size() ? roots_[i - rows] : class_data_[i - rows - roots_.size()].first;
    };
    std::vector<uint32_t> numbers = NumberNames(rows + roots_.size() + class_data_.size(), name_at, classes_);
    for (size_t root = 0; root < roots_.size(); ++root) egraph_.roots.push_back(numbers[rows + root]);
    if (!class_data_.empty()) egraph_.classes.data.resize(classes_->size());
    for (size_t i = 0; i < class_data_.size(); ++i) {
      egraph_.classes.data[numbers[rows + roots_.size() + i]] = std::move(class_data_[i].second);
    }
    numbers.resize(rows);
    egraph_.rows.eclass = std::move(numbers);
  }

  // All children are the ids of nodes, as egraph-serialize has it, or else all are those of classes.
  absl::Status ResolveChildren() {
    const size_t rows = nodes_.size();
    std::unique_ptr<Interner> ids;
    const auto id_at = [&](size_t i) { return i < rows ? nodes_[i].text : children_[i - rows].text; };
    const std::vector<uint32_t> numbers = NumberNames(rows + children_.size(), id_at, ids);
    for (size_t row = 0; row < rows; ++row) {
      if (numbers[row] == row) continue;
      return input_.ErrorAt(nodes_[row].position, absl::StrCat("node ", Quoted(nodes_[row].text), " is defined twice"));
    }
    const std::span<const uint32_t> children = std::span(numbers).subspan(rows);
    // For each id that a child has, the class of that name.
    std::vector<std::optional<uint32_t>> named_classes;
    const bool are_nodes = ids->size() == rows;
    if (!are_nodes || children_are_numbers_) {
      named_classes.resize(ids->size());
      InRanges(ids->size(), [&](size_t begin, size_t end) {
        for (size_t id = begin; id < end; ++id) named_classes[id] = classes_->Find((*ids)[id]);
      });
    }
    const auto no_class = std::ranges::find_if(
        children, [&](uint32_t id) { return named_classes.empty() || !named_classes[id].has_value(); });
    const bool are_classes = no_class == children.end();
    if (!are_nodes && !are_classes) {
      const Id& no_node = children_[std::ranges::find(children, rows) - children.begin()];
      const Id& other = children_[no_class - children.begin()];
      if (!classes_->Find(no_node.text).has_value()) {
        return input_.ErrorAt(no_node.position,
                              absl::StrCat("child ", Quoted(no_node.text), " is not the id of a node or of a class"));
      }
      return input_.ErrorAt(
          no_node.position,
          absl::StrCat("child ", Quoted(no_node.text), " is not the id of a node, and ", Quoted(other.text),
                       " is not that of a class; children name only nodes, or only classes"));
    }
    client::Rows& columns = egraph_.rows;
    columns.children.reserve(children.size());
    for (size_t i = 0; i < children.size(); ++i) {
      const uint32_t id = children[i];
      columns.children.push_back(are_nodes ? columns.eclass[id] : named_classes[id].value_or(0));
      if (!are_classes || columns.children.back() == named_classes[id]) continue;
      return input_.ErrorAt(
          children_[i].position,
          absl::StrCat("child ", children_[i].text, " could be a node or a class; write the ids of nodes as strings"));
    }
    columns.names = ids->CopyNames();
    columns.names.resize(rows);
    return absl::OkStatus();
  }

  const Input& input_;
  JsonReader json_;
  client::EGraph egraph_;
  bool has_nodes_ = false;
  std::vector<Id> nodes_;
  std::vector<std::string_view> node_classes_;
  std::unique_ptr<Interner> classes_;
  NameTable ops_;
  std::vector<Id> children_;
  // The ids of nodes are keys, and so strings. Numbers may therefore be meant as those of classes.
  bool children_are_numbers_ = true;
  std::vector<std::string_view> roots_;
  std::vector<std::pair<std::string_view, std::string>> class_data_;
};

}  // namespace

absl::StatusOr<client::EGraph> ReadEGraphJson(const Input& input) { return EGraphReader(input).Read(); }

}  // namespace knaster::formats
