// What rules keep on the host beside an e-graph: its strings, its functions, and the planner's statistics.
#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernels/device/device.h"
#include "kernels/egraph/store/arrays.h"
#include "kernels/rules/rule.h"
#include "kernels/rules/strings.h"

namespace knaster::rules {

using egraph::Epoch;

struct Fold;

// A table's size and shape when it was last sampled. Estimates decide the order of matches, and so the ids of new
// classes. That is why they are stored, and go back with a `pop`.
struct Estimate {
  static constexpr uint32_t kOneRow = 16;

  uint64_t rows = 0;
  // About how many rows share a column's class with one of them, in units of which kOneRow make one. Skew raises it, as
  // it does a join's work. The first is for the rows' own class, and the rest for their first children. A small table
  // has none.
  std::vector<uint32_t> fan_outs;
};

// By op.
using Estimates = absl::flat_hash_map<uint32_t, std::shared_ptr<const Estimate>>;

struct FunctionTraits {
  // Into Database::functions.
  uint32_t number = 0;
  // A merge that reads other functions is in a later stratum than they are.
  uint32_t stratum = 0;
  // A value that its row has can be dropped, whatever other values come.
  bool ignores_own_value = false;
  // To merge a value twice in a row is to merge it once.
  bool absorbs_repeats = false;
  // Null unless it can be a fact table.
  std::shared_ptr<const Fold> fold;
};

class Database {
 public:
  struct Mark {
    uint64_t strings = 0;
    uint64_t functions = 0;
    std::shared_ptr<Estimates> estimates;
  };

  // What an undo has taken back.
  struct Undone {
    std::vector<std::string> strings;
    std::vector<std::shared_ptr<const Function>> functions;
    std::shared_ptr<Estimates> estimates;
  };

  // Strings are charged to `host_budget`.
  explicit Database(MemoryBudget& host_budget) : strings(std::make_unique<Strings>(host_budget)) {}
  absl::StatusOr<Database> Clone() const;

  void AddFunction(std::shared_ptr<const Function> function);
  // In order of declaration.
  const std::vector<std::shared_ptr<const Function>>& functions() const { return functions_; }
  // Null for an op that is no function.
  const FunctionTraits* TraitsOf(uint32_t op) const;

  const std::shared_ptr<const Estimate>& SetEstimate(uint32_t op, Estimate estimate);

  Mark TakeMark() const { return {strings->size(), functions_.size(), estimates}; }
  Undone Undo(const Mark& mark);
  // It cannot fail, unless the strings were trimmed in between.
  void Redo(const Undone& undone);

  std::unique_ptr<Strings> strings;
  // Marks and copies share them, so only SetEstimate may change them.
  std::shared_ptr<Estimates> estimates = std::make_shared<Estimates>();

 private:
  std::vector<std::shared_ptr<const Function>> functions_;
  absl::flat_hash_map<uint32_t, FunctionTraits> traits_;
};

// The numbers of a rule's strings. A failure goes to the device.
std::vector<uint64_t> InternStrings(AnyDevice& device, Strings& strings, const Rule& rule);

}  // namespace knaster::rules
