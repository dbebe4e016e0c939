#include "kernels/rules/facts/restore.h"

#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/facts/compact.h"
#include "kernels/egraph/store/literals.h"
#include "kernels/egraph/store/view.h"
#include "kernels/rules/facts/pending.h"

namespace knaster::rules {
namespace {

bool HasSoundSteps(const FactTable& table, const egraph::FactMark& mark, egraph::Epoch now) {
  FactTable::Step last{egraph::kFirstEpoch, 0};
  for (const FactTable::Step& step : std::span(table.steps).first(mark.steps)) {
    if (step.stamp < last.stamp || step.stamp >= now || step.size <= last.size) return false;
    last = step;
  }
  return last.size == mark.facts;
}

template <typename Device>
bool HasSoundValues(Device& device, const egraph::EGraph& egraph, const egraph::FactSchema& schema, const FactView view,
                    const uint32_t* types, uint64_t strings) {
  const egraph::View classes(egraph);
  const uint64_t class_count = egraph.extent.classes;
  for (uint32_t i = 0; i < schema.columns(); ++i) {
    const Type type = schema.types[i];
    const bool is_boxed = egraph::HasColumn(schema.boxed(), i);
    const uint64_t first_bad = FindFirst(device, type == Type::kI64 ? 0 : view.size, [=] KNASTER_KERNEL(uint64_t fact) {
      const uint64_t value = view.tuples.Get(fact, i);
      if (view.IsDead(fact)) return false;
      if (!is_boxed) return !egraph::IsValue({type, value}, strings);
      return value >= class_count || !classes.IsLeader(egraph::ClassIndex(value)) ||
             types[value] != static_cast<uint32_t>(type);
    });
    if (first_bad != kNotFound) return false;
  }
  return true;
}

// How many different keys there are among those whose hash is `share`, modulo `shares`.
template <typename Device>
uint64_t CountKeys(Device& device, FactTable& table, const FactView view, uint32_t share, uint32_t shares) {
  Pending keys{
      .table = &table, .tuples = {view.keys, view.tuples.wide & egraph::FirstColumns(view.keys)}, .may_be_known = true};
  const Buffer<uint32_t> live = BitsWhere(device, view.size, [=] KNASTER_KERNEL(uint64_t fact) {
    return !view.IsDead(fact) && (shares == 1 || High(view.HashOfFact(fact)) % shares == share);
  });
  const Buffer<uint64_t> ranks = RankWords(device, live.data(), live.size());
  const uint64_t count = TotalOf(device, ranks);
  keys.tuples.Reserve(device, count);
  keys.tuples.size = count;
  const egraph::Tuples copy = keys.tuples.view();
  ForEachRanked(device, live.data(), ranks,
                [=] KNASTER_KERNEL(uint64_t fact, uint64_t rank) { copy.CopyFrom(view.tuples, fact, rank); });
  if (count > 1) Condense(device, keys);
  return keys.tuples.size;
}

// A table must load within the memory in which it was made. So with little room, a share of its keys is sorted at a
// time.
template <typename Device>
uint64_t CountKeys(Device& device, FactTable& table, const FactView view) {
  constexpr uint64_t kCopiesToSort = 6;
  constexpr uint64_t kMostShares = 64;
  const MemoryBudget& budget = device.backend().budget();
  const uint64_t room = budget.limit() - Min(budget.used(), budget.limit());
  const uint64_t bytes = kCopiesToSort * view.size * view.tuples.stride * sizeof(uint32_t);
  const uint32_t shares = Min(bytes / (room + 1) + 1, kMostShares);
  uint64_t count = 0;
  for (uint32_t share = 0; share < shares; ++share) count += CountKeys(device, table, view, share, shares);
  return count;
}

}  // namespace

template <typename Device>
absl::Status CompleteFacts(Device& device, const egraph::EGraph& egraph, FactTable& table, const egraph::FactMark& mark,
                           const uint32_t* types, uint64_t strings) {
  const auto refuse = [&](const char* flaw) { return device.ok() ? absl::DataLossError(flaw) : device.status(); };
  if (!HasSoundSteps(table, mark, egraph.extent.epoch)) return refuse("a fact has a time that cannot be");
  if (mark.facts + mark.kills == 0) return absl::OkStatus();
  Buffer<uint32_t> dead = device.template Zeros<uint32_t>(mark.kills > 0 ? WordsFor(mark.facts) : 0);
  FactView view(table);
  view.size = mark.facts;
  view.dead = dead.data();
  view.dead_words = dead.size();
  uint32_t* bits = dead.data();
  const uint32_t* kills = table.kills.words.data();
  if (FindFirst(device, mark.kills, [=] KNASTER_KERNEL(uint64_t i) {
        return kills[i] >= view.size || !ClaimBit(bits, kills[i]);
      }) != kNotFound) {
    return refuse("a fact dies twice, or before it is made");
  }
  if (mark.state == FactTable::State::kActive) {
    if (!HasSoundValues(device, egraph, table.schema, view, types, strings))
      return refuse("a fact does not follow the declarations");
    if (CountKeys(device, table, view) != mark.facts - mark.kills) return refuse("two facts have the same arguments");
  }
  if (mark == MarkOf(mark.number, table)) {
    table.dead = std::move(dead);
    MeasureBounds(device, table);
  }
  return device.status();
}
KNASTER_INSTANTIATE(CompleteFacts);

}  // namespace knaster::rules
