#include "kernels/egraph/index/indexes.h"

#include "absl/time/clock.h"

namespace knaster::egraph {

IndexLock::IndexLock(AnyDevice& device, const EGraph& egraph)
    : device_(device), egraph_(egraph), lock_(egraph.indexes->mutex, std::try_to_lock) {
  // The holder may be building a large index.
  for (absl::Duration pause = absl::Microseconds(10); !lock_.owns_lock() && device.ok() && !lock_.try_lock();
       pause = std::min(pause * 2, absl::Milliseconds(5))) {
    absl::SleepFor(pause);
    device.Fail(device.PollStop());
  }
  if (lock_.owns_lock()) clock_ = egraph_.indexes->clock;
}

IndexLock::~IndexLock() {
  if (!lock_.owns_lock() || clock_ == egraph_.indexes->clock) return;
  device_.Wait().IgnoreError();
  CountIndexBytes(egraph_);
}

void CountIndexBytes(const EGraph& egraph) {
  Indexes& indexes = *egraph.indexes;
  uint64_t bytes = indexes.logged_ops.allocated_bytes();
  for (const ClassLists* lists : {&indexes.uses, &indexes.members}) {
    bytes += lists->heads.allocated_bytes() + lists->sorted.allocated_bytes() + lists->nodes.allocated_bytes();
  }
  for (const TableLog& table : indexes.tables) bytes += table.entries.allocated_bytes();
  for (const auto& [pattern, runs] : indexes.patterns) {
    for (const PatternRuns::Part& part : runs.parts) {
      // Small runs are shared.
      bytes += part.run->allocated_bytes() / part.run.use_count();
    }
  }
  for (const auto& [number, table] : egraph.facts.tables) bytes += table.indexes.allocated_bytes();
  indexes.bytes = bytes;
}

void Drop(ClassLists& lists, bool wanted) { lists = {.wanted = wanted}; }

void Drop(Indexes& indexes, TableLog& table, bool wanted) {
  for (auto& [pattern, runs] : indexes.patterns) {
    if (pattern.op == table.op) runs = {.wanted = wanted && (runs.wanted || !runs.parts.empty())};
  }
  table = {.op = table.op, .wanted = wanted};
  indexes.logged_ops = {};
  indexes.has_wants |= wanted;
}

void DropIndexes(EGraph& egraph) {
  Indexes& indexes = *egraph.indexes;
  for (auto& [number, table] : egraph.facts.tables) table.indexes = {};
  Drop(indexes.uses, false);
  Drop(indexes.members, false);
  indexes.tables.clear();
  indexes.table_of_op.clear();
  indexes.logged_ops = {};
  indexes.patterns.clear();
  indexes.bytes = 0;
}

void RewindTables(Indexes& indexes, IndexTime time, Epoch epoch) {
  for (auto& [pattern, runs] : indexes.patterns) {
    while (!runs.parts.empty() && runs.parts.back().built_at > time) {
      runs.parts.pop_back();
      indexes.has_wants = runs.wanted = true;
    }
  }
  for (TableLog& table : indexes.tables) {
    if (table.built_at > time) Drop(indexes, table, true);
    for (; epoch != kNever && table.steps.back().stamp >= epoch; table.steps.pop_back()) table.fan_outs.clear();
  }
}

}  // namespace knaster::egraph
