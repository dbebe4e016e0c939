// The inside of a State.
#pragma once

#include <memory>
#include <vector>

#include "kernels/egraph/egraph.h"
#include "kernels/egraph/store/marks.h"
#include "kernels/rules/database.h"
#include "server/egglog/check/scope.h"
#include "server/egglog/run/state.h"
#include "server/egglog/run/statistics.h"

namespace knaster::egglog {

// For the objects of a pushed level, which even an empty state has.
inline constexpr uint64_t kBytesPerLevel = 4096;

// A moment to which an e-graph and its state can go back.
struct Checkpoint {
  egraph::Mark arrays;
  Scope::Mark scope;
  rules::Database::Mark database;
  Reservation memory;
};

// A whole copy from such a moment, for when the journal can no longer reach it. It never changes while it is shared.
struct Snapshot {
  std::unique_ptr<Scope> scope;
  rules::Database database;
  egraph::EGraph egraph;
  Reservation memory;
};

// What `push` saves. It has one of the two, and those with snapshots are the outermost.
struct Pushed {
  uint64_t levels;
  std::shared_ptr<const Checkpoint> checkpoint;
  std::shared_ptr<Snapshot> snapshot;
};

struct State::Contents {
  explicit Contents(MemoryBudget& host_budget)
      : budget(host_budget),
        scope(std::make_unique<Scope>(host_budget)),
        database(host_budget),
        statistics(std::make_shared<Statistics>(host_budget)) {}

  MemoryBudget& budget;
  std::unique_ptr<Scope> scope;
  rules::Database database;
  std::vector<Pushed> stack;
  // Copies share them until one runs rules.
  std::shared_ptr<Statistics> statistics;
};

// Of the scope and the database. The caller fills in the arrays.
absl::StatusOr<std::shared_ptr<Checkpoint>> NewCheckpoint(State::Contents& contents);

}  // namespace knaster::egglog
