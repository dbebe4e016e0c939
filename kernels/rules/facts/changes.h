// What is pending for all the fact tables of an e-graph, from the actions of an iteration or a block to its commit.
#pragma once

#include <map>
#include <vector>

#include "kernels/rules/database.h"
#include "kernels/rules/facts/effects.h"

namespace knaster::rules {

// Gets tables ready for lookups, and for KnownFacts. It keeps its memory from one use to the next.
class FactLookups {
 public:
  void WantHashSet(const FactTable& table) { hashed_.push_back(&table); }
  // A relation that is dense gets a matrix, and any other table a hash set.
  void WantKnown(const FactTable& table) { known_.push_back(&table); }
  // False if that would take more than `room` bytes.
  bool Prepare(AnyDevice& device, const egraph::EGraph& egraph, uint64_t room = UINT64_MAX);

 private:
  std::vector<const FactTable*> hashed_;
  std::vector<const FactTable*> known_;
};

// `deletes` is as in Needs. A value that a function has already may yet keep its row from a deletion.
KnownFacts KnownOf(const Pending& pending, uint64_t deletes);

class FactChanges {
 public:
  struct Settled {
    // As in Iteration.
    bool changed = false;
    // The limit has kept facts out.
    bool is_cut = false;
    // Of a merge, as in FrameCounts.
    uint64_t fault = UINT64_MAX;
  };

  FactChanges(egraph::EGraph& egraph, const Database& database) : egraph_(egraph), database_(database) {}

  // Valid until the e-graph is undone or compacted, or a table is declared or retired.
  Pending& For(FactTable& table);

  // With `is_whole` false, or if more than `most_new` facts would come, the sets and the deletions are dropped. The
  // relations then get their first facts, up to that many.
  Settled Settle(AnyDevice& device, bool is_whole, uint64_t most_new = UINT64_MAX);
  // Whether CondenseAndCompare would hold for a table, were it due now. When it is due depends on the device.
  bool Overflows(AnyDevice& device, uint64_t most);
  void DiscardAll();
  bool empty() const { return touched_.empty(); }

  // After a rebuild: makes the facts that mention a merged class pending again.
  void Repair(AnyDevice& device);
  // See AbsorbRows.
  std::vector<uint32_t> Absorb(AnyDevice& device);

  // With what a Settle would allocate.
  uint64_t bytes() const;
  // Forgets all that it has on the device.
  void Reset();

 private:
  void ListDue(bool is_whole);
  bool AdmitUpTo(uint64_t most_new);

  egraph::EGraph& egraph_;
  const Database& database_;
  uint64_t generation_ = 0;
  // By op.
  std::map<uint32_t, Pending> all_;
  // Those that were asked for since the last Settle, some of them several times.
  std::vector<Pending*> touched_;
  std::vector<Pending*> due_;
  FactLookups lookups_;
};

// Makes a table of tuples that is no part of the e-graph hold what is pending for it, sorted and without copies.
void SettleLists(AnyDevice& device, const egraph::EGraph& egraph, std::span<Pending* const> all);

// Whether a limit on rows should stop the work that feeds a table: it has more than `most` facts to come. It condenses
// them if that is due or may tell, and with `at_once` in any case.
bool CondenseAndCompare(AnyDevice& device, Pending& pending, uint64_t most, bool at_once = false);

}  // namespace knaster::rules
