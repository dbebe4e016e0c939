#include <algorithm>
#include <bit>
#include <cstdlib>
#include <deque>

#include "absl/strings/match.h"
#include "base/status_macros.h"
#include "client/formats/detection.h"
#include "client/formats/dialect.h"
#include "client/formats/edge_list.h"
#include "client/formats/numbered_edges.h"

namespace knaster::formats {
namespace {

using NameSpan = absl::Span<const std::string>;

// More than a reader looks at to choose the dialect.
constexpr size_t kTriedEdges = 64;

absl::Status CheckNamesFitALine(NameSpan names) {
  const auto* bad =
      std::ranges::find_if(names, [](const std::string& name) { return name.empty() || !FitsALine(name); });
  if (bad == names.end()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("an edge list cannot hold the name ", Quoted(*bad)));
}

// Whether a reader of tabs would change it, skip its row or doubt it.
bool NeedsQuotesAmongTabs(std::string_view name) {
  return name.starts_with(' ') || name.ends_with(' ') || absl::StrContains(name, '\t') || name.starts_with("% ") ||
         BeginsWithCommentMark(name) || (name.starts_with('"') && std::ranges::count(name, '"') % 2 == 1);
}

// Spells the parts of an edge as fields.
class EdgeSpelling {
 public:
  EdgeSpelling(const client::GraphView& graph, char separator) : graph_(graph), separator_(separator) {
    const auto needs_quotes = [](NameSpan names) { return std::ranges::any_of(names, NeedsQuotesAmongTabs); };
    // With tabs, quotes are read as such only if every name has them.
    all_quoted_ = separator == '\t' &&
                  (needs_quotes(graph.node_names) || needs_quotes(graph.kind_names) || needs_quotes(graph.site_names));
    nodes_ = AsFields(graph.node_names);
    kinds_ = AsFields(graph.kinds.empty() ? NameSpan() : graph.kind_names);
    sites_ = AsFields(graph.site_names);
  }

  void AppendEdge(uint64_t source, uint64_t edge, std::string& text) const {
    constexpr size_t kAhead = 8;
    // The names of targets lie all over memory.
    if (!nodes_.empty() && edge + 2 * kAhead < graph_.targets.size()) {
      __builtin_prefetch(&nodes_[graph_.targets[edge + 2 * kAhead]]);
      __builtin_prefetch(nodes_[graph_.targets[edge + kAhead]].data());
    }
    AppendNode(source, text);
    text += separator_;
    AppendNode(graph_.targets[edge], text);
    const int32_t site = graph_.sites.empty() ? 0 : graph_.sites[edge];
    if (!graph_.kinds.empty() || site != 0)
      AppendKind(graph_.kinds.empty() ? 1 : graph_.kinds[edge], site, text += separator_);
    if (site != 0) AppendName(sites_, std::abs(int64_t{site}) - 1, 1, text += separator_);
    text += '\n';
  }

  // With a third heading, it is no edge even if nodes have these names.
  std::string Header() const {
    std::string header =
        absl::StrCat(Word("from"), std::string(1, separator_), Word("to"), std::string(1, separator_), Word("kind"));
    if (!graph_.sites.empty()) absl::StrAppend(&header, std::string(1, separator_), Word("site"));
    return header + "\n";
  }

 private:
  NameSpan AsFields(NameSpan names) {
    if (separator_ == '\t' && !all_quoted_) return names;
    std::vector<std::string>& fields = fields_.emplace_back(names.size());
    InRanges(names.size(), [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) fields[i] = all_quoted_ ? AsQuotedField(names[i]) : AsCsvField(names[i]);
    });
    return fields;
  }

  std::string Word(std::string_view word) const { return all_quoted_ ? AsQuotedField(word) : std::string(word); }

  static void AppendName(NameSpan names, uint64_t index, uint64_t first_number, std::string& text) {
    if (index < names.size()) {
      text += names[index];
    } else {
      absl::StrAppend(&text, index + first_number);
    }
  }

  void AppendNode(uint64_t node, std::string& text) const { AppendName(nodes_, node, graph_.first_node_number, text); }

  void AppendKind(uint32_t mask, int32_t site, std::string& text) const {
    const size_t bit = std::countr_zero(mask);
    if (std::has_single_bit(mask) && bit < kinds_.size()) {
      text += kinds_[bit];
    } else {
      absl::StrAppend(&text, site == 0 ? absl::StrCat(mask) : Word(site > 0 ? "call" : "ret"));
    }
  }

  const client::GraphView& graph_;
  const char separator_;
  bool all_quoted_ = false;
  std::deque<std::vector<std::string>> fields_;
  NameSpan nodes_;
  NameSpan kinds_;
  NameSpan sites_;
};

// Whether the first edges alone, in a file without a name, are read back as they are. If not, a header settles it.
bool ReadsBackWithoutHeader(const client::GraphView& graph, const EdgeSpelling& spelling) {
  if (std::ranges::any_of(graph.node_names, [](const std::string& name) { return name.starts_with('#'); }))
    return false;
  const size_t count = std::min(graph.targets.size(), kTriedEdges);
  std::string text;
  std::vector<uint64_t> ends;
  for (size_t edge = 0, source = 0; edge < count; ++edge) {
    while (graph.offsets[source + 1] == edge) ++source;
    spelling.AppendEdge(source, edge, text);
    ends.insert(ends.end(), {source, graph.targets[edge]});
  }
  const Input input("", std::move(text));
  const absl::StatusOr<GraphFile> read = ReadEdgeList(input);
  if (DetectFormat(input) != Format::kEdgeList || !read.ok() || read->graph.targets.size() != count) return false;
  for (size_t i = 0; i < ends.size() && !graph.node_names.empty(); ++i) {
    const uint32_t node = (i % 2 == 0 ? read->graph.sources : read->graph.targets)[i / 2];
    if ((*read->nodes)[node] != graph.node_names[ends[i]]) return false;
  }
  return true;
}

}  // namespace

absl::Status WriteEdgeList(const client::GraphView& graph, char separator, Output& output) {
  for (const NameSpan names :
       {graph.node_names, graph.site_names, graph.kinds.empty() ? NameSpan() : graph.kind_names}) {
    KNASTER_RETURN_IF_ERROR(CheckNamesFitALine(names));
  }
  const EdgeSpelling spelling(graph, separator);
  if (graph.targets.empty()) {
    output.Write("# no edges\n");
  } else if (!ReadsBackWithoutHeader(graph, spelling)) {
    output.Write(spelling.Header());
  }
  WriteEdges(graph, output,
             [&](uint64_t source, uint64_t edge, std::string& text) { spelling.AppendEdge(source, edge, text); });
  return absl::OkStatus();
}

void WriteKonect(const client::GraphView& graph, Output& output) {
  const uint64_t nodes = NodeCountOfCsr(graph);
  output.Write("% asym positive\n% ", graph.targets.size(), " ", nodes, " ", nodes, "\n");
  WriteNumberedEdges(graph, "", "\n", output);
}

}  // namespace knaster::formats
