#include "server/egglog/run/best_terms.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "kernels/extraction/extract.h"

namespace knaster::egglog {
namespace {

// A term, and its entries in the downloaded columns.
constexpr uint64_t kBytesPerTerm = 48;

bool NeedsQuotes(std::string_view text) { return text.find_first_of(",\"\r\n") != std::string_view::npos; }

std::string DoubleQuotes(std::string_view text) { return absl::StrReplaceAll(text, {{"\"", "\"\""}}); }

}  // namespace

std::string CsvField(std::string_view text) {
  return NeedsQuotes(text) ? absl::StrCat("\"", DoubleQuotes(text), "\"") : std::string(text);
}

absl::StatusOr<BestTerms> BestTerms::Of(Runtime& runtime, std::span<const Value> values, uint64_t variants) {
  BestTerms best(runtime.budget());
  KNASTER_RETURN_IF_ERROR(best.memory_.Add(values.size() * kBytesPerTerm));
  std::vector<egraph::ClassId> classes;
  for (const Value& value : values) {
    if (value.type == Type::kClass) classes.push_back(value.bits);
  }
  std::vector<Node> extracted;
  if (!classes.empty()) {
    KNASTER_ASSIGN_OR_RETURN(extracted, best.Extract(runtime, classes, variants));
  }
  if (classes.size() == values.size()) {
    best.roots_ = std::move(extracted);
    return best;
  }
  auto next = extracted.begin();
  for (const Value& value : values) {
    if (value.type == Type::kClass) {
      best.roots_.push_back(*next++);
    } else {
      KNASTER_ASSIGN_OR_RETURN(const uint32_t head, best.AddHead(runtime.state().TextOf({value.type, value.bits})));
      best.roots_.push_back(best.AddTerm({.head = head}));
    }
  }
  return best;
}

absl::StatusOr<std::vector<BestTerms::Node>> BestTerms::Extract(Runtime& runtime,
                                                                std::span<const egraph::ClassId> classes,
                                                                uint64_t variants) {
  AnyDevice& device = runtime.device();
  extraction::Request request = {.roots = {"roots", device.Upload(classes)},
                                 .op_costs = runtime.state().OpCosts(),
                                 .variants = variants,
                                 .exact_op_costs = runtime.state().ExactOpCosts(),
                                 .stop = [&] { return runtime.overtime().Check(); }};
  KNASTER_ASSIGN_OR_RETURN(const extraction::Extracted extracted, On(device, [&](auto& typed) {
                             return extraction::Extract(typed, runtime.egraph(), std::move(request));
                           }));
  const extraction::Terms& terms = extracted.terms;
  KNASTER_RETURN_IF_ERROR(memory_.Add(terms.op.size() * kBytesPerTerm + terms.children.size() * sizeof(Node)));
  const std::vector<uint32_t> ops = device.Download(terms.op);
  const std::vector<uint8_t> types = device.Download(terms.literal_type);
  const std::vector<uint64_t> bits = device.Download(terms.literal_bits);
  const std::vector<uint32_t> counts = device.Download(terms.children_len);
  children_ = device.Download(terms.children);
  std::vector<Node> roots = device.Download(extracted.nodes);
  KNASTER_RETURN_IF_ERROR(device.Wait());

  absl::flat_hash_map<uint32_t, uint32_t> head_of_op;
  uint64_t first_child = 0;
  for (size_t node = 0; node < ops.size(); first_child += counts[node++]) {
    Term term = {.count = counts[node], .first_child = first_child, .is_call = types[node] == 0};
    if (!term.is_call) {
      KNASTER_ASSIGN_OR_RETURN(term.head,
                               AddHead(runtime.state().TextOf({static_cast<Type>(types[node]), bits[node]})));
    } else if (const auto known = head_of_op.find(ops[node]); known != head_of_op.end()) {
      term.head = known->second;
    } else {
      KNASTER_ASSIGN_OR_RETURN(term.head,
                               AddHead("(" + runtime.op_names().NameOf(ops[node]).value_or(absl::StrCat(ops[node]))));
      head_of_op.emplace(ops[node], term.head);
    }
    AddTerm(term);
  }
  return roots;
}

absl::StatusOr<uint32_t> BestTerms::AddHead(std::string text) {
  KNASTER_RETURN_IF_ERROR(memory_.Add(sizeof(std::string) + text.size()));
  heads_.push_back(std::move(text));
  return heads_.size() - 1;
}

BestTerms::Node BestTerms::AddTerm(Term term) {
  uint64_t length = heads_[term.head].size() + (term.is_call ? 1 : 0);
  term.needs_quotes = NeedsQuotes(heads_[term.head]);
  for (const Node child : std::span(children_).subspan(term.first_child, term.count)) {
    length += terms_[child].length + 1;
    term.needs_quotes |= terms_[child].needs_quotes;
  }
  term.length = std::min(length, kLongestText + 1);
  terms_.push_back(term);
  return terms_.size() - 1;
}

absl::Status BestTerms::CheckLengths(const Origin& origin) const {
  for (const Node root : roots_) {
    if (root == kNone || terms_[root].length <= kLongestText) continue;
    return origin.Failed(origin.whole(), "a term's text would have more than 1 GiB; extract it as a DAG instead");
  }
  return absl::OkStatus();
}

void BestTerms::Write(Node root, Writer& writer, bool as_field) const {
  if (root == kNone) return writer.Write("Unextractable");
  const bool quoted = as_field && terms_[root].needs_quotes;
  if (quoted) writer.Write("\"");
  WriteWithin(root, writer, quoted);
  if (quoted) writer.Write("\"");
}

void BestTerms::WriteCall(std::string_view name, std::span<const Node> arguments, Writer& writer, bool as_field) const {
  if (std::ranges::count(arguments, kNone) > 0) return Write(kNone, writer);
  const bool quoted =
      as_field &&
      (NeedsQuotes(name) || std::ranges::any_of(arguments, [&](Node node) { return terms_[node].needs_quotes; }));
  writer.Write(quoted ? absl::StrCat("\"(", DoubleQuotes(name)) : absl::StrCat("(", name));
  for (const Node argument : arguments) {
    writer.Write(" ");
    WriteWithin(argument, writer, quoted);
  }
  writer.Write(quoted ? ")\"" : ")");
}

void BestTerms::WriteWithin(Node root, Writer& writer, bool quoted) const {
  // The calls that are open, and how many children of each are written.
  std::vector<std::pair<Node, uint32_t>> open;
  const auto enter = [&](Node node) {
    const std::string& head = heads_[terms_[node].head];
    quoted ? writer.Write(DoubleQuotes(head)) : writer.Write(head);
    if (terms_[node].is_call) open.emplace_back(node, 0);
  };
  for (enter(root); !open.empty() && writer.ok();) {
    const Term& term = terms_[open.back().first];
    if (open.back().second == term.count) {
      writer.Write(")");
      open.pop_back();
    } else {
      writer.Write(" ");
      enter(children_[term.first_child + open.back().second++]);
    }
  }
}

}  // namespace knaster::egglog
