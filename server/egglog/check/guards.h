// Refuses guards that can never hold. Without declarations any name is an op, so nothing else would notice `(>= x 0)`.
//
// A pattern may name any op: where the op has no rows, that it has no match is the right answer. A guard is a fact that
// only tests what the patterns have bound. docs/saturation.md lists those that are refused.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "server/egglog/check/form_reader.h"

namespace knaster::egglog {

class GuardCheck {
 public:
  enum class Use : uint8_t { kRule, kGoal, kSearch };

  // Comes before the rules name any op. `saturation` has those that may add rows, and must outlive this.
  GuardCheck(Runtime& runtime, const Saturation& saturation)
      : runtime_(runtime), saturation_(saturation), named_ops_(runtime.op_names().Bound()) {}

  // For a form whose ops are not yet resolved.
  absl::Status Check(const ReadForm& form, Use use);

 private:
  using OpSet = absl::flat_hash_set<std::string>;

  // A call or a literal of a guard, without whose op that never holds.
  struct Need {
    enum class Kind : uint8_t {
      // It is spelled and used like a primitive.
      kPrimitive,
      // It is part of a term that is to differ from another.
      kDifferent,
      kOther,
    };

    ItemId term;
    Kind kind;
  };

  struct Parts {
    std::vector<ItemId> patterns;
    std::vector<Need> needs;
  };

  Parts Split(const ReadForm& form, Use use);
  absl::Status Refusal(const Tree& tree, const Need& need);

  // Whether the e-graph has rows of the term's op, or something in the request may add some.
  absl::StatusOr<bool> MayHaveRows(const Tree& tree, ItemId term);
  absl::StatusOr<OpSet> FindAddedOps();
  void NoteAddedOps(const ReadForm& form, OpSet& added);

  Runtime& runtime_;
  const Saturation& saturation_;
  const uint64_t named_ops_;
  // Both are found when first needed.
  std::optional<OpSet> added_ops_;
};

}  // namespace knaster::egglog
