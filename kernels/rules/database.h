// What rules keep beside an e-graph's tables. While it lives, only an Engine may change those tables.
#pragma once

#include <memory>
#include <vector>

#include "kernels/device/device.h"
#include "kernels/egraph/store/tables.h"
#include "kernels/rules/rule.h"
#include "kernels/rules/strings.h"

namespace knaster::rules {

// Time, for semi-naive matching. It starts at 1, and advances whenever a snapshot is taken.
using Epoch = uint32_t;

struct Database {
  // Strings are charged to `host_budget`.
  explicit Database(MemoryBudget& host_budget) : strings(std::make_unique<Strings>(host_budget)) {}

  std::unique_ptr<Strings> strings;
  // In order of declaration.
  std::vector<std::shared_ptr<const Function>> functions;
  // The rows below this never move, because they have names.
  uint64_t pinned_rows = 0;

  // The rest belongs to the engine.
  struct Counts {
    Epoch epoch = 1;
    uint64_t literals = 0;
    // Rows and roots from these on are newer than the last snapshot.
    uint64_t stamped_rows = 0;
    uint64_t stamped_roots = 0;
    // Whether classes were merged since the last snapshot.
    bool merged = true;
    bool has_literals = false;
  } counts;
  // When each row and each root last changed.
  Buffer<Epoch> row_stamps;
  Buffer<Epoch> root_stamps;
  // By class, if `has_literals`: a literal's bits.
  Buffer<uint64_t> literals;
};

absl::StatusOr<Database> Clone(AnyDevice& device, const Database& database);

// From the CPU. A failure goes to the device.
void TakeOver(AnyDevice& device, egraph::EGraph& egraph, Database& database);

uint64_t AllocatedBytes(const Database& database);

}  // namespace knaster::rules
