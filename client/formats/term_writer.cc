#include "client/formats/term_writer.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/str_replace.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

// As egglog's JSON spells the op of a string.
bool IsQuoted(std::string_view op) {
  if (!op.starts_with('"')) return false;
  size_t i = 1;
  while (i < op.size() && op[i] != '"') i += op[i] == '\\' ? 2 : 1;
  return i + 1 == op.size();
}

// As it is if that makes one token, and otherwise in quotes.
std::string Token(std::string_view op) {
  const bool is_label = op.starts_with('#') && (op.ends_with('#') || op.find('=') != std::string_view::npos);
  const bool is_atom = !op.empty() && !is_label && op.find_first_of(" ()\"") == std::string_view::npos;
  if (is_atom || IsQuoted(op)) return Printable(op);
  return absl::StrCat("\"", Printable(absl::StrReplaceAll(op, {{"\\", "\\\\"}, {"\"", "\\\""}})), "\"");
}

}  // namespace

TermWriter::TermWriter(const client::TermDag& terms, bool egglog)
    : terms_(terms), egglog_(egglog), nodes_(terms.children_len.size()) {
  uint64_t next_child = 0;
  for (uint32_t index = 0; index < nodes_.size(); ++index) {
    Node& node = nodes_[index];
    node.first_child = next_child;
    next_child += terms.children_len[index];
    for (const uint32_t child : Children(index)) node.tree_size += nodes_[child].tree_size;
    node.tree_size = std::min(node.tree_size, kMostUnsharedNodes + 1);
  }
  for (const uint32_t index : terms.literal_nodes) nodes_[index].literal = true;
}

absl::Span<const uint32_t> TermWriter::Children(uint32_t node) const {
  return absl::MakeConstSpan(terms_.children).subspan(nodes_[node].first_child, terms_.children_len[node]);
}

// Returns the nodes of the term.
std::vector<uint32_t> TermWriter::CountUses(uint32_t root) {
  std::vector<uint32_t> reached = {root};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const uint32_t child : Children(reached[next])) {
      if (nodes_[child].uses++ == 0) reached.push_back(child);
    }
  }
  return reached;
}

// Writes up to the node's children. False if that is all of it.
bool TermWriter::Open(uint32_t node, Output& output) {
  Node& state = nodes_[node];
  if (state.label != 0) {
    output.Write("#", state.label, "#");
    return false;
  }
  const bool is_leaf = terms_.children_len[node] == 0;
  if (state.uses > 1 && !is_leaf) {
    state.label = ++labels_;
    output.Write("#", state.label, "=");
  }
  const std::string& op = terms_.op.names[node];
  const bool is_list = !state.literal && (egglog_ || !is_leaf);
  output.Write(is_list ? "(" : "", state.literal ? Printable(op) : Token(op));
  return is_list;
}

void TermWriter::Write(uint32_t root, Output& output) {
  std::vector<uint32_t> counted;
  if (nodes_[root].tree_size > kMostUnsharedNodes) counted = CountUses(root);
  // The children that each open list has left.
  std::vector<absl::Span<const uint32_t>> open;
  if (Open(root, output)) open.push_back(Children(root));
  while (!open.empty()) {
    if (open.back().empty()) {
      output.Write(")");
      open.pop_back();
      continue;
    }
    const uint32_t child = open.back().front();
    open.back().remove_prefix(1);
    output.Write(" ");
    if (Open(child, output)) open.push_back(Children(child));
  }
  for (const uint32_t node : counted) nodes_[node].uses = nodes_[node].label = 0;
  labels_ = 0;
}

}  // namespace knaster::formats
