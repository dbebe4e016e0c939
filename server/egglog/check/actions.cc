#include "server/egglog/check/actions.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/text/quote.h"

namespace knaster::egglog {

using server::Quote;

ActionLowering::ActionLowering(const Tree& tree, Lookups lookups, Builder& builder, Bindings bindings)
    : tree_(tree),
      scope_(builder.scope()),
      lookups_(lookups),
      builder_(builder),
      locals_(bindings.names.begin(), bindings.names.end()) {
  walk_.numbers() = std::move(bindings.items);
}

absl::StatusOr<Variable> ActionLowering::Evaluate(ItemId term) {
  return walk_.Over(tree_, term, [&](ItemId id, std::span<const Variable> arguments) { return Visit(id, arguments); });
}

absl::StatusOr<Variable> ActionLowering::Evaluate(ItemId term, SortId expected) {
  KNASTER_ASSIGN_OR_RETURN(const Variable value, Evaluate(term));
  KNASTER_RETURN_IF_ERROR(CheckSort(scope_, expected, builder_.SortAt(value), tree_.origin, tree_[term].span));
  return value;
}

absl::StatusOr<Variable> ActionLowering::Visit(ItemId id, std::span<const Variable> arguments) {
  const Item& item = tree_[id];
  if (item.kind == Item::Kind::kSymbol) {
    if (const auto local = locals_.find(item.text); local != locals_.end()) return local->second;
    if (const Global* global = scope_.FindGlobal(item.text)) return builder_.ReadGlobal(*global);
    return tree_.Invalid(id, absl::StrCat("there is no variable or global ", Quote(item.text)));
  }
  if (item.count == 0) return builder_.Literal(item.type, item.bits, item.text);

  KNASTER_ASSIGN_OR_RETURN(const Callee callee, ResolveCall(scope_, tree_, id));
  if (callee.kind == Callee::Kind::kGlobal) return builder_.ReadGlobal(*callee.global);
  if (callee.kind == Callee::Kind::kPrimitive) return CallPrimitive(id, callee, arguments);
  KNASTER_RETURN_IF_ERROR(CheckArguments(id, callee, arguments));
  if (!callee.is_function()) return builder_.Row(callee.op, arguments, callee.output());
  if (lookups_ == Lookups::kRefused) {
    return tree_.Invalid(id, absl::StrCat("a rule's actions may not look up the function ", Quote(callee.name),
                                          "; match it in the query, or make the rule :naive"));
  }
  reads_ = true;
  const uint32_t fault_point =
      builder_.AddFaultPoint(item.span, absl::StrCat("the function ", Quote(callee.name), " has no such row"));
  return builder_.Row(callee.op, arguments, callee.output(), fault_point);
}

absl::StatusOr<Variable> ActionLowering::CallPrimitive(ItemId id, const Callee& callee,
                                                       std::span<const Variable> arguments) {
  absl::InlinedVector<SortId, 3> sorts;
  for (const Variable argument : arguments) {
    sorts.push_back(builder_.SortAt(argument));
    reads_ |= scope_.sort(sorts.back()).type == Type::kClass;
  }
  const Span span = tree_[id].span;
  KNASTER_ASSIGN_OR_RETURN(const Overload* overload, ChooseOverload(scope_, callee, sorts, tree_.origin, span));
  return builder_.Apply(*overload, arguments,
                        builder_.AddFaultPoint(span, absl::StrCat("the primitive ", Quote(callee.name), " failed")));
}

absl::Status ActionLowering::CheckArguments(ItemId id, const Callee& callee,
                                            std::span<const Variable> arguments) const {
  const std::span<const ItemId> items = ArgumentsOf(tree_, id);
  for (size_t at = 0; at < items.size(); ++at) {
    KNASTER_RETURN_IF_ERROR(
        CheckSort(scope_, callee.input(at), builder_.SortAt(arguments[at]), tree_.origin, tree_[items[at]].span));
  }
  return absl::OkStatus();
}

absl::Status ActionLowering::Lower(const Action& action) {
  switch (action.kind) {
    case Action::Kind::kInsert:
      return Evaluate(action.term).status();
    case Action::Kind::kLet:
      return LowerLet(action);
    case Action::Kind::kUnion:
      return LowerUnion(action);
    case Action::Kind::kSet:
      return LowerChange(action, Step::Kind::kSet);
    case Action::Kind::kSubsume:
      return LowerChange(action, Step::Kind::kSubsume);
    case Action::Kind::kDelete:
      return LowerChange(action, Step::Kind::kDelete);
    case Action::Kind::kPanic:
      break;
  }
  const uint32_t fault_point =
      builder_.AddFaultPoint(action.span, absl::StrCat("panic ", Quote(tree_[action.term].text)));
  builder_.Effect(Step::Kind::kPanic, 0, {}, fault_point);
  return absl::OkStatus();
}

absl::Status ActionLowering::LowerLet(const Action& action) {
  const std::string_view name = tree_[action.term].text;
  if (locals_.contains(name)) {
    return tree_.Invalid(action.term, absl::StrCat("the variable ", Quote(name), " already has a value"));
  }
  KNASTER_RETURN_IF_ERROR(CheckVariableName(scope_, tree_, action.term));
  KNASTER_ASSIGN_OR_RETURN(const Variable value, Evaluate(action.value));
  locals_.emplace(name, value);
  return absl::OkStatus();
}

absl::Status ActionLowering::LowerUnion(const Action& action) {
  const auto is_variable = [&](ItemId id) {
    return tree_[id].kind == Item::Kind::kSymbol || walk_.numbers().contains(id);
  };
  const bool left_is_variable = is_variable(action.term);
  const bool right_is_variable = is_variable(action.value);
  KNASTER_ASSIGN_OR_RETURN(const Variable left, Evaluate(action.term));
  const SortId sort = builder_.SortAt(left);
  if (!scope_.sort(sort).unionable) {
    const bool of_relation = scope_.sort(sort).type == Type::kClass;
    const std::string what = of_relation ? "rows of a relation" : "values of " + SortName(scope_, sort);
    return tree_.origin.Invalid(action.span, what + " cannot be united");
  }
  KNASTER_ASSIGN_OR_RETURN(const Variable right, Evaluate(action.value, sort));
  // egglog writes the row of a constructor that is united with a variable, and so keeps it from a deletion.
  const ItemId call = left_is_variable ? action.value : action.term;
  if (left_is_variable != right_is_variable && tree_[call].count > 0) {
    KNASTER_ASSIGN_OR_RETURN(const Callee callee, ResolveCall(scope_, tree_, call));
    if (callee.kind == Callee::Kind::kTable && !callee.is_function()) {
      std::vector<Variable> arguments;
      for (const ItemId argument : ArgumentsOf(tree_, call)) {
        KNASTER_ASSIGN_OR_RETURN(arguments.emplace_back(), Evaluate(argument));
      }
      builder_.Place(left_is_variable ? left : right, left_is_variable ? right : left, callee.op, arguments);
      return absl::OkStatus();
    }
  }
  builder_.Effect(Step::Kind::kUnion, 0, {{left, right}});
  return absl::OkStatus();
}

absl::Status ActionLowering::LowerChange(const Action& action, Step::Kind kind) {
  const ItemId id = action.term;
  const auto refuse = [&] { return tree_.Invalid(id, "expected a call of a table"); };
  if (tree_[id].count == 0) return refuse();
  KNASTER_ASSIGN_OR_RETURN(const Callee callee, ResolveCall(scope_, tree_, id));
  if (callee.kind != Callee::Kind::kTable) return refuse();
  if (kind == Step::Kind::kSet && !callee.is_function()) {
    return tree_.Invalid(id, "only a function can be set; for a constructor use union");
  }
  std::vector<Variable> arguments;
  for (const ItemId argument : ArgumentsOf(tree_, id)) {
    KNASTER_ASSIGN_OR_RETURN(arguments.emplace_back(), Evaluate(argument, callee.input(arguments.size())));
  }
  if (kind == Step::Kind::kSet) {
    KNASTER_ASSIGN_OR_RETURN(arguments.emplace_back(), Evaluate(action.value, callee.output()));
  }
  // No type error, since egglog lets `fail` expect it.
  if (kind == Step::Kind::kSubsume && callee.is_function()) {
    return tree_.Failed(id, "a function's rows cannot be subsumed");
  }
  builder_.Effect(kind, callee.op, arguments);
  return absl::OkStatus();
}

}  // namespace knaster::egglog
