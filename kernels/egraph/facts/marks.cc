#include "kernels/egraph/facts/marks.h"

#include "kernels/device/target.h"
#include "kernels/egraph/facts/lookup.h"

namespace knaster::egraph {

template <typename Device>
std::vector<FactEnds> SaveEnds(Device& device, FactStore& store, const FactMarks& marks) {
  const auto end_of = [&](const TupleList& list, uint64_t first) {
    TupleList end{list.columns, list.wide};
    end.Reserve(device, list.size - first);
    end.size = list.size - first;
    CopyTuples(device, list.view().From(first), end.size, end.view());
    return end;
  };
  std::vector<FactEnds> all_ends;
  for (auto& [number, table] : store.tables) {
    const FactMark mark = MarkIn(marks, number);
    if (mark == MarkOf(number, table)) continue;
    table.is_held = true;
    all_ends.push_back({number,
                        table.state,
                        end_of(table.facts, mark.facts),
                        end_of(table.kills, mark.kills),
                        {table.steps.begin() + static_cast<ptrdiff_t>(mark.steps), table.steps.end()}});
  }
  return all_ends;
}
KNASTER_INSTANTIATE(SaveEnds);

template <typename Device>
bool RewindFacts(Device& device, FactStore& store, const FactMarks& marks) {
  bool has_wants = false;
  bool has_other_states = false;
  for (auto& [number, table] : store.tables) {
    const FactMark mark = MarkIn(marks, number);
    if (table.indexes.has_pending_bits) table.indexes.DropMatrix();
    if (mark == MarkOf(number, table)) continue;
    if (mark.state != table.state) {
      table.indexes = {};
      has_other_states = true;
    }
    RewindLookups(device, table, mark.facts, mark.kills);
    for (auto& [columns, runs] : table.indexes.runs) {
      while (!runs.parts.empty() && (runs.parts.back().end > mark.facts || runs.parts.back().most_kills > mark.kills)) {
        runs.parts.pop_back();
        has_wants = runs.wanted = true;
      }
    }
    table.state = mark.state;
    table.facts.size = mark.facts;
    table.kills.size = mark.kills;
    table.steps.resize(mark.steps);
  }
  if (has_other_states) store.Purge(/*even_held=*/false);
  has_other_states ? store.Relist() : store.Recount();
  return has_wants;
}
KNASTER_INSTANTIATE(RewindFacts);

template <typename Device>
void RestoreEnds(Device& device, FactStore& store, const std::vector<FactEnds>& all_ends) {
  for (const FactEnds& ends : all_ends) {
    FactTable& table = store.tables.at(ends.number);
    table.state = ends.state;
    CopyTuples(device, ends.facts.view(), ends.facts.size, table.facts.end());
    CopyTuples(device, ends.kills.view(), ends.kills.size, table.kills.end());
    table.facts.size += ends.facts.size;
    table.kills.size += ends.kills.size;
    table.steps.insert(table.steps.end(), ends.steps.begin(), ends.steps.end());
    uint32_t* dead = table.dead.data();
    const uint32_t* kills = ends.kills.words.data();
    device.ForEach(ends.kills.size, [=] KNASTER_KERNEL(uint64_t i) { ClaimBit(dead, kills[i]); });
  }
  if (!all_ends.empty()) store.Relist();
}
KNASTER_INSTANTIATE(RestoreEnds);

}  // namespace knaster::egraph
