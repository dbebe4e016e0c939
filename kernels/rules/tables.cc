// Moves whole tables: tuples into a table, and facts into rows.
#include <numeric>

#include "base/status_macros.h"
#include "kernels/egraph/index/table_logs.h"
#include "kernels/rules/workshop.h"

namespace knaster::rules {
namespace {

// Runs the action that adds a tuple to its table, for each of the list.
Committed AddByFrames(Workshop& shop, const egraph::FactSchema& schema, const FactTable& list, uint32_t boxed) {
  std::vector<Variable> columns(schema.columns());
  std::iota(columns.begin(), columns.end(), 0);
  Rule rule{.variables = schema.types};
  rule.variables.push_back(Type::kClass);
  rule.actions = {{schema.is_function() ? Step::Kind::kSet : Step::Kind::kRow, schema.op, columns, schema.columns()}};
  Emitter emitter(rule, {shop.database, shop.egraph.facts});
  emitter.ScanList(columns, boxed, /*in_order=*/schema.is_function());
  const Program program = emitter.FinishWithActions();
  const Growth before = SizesOf(shop.egraph.extent);
  shop.bundle.Clear(1);
  shop.bundle.Add(program, kFresh, &list);
  shop.bundle.FindSources(*shop.device, UINT64_MAX);
  Job job = shop.LoadWithin({});
  job.writes = true;
  const Explored explored = shop.Explore(job);
  shop.bundle.ReleaseSources();
  return shop.committer.Commit(*shop.device, before, explored);
}

}  // namespace

absl::Status MakeRowsOf(Workshop& shop, std::span<const uint32_t> ops) {
  EGraph& egraph = shop.egraph;
  for (const uint32_t op : ops) {
    FactTable* table = egraph.facts.Find(op);
    if (table == nullptr) continue;
    table->state = FactTable::State::kRetired;
    egraph.facts.Relist();
    if (table->live() > 0) {
      AddByFrames(shop, table->schema, *table, table->schema.boxed());
      // Rules must not take for new what they have seen.
      On(*shop.device, [&](auto& device) { StampRowsAsFacts(device, egraph, *table); });
      if (egraph::TableLog* log = FindTable(egraph, op)) Drop(*egraph.indexes, *log, false);
    }
    table->indexes = {};
    KNASTER_RETURN_IF_ERROR(shop.device->Wait());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Fault>> Load(Workshop& shop, const egraph::FactSchema& schema, TupleList tuples) {
  AnyDevice& device = *shop.device;
  const uint32_t classes = schema.ColumnsOf(Type::kClass);
  FactTable* table = shop.egraph.facts.Find(schema.op);
  Committed committed;
  if (table != nullptr && schema.boxed() == classes) {
    Pending& pending = shop.changes.For(*table);
    pending.may_be_known = table->live() > 0;
    On(device, [&](auto& own) { Adopt(own, pending, std::move(tuples)); });
    committed = shop.committer.Commit(device, SizesOf(shop.egraph.extent), {});
  } else {
    const FactTable list{.schema = {.keys = schema.columns(), .types = schema.types}, .facts = std::move(tuples)};
    committed = AddByFrames(shop, schema, list, classes);
  }
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return committed.fault;
}

}  // namespace knaster::rules
