#include "server/egglog/check/form_reader.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/egglog/check/terms.h"
#include "server/egglog/syntax/characters.h"
#include "server/egglog/syntax/reader.h"
#include "server/egglog/syntax/rule_parser.h"

namespace knaster::egglog {
namespace {

// The ops above it are those of literals, and kNone.
constexpr int64_t kLastOp = int64_t{kNone} - 256;
constexpr uint64_t kBytesPerChild = 32;

class FormReader {
 public:
  explicit FormReader(ReadForm& form) : form_(form), tree_(form.tree) {}

  absl::Status AddNodes(std::string_view field, std::span<const Node> nodes) {
    tree_.origin = {.file = field};
    for (const Node& node : nodes) {
      KNASTER_RETURN_IF_ERROR(form_.memory.Add(2 * kBytesPerItem + node.children.size() * kBytesPerChild));
      const auto index = static_cast<uint32_t>(items_.size());
      KNASTER_ASSIGN_OR_RETURN(const Item item, ItemOf(node, {index, index + 1}));
      items_.push_back(tree_.Add(item));
    }
    return absl::OkStatus();
  }

  absl::Status AddFacts(std::span<const FactForm> facts) {
    KNASTER_RETURN_IF_ERROR(form_.memory.Add(facts.size() * kBytesPerItem));
    for (const FactForm& fact : facts) {
      Fact read = {.differs = fact.differs};
      KNASTER_ASSIGN_OR_RETURN(read.term, ItemAt(fact.term, "a fact"));
      read.span = tree_[read.term].span;
      if (fact.equals.has_value()) {
        KNASTER_ASSIGN_OR_RETURN(read.equals, ItemAt(*fact.equals, "a fact"));
      }
      form_.syntax.facts.push_back(read);
    }
    return absl::OkStatus();
  }

