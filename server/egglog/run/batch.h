// Joins top-level actions into few blocks for the engine, where that gives what running them one by one would.
#pragma once

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "server/egglog/check/builder.h"
#include "server/egglog/run/runtime.h"

namespace knaster::egglog {

class Batch {
 public:
  explicit Batch(Runtime& runtime) : runtime_(runtime) {}

  // A `let` declares its global at once. The text of the tree's origin must last until the next Flush.
  absl::Status Add(const Tree& tree, const Action& action);

  // Inserts or sets a row of literals. Flush before the first row of a table, and after its last.
  absl::Status AddRow(const Origin& origin, const Table& table, std::span<const Item> values);

  // Runs what has been added. Nothing else may read or change the e-graph before that.
  absl::Status Flush();

 private:
  // What a block leaves to its end. Later actions would not see it, and two kinds would lose their order.
  enum class Effect : uint8_t { kNone, kUnions, kSets };

  // What an action asks of its block.
  struct Needs {
    Effect effect = Effect::kNone;
    // As in ActionLowering.
    bool reads = false;
    bool alone = false;
    // The op of the :no-merge function that it sets.
    std::optional<uint32_t> may_conflict;
    std::optional<Global> global;
  };

  struct Block {
    explicit Block(const Scope& scope) : builder(scope) {}

    Builder builder;
    Effect effect = Effect::kNone;
    uint32_t globals = 0;
    // By fault point.
    std::vector<Origin> origins;
    // A conflict names only its function. This has the command that sets each op, and under kNone the one that unites.
    // Where there are several it has an empty origin, and the function's declaration is shown.
    absl::flat_hash_map<uint32_t, Origin> suspects;
    absl::flat_hash_set<std::pair<uint32_t, std::vector<Variable>>> rows_set;
  };

  Block& block();
  absl::StatusOr<Needs> Append(const Tree& tree, const Action& action);
  Needs NeedsOfLastSet();
  bool Admits(const Needs& needs);
  absl::Status Accept(const Origin& origin, const Needs& needs);
  absl::Status FlushIfFull();
  absl::Status FaultError(Block& block, const rules::Fault& fault) const;

  Runtime& runtime_;
  std::optional<Block> block_;
};

}  // namespace knaster::egglog
