#include "server/egglog/check/terms.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "server/egglog/syntax/characters.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

using server::Quote;

constexpr size_t kLongestSortName = 100;
constexpr size_t kLongestSortList = 400;

std::string CountOfArguments(size_t count) { return absl::StrCat(count, count == 1 ? " argument" : " arguments"); }

absl::StatusOr<Callee> TableCall(const Tree& tree, ItemId call, const Table& table) {
  const size_t count = ArgumentsOf(tree, call).size();
  if (count == table.inputs.size()) return Callee{.name = table.name, .op = table.op, .table = &table};
  return tree.Invalid(
      call, absl::StrCat(Quote(table.name), " takes ", CountOfArguments(table.inputs.size()), ", but got ", count));
}

absl::StatusOr<Callee> OpCall(const Scope& scope, const Tree& tree, ItemId call, uint32_t op) {
  if (const Table* table = scope.TableOfOp(op)) return TableCall(tree, call, *table);
  if (scope.has_types()) return tree.Invalid(call, absl::StrCat("op ", op, " is not a declared table"));
  if (ArgumentsOf(tree, call).size() <= egraph::kMostChildren) return Callee{.op = op};
  return tree.Invalid(call, absl::StrCat("an op takes at most ", CountOfArguments(egraph::kMostChildren)));
}

}  // namespace

std::span<const ItemId> ArgumentsOf(const Tree& tree, ItemId id) {
  const std::span<const ItemId> members = tree.Members(id);
  return members.empty() ? members : members.subspan(1);
}

absl::StatusOr<uint32_t> Walk::Over(const Tree& tree, ItemId root, Visit visit) {
  frames_.clear();
  arguments_.clear();
  const auto enter = [&](ItemId id) {
    if (const auto known = numbers_.find(id); known != numbers_.end()) return arguments_.push_back(known->second);
    frames_.push_back({id, 0});
  };
  for (enter(root); !frames_.empty();) {
    const ItemId id = frames_.back().id;
    const std::span<const ItemId> arguments = ArgumentsOf(tree, id);
    if (frames_.back().done < arguments.size()) {
      enter(arguments[frames_.back().done++]);
      continue;
    }
    KNASTER_ASSIGN_OR_RETURN(const uint32_t number, visit(id, std::span(arguments_).last(arguments.size())));
    numbers_.emplace(id, number);
    arguments_.resize(arguments_.size() - arguments.size());
    arguments_.push_back(number);
    frames_.pop_back();
  }
  return arguments_.back();
}

absl::StatusOr<Callee> ResolveCall(const Scope& scope, const Tree& tree, ItemId call) {
  const Item& head = tree[tree.Members(call)[0]];
  if (head.kind == Item::Kind::kOp) return OpCall(scope, tree, call, head.bits);
  if (head.kind != Item::Kind::kSymbol) return tree.Invalid(call, "a call starts with a table or a primitive");
  if (const Table* table = scope.FindTable(head.text)) return TableCall(tree, call, *table);
  if (const std::span<const Overload> overloads = OverloadsOf(head.text); !overloads.empty()) {
    return Callee{.kind = Callee::Kind::kPrimitive, .name = head.text, .overloads = overloads};
  }
  // To egglog a global is a function without arguments.
  if (const Global* global = scope.FindGlobal(head.text); global != nullptr && tree[call].count == 1) {
    return Callee{.kind = Callee::Kind::kGlobal, .name = head.text, .global = global};
  }
  if (const std::string_view part = RefusedPartOf(head.text); !part.empty()) {
    return tree.origin.Unsupported(tree[call].span, part);
  }
  return tree.Invalid(call, absl::StrCat("there is no table or primitive ", Quote(head.text)));
}

absl::StatusOr<const Overload*> ChooseOverload(const Scope& scope, const Callee& callee, std::span<const SortId> sorts,
                                               const Origin& origin, Span span) {
  for (const Overload& overload : callee.overloads) {
    if (overload.Accepts(sorts)) return &overload;
  }
  const std::string got = absl::StrJoin(sorts.first(std::min(sorts.size(), kLongestSortList)), " ",
                                        [&](std::string* text, SortId sort) { *text += SortName(scope, sort); });
  return origin.Invalid(span, absl::StrCat(Quote(callee.name), " takes ", DescribeInputs(callee.overloads, scope),
                                           ", but got (", Shorten(got, kLongestSortList), ")"));
}

absl::Status CheckSort(const Scope& scope, SortId expected, SortId actual, const Origin& origin, Span span) {
  if (expected == actual) return absl::OkStatus();
  return origin.Invalid(span,
                        absl::StrCat("expected ", SortName(scope, expected), ", but got ", SortName(scope, actual)));
}

absl::Status CheckVariableName(const Scope& scope, const Tree& tree, ItemId variable) {
  const std::string_view name = tree[variable].text;
  if (const std::string_view meaning = scope.Meaning(name); !meaning.empty()) {
    return tree.Invalid(variable, absl::StrCat("the variable ", Quote(name), " has the name of ", meaning));
  }
  if (const Global* global = scope.FindGlobal(absl::StrCat("$", name))) {
    return tree.Invalid(variable,
                        absl::StrCat("the variable ", Quote(name), " conflicts with the global ", Quote(global->name)));
  }
  return absl::OkStatus();
}

std::string SortName(const Scope& scope, SortId sort) {
  return sort == SortOf(Type::kClass) ? "a class" : Shorten(scope.sort(sort).name, kLongestSortName);
}

}  // namespace knaster::egglog