  absl::Status AddActions(std::span<const ActionForm> actions) {
    KNASTER_RETURN_IF_ERROR(form_.memory.Add(actions.size() * kBytesPerItem));
    for (const ActionForm& action : actions) {
      Action read = {.kind = KindOf(action.kind)};
      if (read.kind == Action::Kind::kPanic) {
        read.term = tree_.Add({.kind = Item::Kind::kLiteral, .type = Type::kString, .text = action.message});
      } else {
        KNASTER_ASSIGN_OR_RETURN(read.term, ItemAt(action.term, "an action"));
      }
      read.span = tree_[read.term].span;
      if (read.kind == Action::Kind::kUnion || read.kind == Action::Kind::kSet) {
        KNASTER_ASSIGN_OR_RETURN(read.value, ItemAt(action.value, "an action"));
      }
      form_.syntax.actions.push_back(read);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ItemId> ItemAt(uint32_t node, std::string_view user) const {
    if (node < items_.size()) return items_[node];
    return tree_.origin.Invalid({},
                                absl::StrCat(user, " names node ", node, ", but there are ", items_.size(), " nodes"));
  }

 private:
  static Action::Kind KindOf(ActionForm::Kind kind) {
    switch (kind) {
      case ActionForm::Kind::kUnion:
        return Action::Kind::kUnion;
      case ActionForm::Kind::kSet:
        return Action::Kind::kSet;
      case ActionForm::Kind::kSubsume:
        return Action::Kind::kSubsume;
      case ActionForm::Kind::kDelete:
        return Action::Kind::kDelete;
      case ActionForm::Kind::kPanic:
        return Action::Kind::kPanic;
      case ActionForm::Kind::kInsert:
        break;
    }
    return Action::Kind::kInsert;
  }

  absl::StatusOr<Item> ItemOf(const Node& node, Span span) {
    const Origin& origin = tree_.origin;
    const bool is_call = node.kind == Node::Kind::kCall || node.kind == Node::Kind::kOp;
    if (!is_call && !node.children.empty()) return origin.Invalid(span, "only an op has children");
    const auto literal = [&](Type type, uint64_t bits) {
      return Item{.kind = Item::Kind::kLiteral, .type = type, .span = span, .text = node.text, .bits = bits};
    };
    const Item name = {.kind = Item::Kind::kSymbol, .span = span, .text = node.text};
    switch (node.kind) {
      case Node::Kind::kUnit:
        return literal(Type::kUnit, 0);
      case Node::Kind::kBool:
        return literal(Type::kBool, node.integer != 0 ? 1 : 0);
      case Node::Kind::kI64:
        return literal(Type::kI64, node.integer);
      case Node::Kind::kF64:
        return literal(Type::kF64, egraph::BitsOf(node.real));
      case Node::Kind::kString:
        return literal(Type::kString, 0);
      case Node::Kind::kOp:
        if (node.integer < 0 || node.integer > kLastOp) {
          return origin.Invalid(span, absl::StrCat("op ", node.integer, " is not within 0 to ", kLastOp));
        }
        return CallOf({.kind = Item::Kind::kOp, .span = span, .bits = static_cast<uint64_t>(node.integer)}, node);
      case Node::Kind::kCall:
      case Node::Kind::kVariable:
        break;
    }
    if (node.text.empty()) return origin.Invalid(span, "the name is empty");
    return is_call ? CallOf(name, node) : name;
  }

  absl::StatusOr<Item> CallOf(const Item& head, const Node& node) {
    std::vector<ItemId> members = {tree_.Add(head)};
    for (const uint32_t child : node.children) {
      if (child >= items_.size()) {
        return tree_.origin.Invalid(head.span, absl::StrCat("child ", child, " is not an earlier node"));
      }
      members.push_back(items_[child]);
    }
    return tree_.MakeList(head.span, members);
  }

  ReadForm& form_;
  Tree& tree_;
  // By node.
  std::vector<ItemId> items_;
};

absl::StatusOr<Item> OpNamed(Runtime& runtime, std::string_view name, NewNames new_names) {
  const std::optional<uint32_t> known = runtime.op_names().OpOf(name);
  if (known.has_value()) return Item{.kind = Item::Kind::kOp, .bits = *known};
  KNASTER_ASSIGN_OR_RETURN(const uint32_t op, new_names == NewNames::kAdded ? runtime.OpFor(name) : runtime.UnusedOp());
  return Item{.kind = Item::Kind::kOp, .bits = op};
}

}  // namespace

std::vector<bool> PartsOf(const Tree& tree, std::span<const ItemId> terms) {
  std::vector<bool> is_part(tree.items.size());
  for (const ItemId term : terms) is_part[term] = true;
  // Members come first, so one pass from the end finds them.
  for (ItemId id = is_part.size(); id-- > 0;) {
    if (!is_part[id]) continue;
    for (const ItemId argument : ArgumentsOf(tree, id)) is_part[argument] = true;
  }
  return is_part;
}

std::vector<ItemId> QueryTermsOf(const ReadForm& form) {
  std::vector<ItemId> terms;
  for (const Fact& fact : form.syntax.facts) {
    terms.push_back(fact.term);
    if (fact.equals.has_value()) terms.push_back(*fact.equals);
  }
  return terms;
}

std::vector<ItemId> ActionTermsOf(const ReadForm& form) {
  std::vector<ItemId> terms = form.roots;
  for (const Action& action : form.syntax.actions) {
    if (action.kind != Action::Kind::kPanic) terms.push_back(action.term);
    if (action.kind == Action::Kind::kUnion || action.kind == Action::Kind::kSet) terms.push_back(action.value);
  }
  return terms;
}

std::string OpNameOf(Runtime& runtime, const Tree& tree, ItemId term) {
  const Item& item = tree[term];
  if (item.kind == Item::Kind::kSymbol) return "";
  if (item.count == 0) {
    return item.type == Type::kString ? StringLiteral(item.text) : runtime.state().TextOf({item.type, item.bits});
  }
  const Item& head = tree[tree.Members(term)[0]];
  if (head.kind == Item::Kind::kOp) return runtime.op_names().NameOf(head.bits).value_or("");
  return head.kind == Item::Kind::kSymbol ? std::string(head.text) : "";
}

absl::Status ResolveOps(Runtime& runtime, ReadForm& form, NewNames new_names) {
  if (runtime.scope().has_types()) return absl::OkStatus();
  Tree& tree = form.tree;
  for (const Item& item : tree.items) {
    if (item.kind == Item::Kind::kOp) runtime.KeepOp(item.bits);
  }
  std::vector<ItemId> terms = QueryTermsOf(form);
  std::ranges::copy(ActionTermsOf(form), std::back_inserter(terms));
  const std::vector<bool> is_term = PartsOf(tree, terms);
  for (ItemId id = 0; id < is_term.size(); ++id) {
    const Item item = tree[id];
    if (!is_term[id] || item.kind == Item::Kind::kSymbol) continue;
    if (item.count > 0) {
      Item& head = tree.items[tree.Members(id)[0]];
      if (head.kind != Item::Kind::kSymbol) continue;
      KNASTER_ASSIGN_OR_RETURN(head, OpNamed(runtime, head.text, new_names));
    } else {
      KNASTER_ASSIGN_OR_RETURN(const Item head, OpNamed(runtime, OpNameOf(runtime, tree, id), new_names));
      const Item call = tree.MakeList(item.span, {{tree.Add(head)}});
      tree.items[id] = call;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ReadForm> Read(Runtime& runtime, const TermsForm& form) {
  ReadForm read(runtime.budget());
  FormReader reader(read);
  KNASTER_RETURN_IF_ERROR(reader.AddNodes(form.field, form.nodes));
  KNASTER_RETURN_IF_ERROR(reader.AddActions(form.actions));
  KNASTER_RETURN_IF_ERROR(read.memory.Add(form.roots.size() * kBytesPerItem));
  for (const uint32_t root : form.roots) {
    KNASTER_ASSIGN_OR_RETURN(read.roots.emplace_back(), reader.ItemAt(root, "a root"));
  }
  return read;
}

absl::StatusOr<ReadForm> Read(Runtime& runtime, const QueryForm& form, std::span<const ActionForm> actions) {
  ReadForm read(runtime.budget());
  FormReader reader(read);
  KNASTER_RETURN_IF_ERROR(reader.AddNodes(form.field, form.nodes));
  KNASTER_RETURN_IF_ERROR(reader.AddFacts(form.facts));
  KNASTER_RETURN_IF_ERROR(reader.AddActions(actions));
  return read;
}

absl::StatusOr<ReadForm> ReadFacts(Runtime& runtime, const Source& text) {
  ReadForm read(runtime.budget());
  Tree& tree = read.tree;
  {
    KNASTER_ASSIGN_OR_RETURN(Reader reader, Reader::Open(text, runtime.budget()));
    KNASTER_RETURN_IF_ERROR(reader.Rest(tree));
  }
  KNASTER_RETURN_IF_ERROR(read.memory.Add(tree.items.size() * kBytesPerItem));
  KNASTER_ASSIGN_OR_RETURN(read.syntax.facts, ParseFacts(tree, tree.Members(tree.root())));
  if (read.syntax.facts.empty()) return tree.Invalid(tree.root(), "expected at least one fact");
  // The one primitive that stays without types, unless an op has its name.
  for (Fact& fact : read.syntax.facts) {
    const std::span<const ItemId> call = tree.Members(fact.term);
    if (fact.equals.has_value() || call.size() != 3 || tree[call[0]].text != "!=") continue;
    if (!runtime.op_names().OpOf("!=").has_value()) fact = {fact.span, call[1], call[2], true};
  }
  return read;
}

std::string IdentityOf(const ReadForm& form) {
  std::string identity;
  const auto add = [&](auto... numbers) {
    for (const uint64_t number : {static_cast<uint64_t>(numbers)...}) absl::StrAppend(&identity, number, " ");
  };
  add(form.tree.items.size(), form.tree.members.size(), form.syntax.facts.size());
  for (const Item& item : form.tree.items) {
    add(item.kind, item.type, item.span.begin, item.first, item.count, item.bits, item.text.size());
    identity += item.text;
  }
  for (const ItemId member : form.tree.members) add(member);
  for (const Fact& fact : form.syntax.facts) add(fact.term, fact.equals.value_or(kNone), fact.differs);
  for (const Action& action : form.syntax.actions) add(action.kind, action.term, action.value);
  return identity;
}

}  // namespace knaster::egglog
