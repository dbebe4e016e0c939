#include <algorithm>
#include <bit>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/edge_list.h"
#include "client/formats/name_table.h"
#include "client/formats/table.h"

namespace knaster::formats {
namespace {

constexpr size_t kKindBits = 32;
constexpr uint32_t kDefaultKind = 1;

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view other) { return absl::EqualsIgnoreCase(word, other); });
}

// Gathers the kinds. Names get their bits at the end, from those that no numeric mask uses.
class KindColumn {
 public:
  KindColumn(const Input& input, const ReadOptions& options) : input_(input), options_(options) {}

  void Drop(const char* position, std::string_view cause) {
    if (status_.ok()) status_ = input_.ErrorAt(position, cause);
  }

  void Add(std::string_view text, const char* position) {
    if (!status_.ok()) return;
    any_given_ |= !text.empty();
    const std::optional<uint32_t> mask = text.empty() ? kDefaultKind : ParseMask(text);
    is_named_.push_back(!mask.has_value());
    if (mask.has_value()) {
      values_.push_back(*mask);
      numeric_bits_ |= *mask;
    } else {
      const auto [id, is_new] = names_.Add(text);
      values_.push_back(id);
      if (is_new) CheckNewName(text, position);
    }
    if (names_.size() + std::popcount(numeric_bits_) > kKindBits) {
      Drop(position,
           absl::StrCat("with ", Quoted(text), " there are more than 32 kinds, which is all a mask can hold"));
    }
  }

  void MoveInto(EdgeList& list) {
    list.kinds_status = status_;
    if (!status_.ok()) list.graph.kind_names = {kKindsDropped};
    if (!status_.ok() || !any_given_) return;
    std::vector<std::string>& bit_names = list.graph.kind_names;
    std::vector<uint32_t> masks;
    for (std::string& name : names_.CopyNames()) {
      // A bit that numbers use is named by its own mask, which no real name can be.
      while ((numeric_bits_ >> bit_names.size() & 1) != 0) bit_names.push_back(absl::StrCat(1U << bit_names.size()));
      masks.push_back(1U << bit_names.size());
      bit_names.push_back(std::move(name));
    }
    for (size_t edge = 0; edge < values_.size(); ++edge) {
      if (is_named_[edge]) values_[edge] = masks[values_[edge]];
    }
    list.graph.kinds = std::move(values_);
  }

 private:
  void CheckNewName(std::string_view name, const char* position) {
    if (IsNumber(name)) return Drop(position, absl::StrCat(Quoted(name), " is a weight, not a kind's mask or name"));
    for (const std::string& other : names_.CopyNames()) {
      if (other == name || !absl::EqualsIgnoreCase(other, name)) continue;
      options_.warn(
          input_.MessageAt(position, absl::StrCat(Quoted(name), " and ", Quoted(other), " are different kinds")));
    }
  }

  const Input& input_;
  const ReadOptions& options_;
  absl::Status status_;
  NameTable names_;
  // For each edge, a mask or the number of a name.
  std::vector<uint32_t> values_;
  std::vector<bool> is_named_;
  uint32_t numeric_bits_ = 0;
  bool any_given_ = false;
};

// k for a call at site k, -k for a return to it, and 0 for neither.
int32_t SignedSite(std::string_view kind, std::string_view site, NameTable& sites) {
  if (site.empty()) return 0;
  const bool is_call = IsOneOf(kind, {"call", "call_i"});
  if (!is_call && !IsOneOf(kind, {"ret", "ret_i"})) return 0;
  const auto number = static_cast<int32_t>(sites.Add(site).id + 1);
  return is_call ? number : -number;
}

}  // namespace

absl::StatusOr<EdgeList> ReadEdgeList(const Input& input, const ReadOptions& options) {
  if (input.text().empty()) return input.ErrorAtEnd("the file is empty");
  TableReader table(input, options);
  const std::vector<std::string_view>& header = table.header();
  const size_t kind_column = ColumnNamed(header, "kind").value_or(table.column_after_pair());
  const size_t site_column = ColumnNamed(header, "site").value_or(std::max(kind_column + 1, table.column_after_pair()));

  EdgeList list;
  client::Graph& graph = list.graph;
  NameTable nodes;
  NameTable sites;
  KindColumn kinds(input, options);
  const bool weighted = kind_column < header.size() && IsOneOf(header[kind_column], {"weight", "weights"});
  while (true) {
    KNASTER_ASSIGN_OR_RETURN(const bool has_row, table.Next());
    if (!has_row) break;
    if (weighted) kinds.Drop(table.position(), "the header says that this column holds weights, not kinds");
    graph.sources.push_back(nodes.Add(table.from()).id);
    graph.targets.push_back(nodes.Add(table.to()).id);
    kinds.Add(table.field(kind_column), table.position());
    if (const int32_t site = SignedSite(table.field(kind_column), table.field(site_column), sites); site != 0) {
      graph.sites.resize(graph.targets.size());
      graph.sites.back() = site;
    }
    if (nodes.size() >= std::numeric_limits<int32_t>::max()) {
      return input.ErrorAt(table.position(), "there are more nodes than can have names");
    }
  }
  if (!graph.sites.empty()) graph.sites.resize(graph.targets.size());
  graph.node_count = nodes.size();
  graph.node_names = nodes.CopyNames();
  graph.site_names = sites.CopyNames();
  kinds.MoveInto(list);
  return list;
}

}  // namespace knaster::formats
