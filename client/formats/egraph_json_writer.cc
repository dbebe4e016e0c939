#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/id_map.h"
#include "client/formats/egraph_json.h"
#include "client/formats/interner.h"
#include "client/formats/text.h"
#include "client/formats/threads.h"
#include "simdjson.h"

namespace knaster::formats {
namespace {

using JsonText = simdjson::builder::string_builder;

// Shortest digits that read back the same, always with a point or an exponent, as egraph-serialize writes them.
std::string CostText(double cost) {
  if (cost == 1) return "1.0";
  char digits[32];
  std::string text(
      digits, std::to_chars(std::begin(digits), std::end(digits), std::isinf(cost) ? kInfiniteJsonCost : cost).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

// The names that some rows or classes came with. Of several that have one name, the first keeps it.
class GivenNames {
 public:
  explicit GivenNames(absl::Span<const std::string> names) : names_(names), keeps_(names.size()) {
    const std::vector<uint32_t> numbers =
        NumberNames(names.size(), [&](size_t i) -> std::string_view { return names[i]; }, taken_);
    uint32_t distinct = 0;
    for (size_t i = 0; i < names.size(); ++i) {
      if (numbers[i] < distinct) continue;
      keeps_[i] = !names[i].empty();
      ++distinct;
    }
  }

  // Null when the item needs a name made for it.
  const std::string* Of(size_t index) const {
    return index < keeps_.size() && keeps_[index] ? &names_[index] : nullptr;
  }

  // `name`, and after it as many primes as tell it from the given names. Names that are made never equal each other.
  std::string FreeName(std::string name) const {
    while (!names_.empty() && taken_->Find(name).has_value()) name += '\'';
    return name;
  }

 private:
  absl::Span<const std::string> names_;
  std::vector<bool> keeps_;
  std::unique_ptr<Interner> taken_;
};

class EGraphWriter {
 public:
  EGraphWriter(const client::EGraphView& egraph, Output& output)
      : egraph_(egraph),
        rows_(egraph.rows),
        output_(output),
        class_names_(egraph.classes.names),
        row_names_(egraph.rows.names) {}

  absl::Status Write() {
    IndexClasses();
    if (const auto* bad = std::ranges::find_if(rows_.cost, [](double cost) { return !(cost > -kInfiniteCost); });
        bad != rows_.cost.end()) {
      const size_t row = bad - rows_.cost.begin();
      return absl::FailedPreconditionError(absl::StrCat("JSON cannot hold node ",
                                                        Quoted(NodeName(row, rows_.eclass[row])), ": its cost is ",
                                                        *bad < 0 ? "minus infinity" : "NaN"));
    }
    output_.Write("{\n  \"nodes\": {");
    WritePieces(rows_.eclass.size() + empty_classes_.size(),
                [&](size_t node, JsonText& json) { AppendNode(node, json); });
    output_.Write("\n  },\n  \"root_eclasses\": [");
    WritePieces(egraph_.roots.size(), [&](size_t i, JsonText& json) {
      json.append_raw(i == 0 ? "" : ", ");
      AppendClassName(egraph_.roots[i], json);
    });
    output_.Write("],\n  \"class_data\": {");
    WriteClassData();
    output_.Write("}\n}\n");
    return absl::OkStatus();
  }

 private:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  struct ClassEntry {
    // In `classes`.
    uint32_t index = kAbsent;
    // A row, or past the rows the stand-in for a class without any.
    uint32_t first_node = kAbsent;
  };

  uint32_t ListedClass(size_t index) const { return egraph_.classes.ids.empty() ? index : egraph_.classes.ids[index]; }

  void IndexClasses() {
    offsets_.reserve(rows_.eclass.size());
    for (size_t index = 0; index < egraph_.classes.names.size(); ++index) {
      if (class_names_.Of(index) != nullptr) entries_[ListedClass(index)].index = index;
    }
    uint64_t offset = 0;
    for (size_t row = 0; row < rows_.eclass.size(); ++row) {
      uint32_t& first = entries_[rows_.eclass[row]].first_node;
      first = std::min<uint32_t>(first, row);
      offsets_.push_back(rows_.children_offset.empty() ? offset : rows_.children_offset[row]);
      offset += rows_.children_len[row];
    }
    for (size_t row = 0; row < rows_.eclass.size(); ++row) {
      for (const uint32_t child : ChildrenOf(row)) GiveANode(child);
    }
    // Extractors expect a root to have a node. One with a name came from a file without any, and stays as it was.
    for (const uint32_t root : egraph_.roots) {
      if (GivenClassName(root) == nullptr) GiveANode(root);
    }
  }

  void GiveANode(uint32_t eclass) {
    uint32_t& first = entries_[eclass].first_node;
    if (first != kAbsent) return;
    first = rows_.eclass.size() + empty_classes_.size();
    empty_classes_.push_back(eclass);
  }

  absl::Span<const uint32_t> ChildrenOf(size_t row) const {
    return rows_.children.subspan(offsets_[row], rows_.children_len[row]);
  }

  // Null when it goes by its id.
  const std::string* GivenClassName(uint32_t eclass) const {
    return egraph_.classes.names.empty() ? nullptr : class_names_.Of(entries_.Get(eclass).index);
  }

  std::string ClassName(uint32_t eclass) const {
    const std::string* given = GivenClassName(eclass);
    return given != nullptr ? *given : class_names_.FreeName(absl::StrCat(eclass));
  }

  // A node without a name of its own is named after its class.
  std::string NodeName(size_t node, uint32_t eclass) const {
    const std::string* given = row_names_.Of(node);
    return given != nullptr ? *given : row_names_.FreeName(absl::StrCat(ClassName(eclass), ".", node));
  }

  void AppendClassName(uint32_t eclass, JsonText& json) const {
    if (const std::string* given = GivenClassName(eclass))
      return json.escape_and_append_with_quotes(std::string_view(*given));
    json.escape_and_append_with_quotes(std::string_view(ClassName(eclass)));
  }

  void AppendNodeName(size_t node, uint32_t eclass, JsonText& json) const {
    if (const std::string* given = row_names_.Of(node))
      return json.escape_and_append_with_quotes(std::string_view(*given));
    json.escape_and_append_with_quotes(std::string_view(NodeName(node, eclass)));
  }

  void WritePieces(size_t count, absl::FunctionRef<void(size_t, JsonText&)> append) {
    WriteInParallel(count, output_, [&](size_t begin, size_t end, std::string& text) {
      JsonText json(text.capacity());
      for (size_t i = begin; i < end; ++i) append(i, json);
      text += json.view().value();
    });
  }

  // The names of children lie all over memory. Each is fetched in two steps: the string, and then its text.
  void PrefetchChildNames(size_t row) const {
    constexpr size_t kAhead = 8;
    if (row + 2 * kAhead >= rows_.names.size()) return;
    for (const size_t ahead : {2 * kAhead, kAhead}) {
      for (const uint32_t child : ChildrenOf(row + ahead)) {
        const uint32_t first = entries_.Get(child).first_node;
        if (first >= rows_.names.size()) continue;
        __builtin_prefetch(ahead == kAhead ? static_cast<const void*>(rows_.names[first].data()) : &rows_.names[first]);
      }
    }
  }

  void AppendNode(size_t node, JsonText& json) const {
    PrefetchChildNames(node);
    const bool is_row = node < rows_.eclass.size();
    const uint32_t eclass = is_row ? rows_.eclass[node] : empty_classes_[node - rows_.eclass.size()];
    json.append_raw(node == 0 ? "\n    " : ",\n    ");
    AppendNodeName(node, eclass, json);
    json.append_raw(": {\"op\": ");
    if (is_row && rows_.op[node] < egraph_.op_names.size()) {
      json.escape_and_append_with_quotes(std::string_view(egraph_.op_names[rows_.op[node]]));
    } else {
      // egglog gives a class whose rows were deleted a node of this name too.
      json.append_raw(is_row ? absl::StrCat("\"", rows_.op[node], "\"") : "\"[...]\"");
    }
    json.append_raw(", \"children\": [");
    std::string_view comma;
    for (const uint32_t child : is_row ? ChildrenOf(node) : absl::Span<const uint32_t>()) {
      json.append_raw(std::exchange(comma, ", "));
      AppendNodeName(entries_.Get(child).first_node, child, json);
    }
    json.append_raw("], \"eclass\": ");
    AppendClassName(eclass, json);
    json.append_raw(", \"cost\": ");
    json.append_raw(CostText(!is_row ? kInfiniteCost : rows_.cost.empty() ? 1 : rows_.cost[node]));
    const bool subsumed = is_row && !rows_.subsumed.empty() && rows_.subsumed[node] != 0;
    json.append_raw(subsumed ? ", \"subsumed\": true}" : ", \"subsumed\": false}");
  }

  void WriteClassData() {
    const absl::Span<const std::string> data = egraph_.classes.data;
    const size_t first = std::ranges::find_if_not(data, &std::string::empty) - data.begin();
    WritePieces(data.size(), [&](size_t index, JsonText& json) {
      thread_local simdjson::dom::parser checker;
      thread_local std::string valid;
      if (data[index].empty()) return;
      json.append_raw(index == first ? "\n    " : ",\n    ");
      AppendClassName(ListedClass(index), json);
      // Other clients may have stored any text. Most classes have the same as the one before.
      if (data[index] == valid || checker.parse(data[index]).error() == simdjson::SUCCESS) {
        valid = data[index];
        json.append_raw(": ");
        return json.append_raw(data[index]);
      }
      json.append_raw(": {\"text\": ");
      json.escape_and_append_with_quotes(std::string_view(data[index]));
      json.append_raw("}");
    });
    if (first < data.size()) output_.Write("\n  ");
  }

  const client::EGraphView& egraph_;
  const client::RowsView& rows_;
  Output& output_;
  const GivenNames class_names_;
  const GivenNames row_names_;
  IdMap<ClassEntry> entries_{2 * rows_.eclass.size()};
  std::vector<uint64_t> offsets_;
  // The children and roots that have no row.
  std::vector<uint32_t> empty_classes_;
};

}  // namespace

absl::Status WriteEGraphJson(const client::EGraphView& egraph, Output& output) {
  return EGraphWriter(egraph, output).Write();
}

}  // namespace knaster::formats
