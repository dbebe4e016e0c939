// What queries and actions have in common: the walk over a term, the meaning of its calls, and their type errors.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/egglog/check/primitives.h"
#include "server/egglog/check/scope.h"

namespace knaster::egglog {

// The arguments of a call. Empty for any other item.
std::span<const ItemId> ArgumentsOf(const Tree& tree, ItemId id);

// Gives each item of some terms a number, from those of its arguments. A shared item is visited once.
class Walk {
 public:
  using Visit = absl::FunctionRef<absl::StatusOr<uint32_t>(ItemId, std::span<const uint32_t>)>;

  absl::StatusOr<uint32_t> Over(const Tree& tree, ItemId root, Visit visit);

  absl::flat_hash_map<ItemId, uint32_t>& numbers() { return numbers_; }

 private:
  struct Frame {
    ItemId id;
    uint32_t done;
  };

  absl::flat_hash_map<ItemId, uint32_t> numbers_;
  std::vector<Frame> frames_;
  std::vector<uint32_t> arguments_;
};

// What the head of a call names.
struct Callee {
  enum class Kind : uint8_t { kTable, kPrimitive, kGlobal };

  bool is_function() const { return table != nullptr && table->kind == TableKind::kFunction; }
  SortId input(size_t at) const { return table == nullptr ? SortOf(Type::kClass) : table->inputs[at]; }
  SortId output() const { return table == nullptr ? SortOf(Type::kClass) : table->output; }

  Kind kind = Kind::kTable;
  std::string_view name;
  uint32_t op = 0;
  // Null for an op of a plain state.
  const Table* table = nullptr;
  std::span<const Overload> overloads;
  const Global* global = nullptr;
};

// For a list that is not empty. It also checks how many arguments a table gets.
absl::StatusOr<Callee> ResolveCall(const Scope& scope, const Tree& tree, ItemId call);

absl::StatusOr<const Overload*> ChooseOverload(const Scope& scope, const Callee& callee, std::span<const SortId> sorts,
                                               const Origin& origin, Span span);

absl::Status CheckSort(const Scope& scope, SortId expected, SortId actual, const Origin& origin, Span span);

// Refuses a variable that would hide a declaration, or that differs from a global only by its $.
absl::Status CheckVariableName(const Scope& scope, const Tree& tree, ItemId variable);

// For messages.
std::string SortName(const Scope& scope, SortId sort);

}  // namespace knaster::egglog
