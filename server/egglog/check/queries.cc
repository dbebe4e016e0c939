// A variable is grounded by a table, a constant or a primitive of grounded arguments, and each of those also fixes its
// sort. So one propagation finds the sorts, chooses the overloads and finds what is not grounded.
#include "server/egglog/check/queries.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/egglog/check/terms.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

// A value in the query. Equations merge them, and each set that is left becomes a variable.
using SlotId = uint32_t;

struct Slot {
  SlotId parent = 0;
  std::optional<SortId> sort;
  Bound variable;
  // The calls of primitives that need its sort.
  std::vector<uint32_t> waiting;
};

struct Atom {
  Span span;
  // Either this or `callee`.
  const Item* literal = nullptr;
  Callee callee;
  std::vector<SlotId> arguments;
  SlotId result = 0;
  // For a primitive: the arguments without a sort, and once there are none the overload.
  uint32_t unknown = 0;
  const Overload* overload = nullptr;
};

class QueryLowering {
 public:
  QueryLowering(const Tree& tree, Shadowing shadowing, Builder& builder)
      : tree_(tree), scope_(builder.scope()), shadowing_(shadowing), builder_(builder) {}

  absl::StatusOr<Bindings> Lower(std::span<const Fact> facts) {
    for (const Fact& fact : facts) KNASTER_RETURN_IF_ERROR(AddFact(fact));
    KNASTER_RETURN_IF_ERROR(ResolvePrimitives());
    for (const auto& [id, slot] : variables_) {
      if (Root(slot).sort.has_value()) continue;
      return tree_.Invalid(id, absl::StrCat("the variable ", server::Quote(tree_[id].text),
                                            " is not grounded: no table in the query gives it a value"));
    }
    builder_.BeginQuery();
    for (const Atom& atom : atoms_) {
      Emit(atom);
      builder_.compiled().query_spans.resize(builder_.rule().query.size(), atom.span);
    }
    builder_.EndQuery();

    Bindings bindings;
    for (const auto& [id, slot] : variables_) {
      if (tree_[id].text != "_") bindings.names.emplace_back(tree_[id].text, VariableOf(slot));
    }
    for (const SlotId slot : rows_) bindings.rows.push_back(VariableOf(slot));
    bindings.items = std::move(walk_.numbers());
    for (auto& [id, number] : bindings.items) number = VariableOf(number);
    return bindings;
  }

 private:
  absl::Status AddFact(const Fact& fact) {
    KNASTER_ASSIGN_OR_RETURN(const SlotId left, AddTerm(fact.term));
    if (!fact.equals.has_value()) {
      if (tree_[fact.term].count == 0) return absl::OkStatus();
      KNASTER_ASSIGN_OR_RETURN(const Callee callee, ResolveCall(scope_, tree_, fact.term));
      if (callee.kind == Callee::Kind::kTable) rows_.push_back(left);
      return absl::OkStatus();
    }
    KNASTER_ASSIGN_OR_RETURN(const SlotId right, AddTerm(*fact.equals));
    if (fact.differs) {
      const Callee callee = {.kind = Callee::Kind::kPrimitive, .name = "!=", .overloads = OverloadsOf("!=")};
      AddAtom({.span = fact.span, .callee = callee, .arguments = {left, right}}, std::nullopt);
      return absl::OkStatus();
    }
    Slot& kept = Root(left);
    Slot& merged = Root(right);
    if (kept.sort.has_value() && merged.sort.has_value()) {
      KNASTER_RETURN_IF_ERROR(CheckSort(scope_, *kept.sort, *merged.sort, tree_.origin, tree_[*fact.equals].span));
    }
    if (!kept.sort.has_value()) kept.sort = merged.sort;
    merged.parent = kept.parent;
    return absl::OkStatus();
  }

  absl::StatusOr<SlotId> AddTerm(ItemId term) {
    return walk_.Over(tree_, term, [&](ItemId id, std::span<const SlotId> arguments) -> absl::StatusOr<SlotId> {
      const Item& item = tree_[id];
      if (item.kind == Item::Kind::kSymbol) return AddSymbol(id);
      if (item.count == 0) return AddAtom({.span = item.span, .literal = &item}, SortOf(item.type));
      return AddCall(id, arguments);
    });
  }

  absl::StatusOr<SlotId> AddSymbol(ItemId id) {
    const std::string_view name = tree_[id].text;
    if (name != "_") {
      if (const auto known = names_.find(name); known != names_.end()) return known->second;
      if (const Global* global = scope_.FindGlobal(name)) {
        return AddAtom({.span = tree_[id].span, .callee = {.kind = Callee::Kind::kGlobal, .global = global}},
                       global->sort);
      }
      if (shadowing_ == Shadowing::kRefused) KNASTER_RETURN_IF_ERROR(CheckVariableName(scope_, tree_, id));
      names_.emplace(name, slots_.size());
    }
    return variables_.emplace_back(id, NewSlot(std::nullopt)).second;
  }

