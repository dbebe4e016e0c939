#include "server/egglog/check/primitives.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace knaster::egglog {
namespace {

using Overloads = absl::flat_hash_map<std::string_view, std::vector<Overload>>;

Overloads MakeOverloads() {
  using enum rules::Primitive;
  constexpr SortId kAny = Overload::kAny;
  constexpr SortId kUnit = SortOf(Type::kUnit);
  constexpr SortId kBool = SortOf(Type::kBool);
  constexpr SortId kI64 = SortOf(Type::kI64);
  constexpr SortId kF64 = SortOf(Type::kF64);
  constexpr SortId kString = SortOf(Type::kString);

  Overloads all;
  const auto add = [&](std::string_view name, const Overload& overload) { all[name].push_back(overload); };
  const auto add_numeric = [&](std::string_view name, uint32_t arity, auto of_integers, auto of_floats) {
    add(name, {arity, kI64, kI64, of_integers});
    add(name, {arity, kF64, kF64, of_floats});
  };
  const auto add_order = [&](std::string_view condition, std::string_view test, uint32_t flags) {
    add(condition, {2, kI64, kUnit, kLess, flags | Overload::kGuard});
    add(condition, {2, kF64, kUnit, kFloatLess, flags | Overload::kGuard});
    add(test, {2, kI64, kBool, kLess, flags});
  };

  add("!=", {2, kAny, kUnit, kEqual, Overload::kNegate | Overload::kGuard});
  add("bool-!=", {2, kAny, kBool, kEqual, Overload::kNegate});
  add("value-eq", {2, kAny, kUnit, kEqual, Overload::kGuard});
  add("ordering-min", {2, kAny, kAny, kOrderingMin});
  add("ordering-max", {2, kAny, kAny, kOrderingMax});

  add("guard", {1, kBool, kUnit, kGuard});
  add("not", {1, kBool, kBool, kNot});
  add("and", {2, kBool, kBool, kAnd});
  add("or", {0, kBool, kBool, kOr, Overload::kFold});
  add("xor", {2, kBool, kBool, kXor});
  add("=>", {2, kBool, kBool, kOr, Overload::kNegateFirst});

  add_numeric("+", 2, kAdd, kFloatAdd);
  add_numeric("-", 2, kSubtract, kFloatSubtract);
  add_numeric("*", 2, kMultiply, kFloatMultiply);
  add_numeric("/", 2, kDivide, kFloatDivide);
  add_numeric("%", 2, kRemainder, kFloatRemainder);
  add_numeric("^", 2, kXor, kFloatPow);
  add_numeric("min", 2, kMin, kFloatMin);
  add_numeric("max", 2, kMax, kFloatMax);
  add_numeric("abs", 1, kAbs, kFloatAbs);
  add_order("<", "bool-<", 0);
  add_order(">", "bool->", Overload::kSwap);
  add_order("<=", "bool-<=", Overload::kSwap | Overload::kNegate);
  add_order(">=", "bool->=", Overload::kNegate);

  add("bool-=", {2, kI64, kBool, kEqual});
  add("&", {2, kI64, kI64, kAnd});
  add("|", {2, kI64, kI64, kOr});
  add("<<", {2, kI64, kI64, kShiftLeft});
  add(">>", {2, kI64, kI64, kShiftRight});
  add("not-i64", {1, kI64, kI64, kComplement});
  add("log2", {1, kI64, kI64, kLog2});
  add("to-f64", {1, kI64, kF64, kToFloat});

  add("neg", {1, kF64, kF64, kFloatNegate});
  add("exp", {1, kF64, kF64, kFloatExp});
  add("log", {1, kF64, kF64, kFloatLog});
  add("sqrt", {1, kF64, kF64, kFloatSqrt});
  add("to-i64", {1, kF64, kI64, kFloatToInteger});

  add("+", {0, kString, kString, kConcatenate, Overload::kFold});
  add("replace", {3, kString, kString, kReplace});
  add("count-matches", {2, kString, kI64, kCountMatches});
  add("to-string", {1, kI64, kString, kIntegerToString});
  add("to-string", {1, kF64, kString, kFloatToString});
  return all;
}

absl::flat_hash_map<std::string, std::string_view> MakeRefusals() {
  absl::flat_hash_map<std::string, std::string_view> parts;
  const auto add = [&](std::string_view part, std::string_view prefix, std::string_view names) {
    for (const std::string_view name : absl::StrSplit(names, ' ')) parts[absl::StrCat(prefix, name)] = part;
  };
  add("big numbers (BigInt and BigRat)", "",
      "bigint bigrat bits cbrt ceil denom floor from-string not-Z numer pow round");
  add("function values (UnstableFn)", "unstable-", "fn app vec-map");
  add("containers (Vec)", "vec-", "of append empty push pop not-contains contains length get set remove union range");
  add("containers (Set)", "set-", "of empty insert not-contains contains remove union diff intersect get length");
  add("containers (Map)", "map-", "empty of insert get not-contains contains remove length");
  add("containers (Pair)", "", "pair pair-first pair-second");
  add("containers (MultiSet)", "multiset-",
      "of single insert remove remove-swapped subtract subtract-swapped length contains not-contains contains-swapped "
      "not-contains-swapped intersection sum reset-counts pick-max count sum-multisets");
  add("containers (MultiSet)", "unstable-multiset-", "map filter filter-not reduce fill-index clear-index flat-map");
  return parts;
}

}  // namespace

bool Overload::Accepts(std::span<const SortId> sorts) const {
  if ((flags & kFold) == 0 && sorts.size() != arity) return false;
  return std::ranges::all_of(sorts, [&](SortId sort) { return sort == (input == kAny ? sorts[0] : input); });
}

std::span<const Overload> OverloadsOf(std::string_view name) {
  static const auto* const kOverloads = new Overloads(MakeOverloads());
  const auto found = kOverloads->find(name);
  return found == kOverloads->end() ? std::span<const Overload>() : found->second;
}

std::string_view RefusedPartOf(std::string_view name) {
  static const auto* const kParts = new auto(MakeRefusals());
  const auto found = kParts->find(name);
  return found == kParts->end() ? "" : found->second;
}

std::string DescribeInputs(std::span<const Overload> overloads, const Scope& scope) {
  return absl::StrJoin(overloads, " or ", [&](std::string* text, const Overload& overload) {
    if (overload.input == Overload::kAny) return absl::StrAppend(text, "two values of one sort");
    const std::vector<std::string_view> names(std::max(overload.arity, 1U), scope.sort(overload.input).name);
    absl::StrAppend(text, "(", absl::StrJoin(names, " "), (overload.flags & Overload::kFold) != 0 ? "...)" : ")");
  });
}

}  // namespace knaster::egglog
