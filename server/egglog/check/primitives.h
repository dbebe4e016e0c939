// The language's primitives by name, and how each is made of the engine's.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/rules/primitive.h"
#include "server/egglog/check/scope.h"

namespace knaster::egglog {

struct Overload {
  // In place of a sort: any, but the same one throughout.
  static constexpr SortId kAny = UINT32_MAX;

  // Flags, in the order that they apply.
  static constexpr uint32_t kSwap = 1;
  static constexpr uint32_t kNegateFirst = 2;
  // Any number of arguments, folded from the value whose bits are zero, or from the empty string.
  static constexpr uint32_t kFold = 4;
  static constexpr uint32_t kNegate = 8;
  static constexpr uint32_t kGuard = 16;

  bool Accepts(std::span<const SortId> sorts) const;
  SortId OutputFor(std::span<const SortId> sorts) const { return output == kAny ? sorts[0] : output; }

  // Every argument has the sort `input`.
  uint32_t arity;
  SortId input;
  SortId output;
  rules::Primitive primitive;
  uint32_t flags = 0;
};

// Empty for any other name.
std::span<const Overload> OverloadsOf(std::string_view name);

// The part of the language that has this primitive, if it is one that is refused. Otherwise empty.
std::string_view RefusedPartOf(std::string_view name);

// As in "(i64 i64) or (String...)".
std::string DescribeInputs(std::span<const Overload> overloads, const Scope& scope);

}  // namespace knaster::egglog
