// The inside of a State.
#pragma once

#include <memory>
#include <vector>

#include "server/egglog/check/scope.h"
#include "server/egglog/run/state.h"
#include "server/egglog/run/statistics.h"

namespace knaster::egglog {

inline constexpr uint64_t kBytesPerSnapshot = 4096;

// What `push` saves. It never changes while it is shared.
struct Snapshot {
  std::unique_ptr<Scope> scope;
  rules::Database database;
  egraph::EGraph egraph;
  // For these objects themselves, which even an empty state has.
  Reservation memory;
};

absl::StatusOr<Snapshot> TakeSnapshot(AnyDevice& device, const Scope& scope, const rules::Database& database,
                                      const egraph::EGraph& egraph);

struct State::Contents {
  struct Pushed {
    std::shared_ptr<Snapshot> snapshot;
    uint64_t levels;
  };

  explicit Contents(MemoryBudget& host_budget)
      : budget(host_budget),
        scope(std::make_unique<Scope>(host_budget)),
        database(host_budget),
        statistics(host_budget) {}

  MemoryBudget& budget;
  std::unique_ptr<Scope> scope;
  rules::Database database;
  std::vector<Pushed> stack;
  Statistics statistics;
};

}  // namespace knaster::egglog
