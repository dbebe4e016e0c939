#include "client/formats/egraph_dot.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_replace.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

using ClassSet = absl::flat_hash_set<uint32_t>;

// Graphviz would read a backslash as an escape and an ampersand as an entity.
std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(Abridged(text), {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
}

class Drawing {
 public:
  Drawing(const client::EGraphView& egraph, const DotOptions& options)
      : egraph_(egraph), rows_(egraph.rows), options_(options) {
    if (rows_.children_offset.empty()) {
      offsets_.resize(rows_.eclass.size());
      std::exclusive_scan(rows_.children_len.begin(), rows_.children_len.end(), offsets_.begin(), uint64_t{0});
    }
  }

  // False when there are too many.
  bool ChooseRows() {
    if (options_.around.empty()) {
      for (size_t row = 0; row < rows_.eclass.size() && Fits(); ++row) chosen_.insert(row);
    } else {
      Walk(uint64_t{options_.depth} + 1, /*down=*/true);
      Walk(options_.depth, /*down=*/false);
    }
    return Fits();
  }

  void Write(Output& output) {
    GatherClasses();
    output.Write("digraph egraph {\n  compound=true;\n",
                 "  node [shape=box, style=\"rounded,filled\", fillcolor=white];\n");
    for (const auto& [id, box] : boxes_) WriteClass(id, box, output);
    for (const size_t row : chosen_) WriteEdges(row, output);
    output.Write("}\n");
  }

 private:
  struct Box {
    std::string_view name;
    std::vector<size_t> drawn_rows;
    uint64_t rows = 0;
    bool marked = false;
  };

  bool Fits() const { return chosen_.size() <= options_.max_rows; }

  absl::Span<const uint32_t> Children(size_t row) const {
    return rows_.children.subspan(offsets_.empty() ? rows_.children_offset[row] : offsets_[row],
                                  rows_.children_len[row]);
  }

  // Each step takes the rows that are in the frontier's classes, or going up those that use them.
  void Walk(uint64_t steps, bool down) {
    ClassSet frontier(options_.around.begin(), options_.around.end());
    ClassSet seen = frontier;
    for (; steps > 0 && !frontier.empty(); --steps) {
      ClassSet next;
      for (size_t row = 0; row < rows_.eclass.size() && Fits(); ++row) {
        const absl::Span<const uint32_t> own = rows_.eclass.subspan(row, 1);
        if (std::ranges::none_of(down ? own : Children(row), [&](uint32_t id) { return frontier.contains(id); })) {
          continue;
        }
        chosen_.insert(row);
        for (const uint32_t id : down ? Children(row) : own) {
          if (seen.insert(id).second) next.insert(id);
        }
      }
      frontier = std::move(next);
    }
  }

  void GatherClasses() {
    for (const size_t row : chosen_) {
      boxes_[rows_.eclass[row]].drawn_rows.push_back(row);
      for (const uint32_t child : Children(row)) boxes_.try_emplace(child);
    }
    for (const uint32_t id : options_.around.empty() ? egraph_.roots : options_.around) boxes_[id].marked = true;
    for (const uint32_t id : rows_.eclass) {
      if (const auto box = boxes_.find(id); box != boxes_.end()) ++box->second.rows;
    }
    const client::ClassesView& classes = egraph_.classes;
    for (size_t index = 0; index < classes.names.size(); ++index) {
      const auto box = boxes_.find(classes.ids.empty() ? static_cast<uint32_t>(index) : classes.ids[index]);
      if (box != boxes_.end()) box->second.name = classes.names[index];
    }
  }

  void WriteClass(uint32_t id, const Box& box, Output& output) const {
    output.Write("  subgraph cluster_", id, " {\n    label=\"", box.name.empty() ? absl::StrCat(id) : Escaped(box.name),
                 "\";\n    style=\"", box.marked ? "bold" : "dashed", ",rounded\";\n");
    for (const size_t row : box.drawn_rows) {
      const uint32_t op = rows_.op[row];
      const bool subsumed = !rows_.subsumed.empty() && rows_.subsumed[row] != 0;
      output.Write("    r", row, " [label=\"",
                   op < egraph_.op_names.size() ? Escaped(egraph_.op_names[op]) : absl::StrCat(op), "\"",
                   subsumed ? ", fillcolor=lightgray" : "", "];\n");
    }
    // Stands for the rows that are left out. Graphviz draws no box without a node.
    if (const uint64_t hidden = box.rows - box.drawn_rows.size(); hidden > 0 || box.rows == 0) {
      output.Write("    c", id, " [shape=plaintext, label=\"",
                   hidden == 0 ? "no rows" : absl::StrCat(hidden, " not shown"), "\"];\n");
    }
    output.Write("  }\n");
  }

  // DOT has no edges to boxes, so an edge aims at a node within and is cut off at the border.
  void WriteEdges(size_t row, Output& output) const {
    const absl::Span<const uint32_t> children = Children(row);
    for (size_t place = 0; place < children.size(); ++place) {
      const uint32_t child = children[place];
      const std::vector<size_t>& targets = boxes_.at(child).drawn_rows;
      output.Write("  r", row, " -> ", targets.empty() ? absl::StrCat("c", child) : absl::StrCat("r", targets[0]),
                   " [");
      if (children.size() > 1) output.Write("taillabel=", place + 1, " ");
      output.Write(child == rows_.eclass[row] ? "style=dotted" : absl::StrCat("lhead=cluster_", child), "];\n");
    }
  }

  const client::EGraphView& egraph_;
  const client::RowsView& rows_;
  const DotOptions& options_;
  std::vector<uint64_t> offsets_;
  std::set<size_t> chosen_;
  std::map<uint32_t, Box> boxes_;
};

}  // namespace

absl::Status WriteEGraphDot(const client::EGraphView& egraph, const DotOptions& options, Output& output) {
  Drawing drawing(egraph, options);
  if (!drawing.ChooseRows()) {
    return absl::OutOfRangeError(absl::StrCat("too large to draw: more than ", options.max_rows, " rows"));
  }
  drawing.Write(output);
  return absl::OkStatus();
}

}  // namespace knaster::formats
