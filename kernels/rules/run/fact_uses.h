// The fact tables that some code works on: it gets their indexes ready, shows them to the frames, and takes what those
// have for them.
#pragma once

#include <vector>

#include "kernels/rules/compile/emitter.h"
#include "kernels/rules/facts/changes.h"
#include "kernels/rules/run/explore.h"

namespace knaster::rules {

// It keeps its memory from one use to the next.
class FactUses final : public FactReceiver {
 public:
  FactUses(const EGraph& egraph, FactChanges& changes) : egraph_(egraph), changes_(changes) {}

  void Clear();

  // Fills in the FactFields of a program, whose code is at `address`. `list` is what it is run on, if anything.
  void Add(const Program& program, Epoch since, const FactTable* list, std::vector<uint32_t>& code, uint32_t address);

  // Whether Prepare may build an index.
  bool has_lookups() const;

  // False if the indexes take more than `room` bytes. `deletes` is as in Needs. Work ends when a table is to get more
  // than `most_facts`.
  bool Prepare(AnyDevice& device, uint64_t deletes, uint64_t room = UINT64_MAX, uint64_t most_facts = UINT64_MAX);
  // After that.
  void Attach(Job& job);

  bool Receive(AnyDevice& device, FactEffects effects, uint64_t count) override;
  uint64_t bytes() const override { return changes_.bytes(); }

  // Forgets all that it has on the device.
  void Reset() { loaded_ = {}; }

 private:
  struct Use {
    const FactTable* table;
    Code code;
  };

  void Show(AnyDevice& device);

  const EGraph& egraph_;
  FactChanges& changes_;
  std::vector<Use> uses_;
  absl::flat_hash_map<std::pair<const FactTable*, Code>, uint32_t> place_of_use_;
  // By use, for those that change their table.
  std::vector<Pending*> targets_;
  uint64_t deletes_ = 0;
  uint64_t most_facts_ = UINT64_MAX;
  FactLookups lookups_;
  std::vector<KnownFacts> staged_;
  Buffer<KnownFacts> loaded_;
};

}  // namespace knaster::rules
