#include "kernels/rules/engine.h"

#include "base/status_macros.h"
#include "kernels/egraph/edit/refresh.h"
#include "kernels/egraph/index/table_logs.h"
#include "kernels/rules/iteration.h"
#include "kernels/rules/run/effects.h"

namespace knaster::rules {
namespace {

class DeviceEngine final : public Engine {
 public:
  DeviceEngine(AnyDevice& device, EGraph& egraph, Database& database)
      : shop_(device, egraph, database), iterator_(shop_) {}

  absl::StatusOr<std::optional<Fault>> RestoreCongruence() override {
    On(device(), [&](auto& own) { StartTime(own, shop_.egraph); });
    Committed committed;
    KNASTER_RETURN_IF_ERROR(MakeRowsOf(shop_.committer.EndEdit(device(), committed)));
    KNASTER_RETURN_IF_ERROR(device().Wait());
    return committed.fault;
  }

  void DeclareFacts(egraph::FactSchema schema) override {
    if (const std::optional<uint32_t> wide = WideColumnsOf(schema, shop_.database))
      shop_.egraph.facts.Declare(std::move(schema), *wide);
  }

  absl::Status MakeRowsOf(std::span<const uint32_t> ops) override { return rules::MakeRowsOf(shop_, ops); }

  absl::StatusOr<std::optional<Fault>> Load(const egraph::FactSchema& schema, TupleList tuples) override {
    return rules::Load(shop_, schema, std::move(tuples));
  }

  absl::StatusOr<Executed> Execute(const Rule& block) override {
    KNASTER_RETURN_IF_ERROR(MakeRowsOf(TablesNeedingRows(block, shop_.egraph.facts)));
    const Growth before = SizesOf(shop_.egraph.extent);
    const Job job = LoadBlock(block, *shop_.database.strings, /*writes=*/true);
    const Explored explored = shop_.Explore(job);
    Executed executed{.fault = StepFault(explored)};
    const Committed committed = shop_.committer.Commit(device(), before, explored);
    if (!executed.fault) executed.fault = committed.fault;
    if (!executed.fault) executed.values = ValuesOf(block, job);
    KNASTER_RETURN_IF_ERROR(device().Wait());
    return executed;
  }

  absl::StatusOr<std::optional<Executed>> Evaluate(const Rule& block) override {
    if (!TablesNeedingRows(block, shop_.egraph.facts).empty()) return std::nullopt;
    Strings strings(shop_.database.strings.get());
    const Job job = LoadBlock(block, strings, /*writes=*/false);
    const Explored explored = shop_.Explore(job);
    Executed executed{.fault = StepFault(explored)};
    if (explored.counts.returned) executed.values = ValuesOf(block, job);
    KNASTER_RETURN_IF_ERROR(device().Wait());
    if (!executed.fault && (!explored.counts.returned || strings.size() > shop_.database.strings->size()))
      return std::nullopt;
    return executed;
  }

  absl::StatusOr<Iteration> Iterate(std::span<RuleState* const> rules, const Limits& limits,
                                    const std::optional<BackOff>& back_off) override {
    return iterator_.Iterate(rules, limits, back_off);
  }

  void Explain(bool explains) override { iterator_.explains = explains; }

  absl::StatusOr<Matches> Search(const Rule& rule, uint64_t most, const Limits& limits) override {
    return rules::Search(shop_, rule, most, limits);
  }

  absl::StatusOr<std::vector<uint64_t>> CountRows(std::span<const uint32_t> ops) override {
    const EGraph& egraph = shop_.egraph;
    std::vector<uint32_t> of_rows(ops.begin(), ops.end());
    std::erase_if(of_rows, [&](uint32_t op) { return egraph.facts.Find(op) != nullptr; });
    const egraph::IndexLock lock(device(), egraph);
    if (lock) shop_.BuildTables(of_rows);
    KNASTER_RETURN_IF_ERROR(device().status());
    std::vector<uint64_t> counts;
    counts.reserve(ops.size());
    for (const uint32_t op : ops) {
      const FactTable* facts = egraph.facts.Find(op);
      counts.push_back(facts != nullptr ? facts->live() : FindTable(egraph, op)->live_rows());
    }
    return counts;
  }

  Size size() const override { return shop_.size(); }

  void MoveTo(AnyDevice& device) override { shop_.MoveTo(device); }

 private:
  AnyDevice& device() const { return *shop_.device; }

  Job LoadBlock(const Rule& block, Strings& strings, bool writes) {
    const EGraph& egraph = shop_.egraph;
    const std::vector<uint64_t> numbers = InternStrings(device(), strings, block);
    Bundle& bundle = shop_.bundle;
    bundle.Clear(1);
    bundle.Add(Emitter(block, {shop_.database, egraph.facts, numbers, Low(egraph.extent.roots)}).FinishBlock(), 0);
    if (bundle.needs_indexes()) {
      std::optional<egraph::IndexLock> lock;
      if (writes || lock.emplace(device(), egraph)) bundle.FindSources(device(), UINT64_MAX);
    }
    Job job = bundle.Load(device(), block.outputs.size());
    job.strings = &strings;
    job.writes = writes;
    return job;
  }

  std::vector<uint64_t> ValuesOf(const Rule& block, const Job& job) {
    return On(device(), [&](auto& own) { return ReadReturned(own, shop_.egraph, job.returned, block.outputs.size()); });
  }

  Workshop shop_;
  Iterator iterator_;
};

}  // namespace

std::optional<uint32_t> WideColumnsOf(const egraph::FactSchema& schema, const Database& database) {
  const FunctionTraits* function = database.TraitsOf(schema.op);
  if (schema.types.size() > egraph::kMostFactColumns || (function != nullptr && function->fold == nullptr))
    return std::nullopt;
  // A sum may outgrow the values that it is made of.
  return uint32_t{function != nullptr && !function->fold->is_idempotent} << schema.keys;
}

std::unique_ptr<Engine> Engine::Open(AnyDevice& device, EGraph& egraph, Database& database) {
  return std::make_unique<DeviceEngine>(device, egraph, database);
}

}  // namespace knaster::rules
