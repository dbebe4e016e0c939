#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/status_macros.h"
#include "client/formats/egraph_json.h"
#include "client/formats/text.h"
#include "simdjson.h"

namespace knaster::formats {
namespace {

// Shortest digits that read back the same, always with a point or an exponent, as egraph-serialize writes them.
std::string CostText(double cost) {
  if (std::isinf(cost)) return "null";
  char digits[32];
  std::string text(digits, std::to_chars(std::begin(digits), std::end(digits), cost).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

// Adds primes to `name` until it is not taken, and takes it.
std::string TakeFreeName(std::string name, absl::flat_hash_set<std::string>& taken) {
  while (!taken.insert(name).second) name += '\'';
  return name;
}

class EGraphWriter {
 public:
  EGraphWriter(const client::EGraphView& egraph, Output& output) : egraph_(egraph), output_(output) {}

  absl::Status Write() {
    NameClasses();
    NameRows();
    output_.Write("{\n  \"nodes\": {");
    uint64_t next_child = 0;
    for (size_t row = 0; row < egraph_.rows.eclass.size(); ++row) {
      if (!egraph_.rows.children_offset.empty()) next_child = egraph_.rows.children_offset[row];
      KNASTER_RETURN_IF_ERROR(
          WriteNode(row, egraph_.rows.children.subspan(next_child, egraph_.rows.children_len[row])));
      next_child += egraph_.rows.children_len[row];
    }
    output_.Write("\n  },\n  \"root_eclasses\": [");
    const char* comma = "";
    for (const uint32_t root : egraph_.roots) output_.Write(std::exchange(comma, ", "), String(Class(root).name));
    output_.Write("],\n  \"class_data\": {");
    WriteClassData();
    output_.Write("}\n}\n");
    return absl::OkStatus();
  }

 private:
  struct ClassEntry {
    std::string name;
    std::optional<size_t> first_row;
  };

  uint32_t ListedClass(size_t index) const { return egraph_.classes.ids.empty() ? index : egraph_.classes.ids[index]; }

  // Valid until the next call.
  ClassEntry& Class(uint32_t id) {
    const auto [entry, is_new] = classes_.try_emplace(id);
    if (is_new) entry->second.name = TakeFreeName(absl::StrCat(id), class_names_);
    return entry->second;
  }

  void NameClasses() {
    for (size_t index = 0; index < egraph_.classes.names.size(); ++index) {
      const std::string& name = egraph_.classes.names[index];
      if (!name.empty()) classes_[ListedClass(index)].name = TakeFreeName(name, class_names_);
    }
  }

  // The first row that has a name keeps it. The others are named after their class.
  void NameRows() {
    const client::RowsView& rows = egraph_.rows;
    absl::flat_hash_set<std::string> taken;
    taken.reserve(rows.eclass.size());
    row_names_.resize(rows.eclass.size());
    for (size_t row = 0; row < rows.names.size(); ++row) {
      if (taken.insert(rows.names[row]).second) row_names_[row] = rows.names[row];
    }
    for (size_t row = 0; row < rows.eclass.size(); ++row) {
      ClassEntry& eclass = Class(rows.eclass[row]);
      if (!eclass.first_row.has_value()) eclass.first_row = row;
      if (row_names_[row].empty()) row_names_[row] = TakeFreeName(absl::StrCat(eclass.name, ".", row), taken);
    }
  }

  // Valid until the next call.
  std::string_view String(std::string_view text) {
    escaper_.clear();
    escaper_.escape_and_append_with_quotes(text);
    return escaper_.view().value();
  }

  absl::Status WriteNode(size_t row, absl::Span<const uint32_t> children) {
    const client::RowsView& rows = egraph_.rows;
    const auto refuse = [&](std::string_view cause) {
      return absl::FailedPreconditionError(
          absl::StrCat("JSON cannot hold node ", Quoted(row_names_[row]), ": ", cause));
    };
    const uint32_t op = rows.op[row];
    output_.Write(row == 0 ? "" : ",", "\n    ", String(row_names_[row]), ": {\"op\": ");
    output_.Write(op < egraph_.op_names.size() ? String(egraph_.op_names[op]) : String(absl::StrCat(op)),
                  ", \"children\": [");
    const char* comma = "";
    for (const uint32_t child : children) {
      const ClassEntry& eclass = Class(child);
      if (!eclass.first_row.has_value()) return refuse(absl::StrCat("its child ", Quoted(eclass.name), " has no node"));
      output_.Write(std::exchange(comma, ", "), String(row_names_[*eclass.first_row]));
    }
    const double cost = rows.cost.empty() ? 1 : rows.cost[row];
    if (std::isinf(cost) && cost < 0) return refuse("its cost is minus infinity");
    const bool subsumed = !rows.subsumed.empty() && rows.subsumed[row] != 0;
    output_.Write("], \"eclass\": ", String(Class(rows.eclass[row]).name), ", \"cost\": ", CostText(cost),
                  ", \"subsumed\": ", subsumed ? "true}" : "false}");
    return absl::OkStatus();
  }

  void WriteClassData() {
    simdjson::dom::parser checker;
    bool any = false;
    for (size_t index = 0; index < egraph_.classes.data.size(); ++index) {
      const std::string& data = egraph_.classes.data[index];
      if (data.empty()) continue;
      output_.Write(std::exchange(any, true) ? "," : "", "\n    ", String(Class(ListedClass(index)).name), ": ");
      // Other clients may have stored any text.
      if (checker.parse(data).error() == simdjson::SUCCESS) {
        output_.Write(data);
      } else {
        output_.Write("{\"text\": ", String(data), "}");
      }
    }
    if (any) output_.Write("\n  ");
  }

  const client::EGraphView& egraph_;
  Output& output_;
  absl::flat_hash_map<uint32_t, ClassEntry> classes_;
  absl::flat_hash_set<std::string> class_names_;
  std::vector<std::string> row_names_;
  simdjson::builder::string_builder escaper_;
};

}  // namespace

absl::Status WriteEGraphJson(const client::EGraphView& egraph, Output& output) {
  return EGraphWriter(egraph, output).Write();
}

}  // namespace knaster::formats