  absl::StatusOr<SlotId> AddCall(ItemId id, std::span<const SlotId> arguments) {
    KNASTER_ASSIGN_OR_RETURN(const Callee callee, ResolveCall(scope_, tree_, id));
    std::optional<SortId> sort;
    if (callee.kind == Callee::Kind::kGlobal) sort = callee.global->sort;
    if (callee.kind == Callee::Kind::kTable) {
      sort = callee.output();
      for (size_t at = 0; at < arguments.size(); ++at) {
        Slot& slot = Root(arguments[at]);
        const SortId actual = slot.sort.value_or(callee.input(at));
        KNASTER_RETURN_IF_ERROR(
            CheckSort(scope_, callee.input(at), actual, tree_.origin, tree_[ArgumentsOf(tree_, id)[at]].span));
        slot.sort = actual;
      }
    }
    return AddAtom({.span = tree_[id].span, .callee = callee, .arguments = {arguments.begin(), arguments.end()}}, sort);
  }

  SlotId AddAtom(Atom atom, std::optional<SortId> sort) {
    atom.result = NewSlot(sort);
    return atoms_.emplace_back(std::move(atom)).result;
  }

  SlotId NewSlot(std::optional<SortId> sort) {
    return slots_.emplace_back(Slot{.parent = static_cast<SlotId>(slots_.size()), .sort = sort}).parent;
  }

  Slot& Root(SlotId slot) {
    while (slots_[slot].parent != slot) slot = slots_[slot].parent = slots_[slots_[slot].parent].parent;
    return slots_[slot];
  }

  // Only for a slot that is grounded.
  SortId SortAt(SlotId slot) { return Root(slot).sort.value_or(0); }

  absl::Status ResolvePrimitives() {
    std::vector<uint32_t> ready;
    for (uint32_t index = 0; index < atoms_.size(); ++index) {
      Atom& atom = atoms_[index];
      if (atom.callee.kind != Callee::Kind::kPrimitive) continue;
      for (const SlotId argument : atom.arguments) {
        if (Root(argument).sort.has_value()) continue;
        Root(argument).waiting.push_back(index);
        ++atom.unknown;
      }
      if (atom.unknown == 0) ready.push_back(index);
    }
    std::vector<SortId> sorts;
    for (size_t next = 0; next < ready.size(); ++next) {
      Atom& atom = atoms_[ready[next]];
      sorts.clear();
      for (const SlotId argument : atom.arguments) sorts.push_back(SortAt(argument));
      KNASTER_ASSIGN_OR_RETURN(atom.overload, ChooseOverload(scope_, atom.callee, sorts, tree_.origin, atom.span));
      const SortId output = atom.overload->OutputFor(sorts);
      Slot& result = Root(atom.result);
      KNASTER_RETURN_IF_ERROR(CheckSort(scope_, result.sort.value_or(output), output, tree_.origin, atom.span));
      result.sort = output;
      for (const uint32_t index : std::exchange(result.waiting, {})) {
        if (--atoms_[index].unknown == 0) ready.push_back(index);
      }
    }
    return absl::OkStatus();
  }

  Variable VariableOf(SlotId slot) {
    Slot& root = Root(slot);
    if (!root.variable.has_value()) root.variable = builder_.NewVariable(SortAt(slot));
    return *root.variable;
  }

  void Emit(const Atom& atom) {
    arguments_.clear();
    for (const SlotId argument : atom.arguments) arguments_.push_back(VariableOf(argument));
    Bound& result = Root(atom.result).variable;
    if (atom.literal != nullptr) {
      result = builder_.Literal(atom.literal->type, atom.literal->bits, atom.literal->text, result);
    } else if (atom.callee.kind == Callee::Kind::kGlobal) {
      result = builder_.ReadGlobal(*atom.callee.global, result);
    } else if (atom.callee.kind == Callee::Kind::kTable) {
      result = builder_.Row(atom.callee.op, arguments_, atom.callee.output(), 0, result);
    } else {
      result = builder_.Apply(*atom.overload, arguments_, 0, result);
    }
  }

  const Tree& tree_;
  const Scope& scope_;
  const Shadowing shadowing_;
  Builder& builder_;
  Walk walk_;
  std::vector<Slot> slots_;
  std::vector<Atom> atoms_;
  absl::flat_hash_map<std::string_view, SlotId> names_;
  // Where each first appears.
  std::vector<std::pair<ItemId, SlotId>> variables_;
  std::vector<SlotId> rows_;
  std::vector<Variable> arguments_;
};

}  // namespace

absl::StatusOr<Bindings> LowerQuery(const Tree& tree, std::span<const Fact> facts, Shadowing shadowing,
                                    Builder& builder) {
  return QueryLowering(tree, shadowing, builder).Lower(facts);
}

}  // namespace knaster::egglog
