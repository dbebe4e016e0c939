// What `print-stats` reports: sums over all iterations so far, which `pop` does not take back.
#pragma once

#include <string>
#include <string_view>

#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kernels/device/memory_budget.h"

namespace knaster::egglog {

struct Progress;

class Statistics {
 public:
  explicit Statistics(MemoryBudget& budget) : memory_(budget) {}

  absl::Status Add(const Progress& progress);
  // Into statistics that are still empty.
  absl::Status CopyFrom(const Statistics& other);

  std::string ToText() const;
  std::string ToJson() const;
  uint64_t bytes() const { return memory_.bytes(); }

 private:
  struct RuleSums {
    uint64_t matches = 0;
    absl::Duration time;
  };

  struct RulesetSums {
    absl::Duration match_time;
    absl::Duration merge_time;
    absl::Duration rebuild_time;
  };

  template <typename Sums>
  absl::StatusOr<Sums*> SumsOf(std::string_view name, absl::node_hash_map<std::string, Sums>& all);

  absl::node_hash_map<std::string, RuleSums> rules_;
  absl::node_hash_map<std::string, RulesetSums> rulesets_;
  bool changed_ = false;
  Reservation memory_;
};

}  // namespace knaster::egglog
