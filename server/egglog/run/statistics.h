// What `print-stats` reports: sums over all iterations so far, which `pop` does not take back.
#pragma once

#include <string>
#include <string_view>

#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kernels/device/memory_budget.h"

namespace knaster::egglog {

struct IterationReport;

class Statistics {
 public:
  struct RuleSums {
    uint64_t matches = 0;
    absl::Duration time;
  };

  struct RulesetSums {
    absl::Duration match_time;
    absl::Duration merge_time;
    absl::Duration rebuild_time;
  };

  explicit Statistics(MemoryBudget& budget) : memory_(budget) {}

  // With `knows_rules`, each of its rules has been added before, so idle ones are passed over.
  absl::Status Add(const IterationReport& progress, bool knows_rules);
  absl::Status AddToRule(std::string_view name, const RuleSums& sums);
  absl::Status AddToRuleset(std::string_view name, const RulesetSums& sums);
  void NoteChange() { changed_ = true; }
  // Into statistics that are still empty.
  absl::Status CopyFrom(const Statistics& other);

  // In order of name.
  void ForEachRule(absl::FunctionRef<void(std::string_view, const RuleSums&)> visit) const;
  void ForEachRuleset(absl::FunctionRef<void(std::string_view, const RulesetSums&)> visit) const;
  bool changed() const { return changed_; }

  std::string ToText() const;
  std::string ToJson() const;
  uint64_t bytes() const { return memory_.bytes(); }

 private:
  template <typename Sums>
  absl::StatusOr<Sums*> SumsOf(std::string_view name, absl::node_hash_map<std::string, Sums>& all);

  absl::node_hash_map<std::string, RuleSums> rules_;
  absl::node_hash_map<std::string, RulesetSums> rulesets_;
  bool changed_ = false;
  Reservation memory_;
};

}  // namespace knaster::egglog
