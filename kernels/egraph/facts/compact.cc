#include "kernels/egraph/facts/compact.h"

#include "kernels/device/primitives.h"
#include "kernels/egraph/facts/lookup.h"

namespace knaster::egraph {

template <typename Device>
void MarkMentioned(Device& device, const FactStore& store, Mention mention, uint32_t* bits) {
  for (const auto& [op, table] : store.active) {
    const FactSchema& schema = table->schema;
    const uint32_t columns = mention == Mention::kClasses ? schema.boxed() : schema.ColumnsOf(Type::kString);
    const FactView view(*table);
    device.ForEach(columns != 0 ? view.size : 0, [=] KNASTER_KERNEL(uint64_t fact) {
      if (view.IsDead(fact)) return;
      for (uint32_t left = columns; left != 0; left &= left - 1) ClaimBit(bits, view.tuples.Get(fact, LowestBit(left)));
    });
  }
}
KNASTER_INSTANTIATE(MarkMentioned);

template <typename Device>
void MeasureBounds(Device& device, FactTable& table) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  table.bounds = {};
  for (uint32_t i = 0; i < Min(table.schema.columns(), Bounds::kColumns) && table.size() > 0; ++i) {
    const TupleColumn column = table.facts.view().Column(i);
    const auto put = [=] KNASTER_KERNEL(uint64_t fact, auto& extreme) { extreme.Put(column.Get(fact) ^ kSign); };
    table.bounds.least[i] = static_cast<int64_t>(Reduce<Least>(device, table.size(), put) ^ kSign);
    table.bounds.greatest[i] = static_cast<int64_t>(Reduce<Greatest>(device, table.size(), put) ^ kSign);
  }
}
KNASTER_INSTANTIATE(MeasureBounds);

namespace {

template <typename Device>
void CopyLiveOfTable(Device& device, const FactTable& table, Ranks classes, Ranks strings, FactTable& copy) {
  const FactView view(table);
  const Buffer<uint32_t> live =
      BitsWhere(device, table.size() + 1, [=] KNASTER_KERNEL(uint64_t fact) { return view.IsLive(fact); });
  const Buffer<uint64_t> before = RankWords(device, live.data(), live.size());
  copy.facts.Reserve(device, table.live());
  copy.facts.size = table.live();
  const Tuples target = copy.facts.view();
  const uint32_t boxed = table.schema.boxed();
  const uint32_t texts = table.schema.ColumnsOf(Type::kString);
  ForEachRanked(device, live.data(), before, [=] KNASTER_KERNEL(uint64_t fact, uint64_t rank) {
    for (uint32_t column = 0; column < target.columns; ++column) {
      const uint64_t value = view.tuples.Get(fact, column);
      target.Set(rank, column,
                 HasColumn(boxed | texts, column) ? (HasColumn(boxed, column) ? classes : strings).Of(value) : value);
    }
  });
  Buffer<FactTable::Step> steps = device.template Upload<FactTable::Step>(table.steps);
  FactTable::Step* step = steps.data();
  const Ranks facts{live.data(), before.data()};
  device.ForEach(steps.size(), [=] KNASTER_KERNEL(uint64_t i) { step[i].size = facts.Of(step[i].size); });
  for (const FactTable::Step& ranked : device.Download(steps)) {
    if (ranked.size > (copy.steps.empty() ? 0 : copy.steps.back().size)) copy.steps.push_back(ranked);
  }
  MeasureBounds(device, copy);
}

}  // namespace

template <typename Device>
FactStore CopyLiveFacts(Device& device, const FactStore& store, Ranks classes, Ranks strings) {
  FactStore copy{.next_number = store.next_number};
  for (const auto& [number, table] : store.tables) {
    if (table.state != FactTable::State::kActive) continue;
    FactTable& own = copy.tables[number] = {.schema = table.schema, .facts = {table.facts.columns, table.facts.wide}};
    if (table.live() > 0) CopyLiveOfTable(device, table, classes, strings, own);
  }
  if (!store.tables.empty()) copy.Relist();
  return copy;
}
KNASTER_INSTANTIATE(CopyLiveFacts);

}  // namespace knaster::egraph
