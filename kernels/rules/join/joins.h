// The joins of one iteration or search. Most are small, so all first run together, each on its first plan and within a
// budget. Those that are large, or turn out to be, go to the optimizer one by one.
#pragma once

#include <vector>

#include "kernels/rules/join/optimizer.h"

namespace knaster::rules {

// A query with its first plan.
struct JoinPlan {
  JoinQuery query;
  Pipeline pipeline;
  bool has_alternatives = false;
};

// It keeps its memory from one use to the next.
class Joins {
 public:
  Joins(const egraph::EGraph& egraph, const Database& database, FactChanges& changes)
      : egraph_(egraph), database_(database), changes_(changes), runner_(egraph) {}

  // Ends the lists of the last use.
  void Clear();
  bool empty() const { return requests_.empty(); }

  // The plans must last until the Run. These end in the rule's actions. The Run is cut if a table is to get more than
  // `most_facts`.
  void AddActing(std::span<const JoinPlan* const> plans, uint32_t rule, uint32_t first_set, uint64_t most_facts);
  // These list the rule's distinct matches, unless they are more than `most`. Returns the number of the list.
  size_t AddListing(std::span<const JoinPlan* const> plans, uint32_t rule, uint64_t most);

  // Adds to the reports, which are by rule. Only an acting rule gets its matches. Waits for the device.
  Cut Run(const JoinSetting& setting, std::span<RuleReport> reports);

  // In order. Null if they were too many.
  const FactTable* MatchesOf(size_t list) const;
  uint64_t MostOf(size_t list) const { return listings_[list].most; }

  uint64_t TakeFault() { return runner_.TakeFault(); }
  uint64_t bytes() const { return runner_.allocated_bytes() + lists_.bytes(); }
  // Forgets all that it has on the device.
  void Reset();

 private:
  struct Request {
    JoinJob job;
    bool has_alternatives;
    // Into `listings_`, or kNone for one that acts.
    uint32_t listing;
  };

  struct Listing {
    Pending* list;
    uint64_t most;
    bool has_overflowed = false;
  };

  Cut Note(const Request& request, const JoinJob& job, RuleReport& report);

  const egraph::EGraph& egraph_;
  const Database& database_;
  FactChanges& changes_;
  JoinRunner runner_;
  Lists lists_;
  std::vector<Request> requests_;
  std::vector<Listing> listings_;
  std::vector<JoinJob> together_;
  std::vector<Pending*> complete_;
};

}  // namespace knaster::rules
