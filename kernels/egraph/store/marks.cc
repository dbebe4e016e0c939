#include "kernels/egraph/store/marks.h"

#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/egraph/edit/insert.h"
#include "kernels/egraph/edit/weights.h"
#include "kernels/egraph/index/class_lists.h"
#include "kernels/egraph/index/patterns.h"
#include "kernels/egraph/index/table_logs.h"
#include "kernels/egraph/store/class_ids.h"
#include "kernels/egraph/store/journal.h"

namespace knaster::egraph {
namespace {

// One thread takes the entries in order, since a word may have several.
struct SwapEntries {
  KNASTER_HD void* WordOf(const JournalEntry& entry) const {
    switch (static_cast<Field>(entry.field)) {
      case Field::kId:
        return &view.classes[entry.index].id;
      case Field::kWeight:
        return &view.classes[entry.index].weight;
      case Field::kRoot:
        return &roots[entry.index];
      case Field::kRootStamp:
        return &root_stamps[entry.index];
      case Field::kShape:
        return &view.rows[entry.index].shape;
      case Field::kStamp:
        return &stamps[entry.index];
      case Field::kCostLow:
        return &reinterpret_cast<uint32_t*>(costs + entry.index)[0];
      case Field::kCostHigh:
        return &reinterpret_cast<uint32_t*>(costs + entry.index)[1];
      default:
        return &view.Column(RowIndex(entry.index), entry.field - static_cast<uint32_t>(Field::kColumn));
    }
  }

  KNASTER_HD void operator()() const {
    for (uint64_t i = 0; i < count; ++i) {
      JournalEntry& entry = entries[backwards ? count - 1 - i : i];
      switch (static_cast<Field>(entry.field)) {
        case Field::kMerge:
          SwapMerge(entry.index, entry.word);
          break;
        case Field::kLoweredId:
          view.classes[entry.index].id += backwards ? entry.word : 0 - entry.word;
          break;
        case Field::kDyingRows:
          ForEachBit(entry.index / kWordBits, entry.word, [&](uint64_t row) { view.rows[row].shape &= ~Row::kDead; });
          break;
        case Field::kLosers:
          ForEachBit(entry.index / kWordBits, entry.word, [&](uint64_t loser) {
            // The entry comes before its round, which may have stopped short of this class.
            if (!(view.classes[loser].flags & Class::kUnabsorbed)) SwapMerge(loser, view.classes[loser].parent);
          });
          break;
        default:
          SwapWord(entry);
      }
    }
  }

  KNASTER_HD void SwapMerge(uint32_t index, uint32_t leader) const {
    Class& loser = view.classes[index];
    // Between itself and the leader. Even a damaged entry is then taken back by the other direction.
    loser.parent = ClassIndex(loser.parent ^ index ^ leader);
    view.classes[leader].weight += backwards ? 0 - loser.weight : loser.weight;
  }

  KNASTER_HD void SwapWord(JournalEntry& entry) const {
    // The words are of several types.
    void* word = WordOf(entry);
    const uint32_t other = entry.word;
    memcpy(&entry.word, word, sizeof other);
    memcpy(word, &other, sizeof other);
  }

  View view;
  ClassIndex* roots;
  Epoch* root_stamps;
  Epoch* stamps;
  uint64_t* costs;
  JournalEntry* entries;
  uint64_t count;
  bool backwards;
};

// The rows that some entries of the journal name, and then a range of rows.
struct NamedRows {
  // kNoRow for an entry of something else.
  KNASTER_HD RowIndex operator[](uint64_t i) const {
    if (i >= entry_count) return RowIndex(first + i - entry_count);
    return IsOfRow(entries[i].field) && entries[i].index < first ? RowIndex(entries[i].index) : kNoRow;
  }

  const JournalEntry* entries;
  uint64_t entry_count;
  uint64_t first;
};

// A row may be named several times. Its `slot` says whether a thread has taken it.
struct EnterAgain {
  template <typename SlotsUsed>
  KNASTER_HD void operator()(uint64_t i, SlotsUsed& slots_used) const {
    const RowIndex row = rows[i];
    if (row == kNoRow || !hash_cons.view.IsLive(row)) return;
    uint32_t& slot = hash_cons.view.rows[row].slot;
    if (atomic::CompareExchange(slot, Row::kDetached, 0) != Row::kDetached) return;
    const HashCons::Entered entered =
        hash_cons.Enter<false>(row, HashOf(hash_cons.KeyOf(row)), [](RowIndex) { return false; });
    atomic::Store(slot, entered.slot);
    slots_used.Put(entered.filled_empty_slot);
  }

  HashCons hash_cons;
  NamedRows rows;
};

// For a rebuild that has stopped between its unions and their repair.
template <typename Device>
void UnlinkUnabsorbed(Device& device, EGraph& egraph) {
  Class* classes = egraph.classes.data();
  device.ForEach(egraph.extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
    if (!(classes[i].flags & Class::kUnabsorbed)) return;
    classes[i].flags &= ~Class::kUnabsorbed;
    classes[i].parent = ClassIndex(i);
  });
}

template <typename Device>
void RehashAsItIs(Device& device, EGraph& egraph) {
  Row* rows = egraph.rows.data();
  device.ForEach(egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    rows[i].shape &= ~Row::kNotes;
    rows[i].slot = Row::kDetached;
  });
  egraph.extent.duplicates = 0;
  Rehash(device, egraph, 0, 0);
  if (egraph.extent.keeps_time() && egraph.extent.duplicates == 0) {
    egraph.status.journaled_revision = egraph.status.revision;
  }
}

template <typename Device>
void RewindIndexes(Device& device, EGraph& egraph, const Mark& mark, bool is_orderly) {
  Indexes& indexes = *egraph.indexes;
  RewindTables(indexes, mark.index_time, mark.extent.epoch);
  for (const auto& [lists, reach] : {std::pair(&indexes.uses, mark.uses), std::pair(&indexes.members, mark.members)}) {
    if (lists->built() && lists->built_at <= mark.index_time && is_orderly) {
      RewindLists(device, *lists, reach);
    } else {
      Drop(*lists, lists->wanted || lists->built() || reach.classes > 0);
      indexes.has_wants |= lists->wanted;
    }
  }
}

void SetJournalSize(AnyDevice& device, EGraph& egraph, uint64_t size) {
  if (std::exchange(egraph.status.journal_bound, size) == size && size == 0) return;
  device.Write(std::span<const uint64_t>(&size, 1), egraph.journal_size.data());
}

// Leaves the ends of the arrays and of the journal where they lie.
template <typename Device>
void Rewind(Device& device, EGraph& egraph, const Mark& mark) {
  EGraph::Status& status = egraph.status;
  const uint64_t size = MeasureJournal(device, egraph);
  const uint64_t entries = size - mark.journal_size;
  const bool is_untouched = status.revision == mark.revision;
  const bool is_journaled =
      status.journaled_revision == status.revision && mark.extent.keeps_time() && mark.extent.duplicates == 0;
  const uint64_t dropped_rows = egraph.extent.rows - mark.extent.rows;
  const bool repairs = !is_untouched && is_journaled && status.slots_used + entries < HashCons(egraph).Room() &&
                       (entries + dropped_rows) / 4 <= mark.extent.rows + egraph.slots.size() / 64;
  const NamedRows named{egraph.journal.data() + mark.journal_size, entries, mark.extent.rows};
  if (repairs) {
    const HashCons hash_cons(egraph);
    device.ForEach(entries + dropped_rows, [=] KNASTER_KERNEL(uint64_t i) {
      if (named[i] != kNoRow) hash_cons.Detach<false>(named[i]);
    });
  }
  SwapJournal(device, egraph, mark.journal_size, size, true);
  SetJournalSize(device, egraph, mark.journal_size);
  status.has_stale_ids |= egraph.extent.mapped_ids > mark.extent.mapped_ids;
  egraph.extent = mark.extent;
  if (!is_untouched && !is_journaled) UnlinkUnabsorbed(device, egraph);
  if (repairs && entries > 0) {
    uint64_t* slots_used = StageCounts(device, egraph, status.slots_used);
    device.ForEach(entries, EnterAgain{HashCons(egraph), named}, Sum{slots_used});
    status.slots_used = device.Read(slots_used);
  } else if (!repairs && !is_untouched) {
    RehashAsItIs(device, egraph);
  }
  RewindIndexes(device, egraph, mark, is_untouched || is_journaled);
  egraph.indexes->has_wants |= RewindFacts(device, egraph.facts, mark.facts);
  if (!is_untouched && !is_journaled) egraph.pending_parents = {};
  egraph.work.Clear();
}

template <typename Device>
void BuildWanted(Device& device, EGraph& egraph) {
  Indexes& indexes = *egraph.indexes;
  if (!std::exchange(indexes.has_wants, false)) return;
  for (const ListKind kind : {ListKind::kUses, ListKind::kMembers}) {
    if (ListsOf(egraph, kind).wanted) BuildLists(device, egraph, kind);
  }
  std::vector<uint32_t> ops;
  std::vector<Scan> scans;
  // What an undo has dropped with its op has no use any more.
  for (TableLog& table : indexes.tables) {
    if (std::exchange(table.wanted, false) && table.op < egraph.extent.op_bound) ops.push_back(table.op);
  }
  BuildTables(device, egraph, ops);
  for (auto& [pattern, runs] : indexes.patterns) {
    if (std::exchange(runs.wanted, false) && FindTable(egraph, pattern.op) != nullptr) scans.push_back({pattern});
  }
  for (const auto& [op, table] : egraph.facts.active) {
    for (auto& [columns, runs] : table->indexes.runs) {
      if (std::exchange(runs.wanted, false)) scans.push_back({.facts = table, .columns = columns});
    }
  }
  Sources sources;
  FindSources(device, egraph, scans, UINT64_MAX, sources);
}

}  // namespace

template <typename Device>
void SwapJournal(Device& device, EGraph& egraph, uint64_t begin, uint64_t end, bool backwards) {
  // Without stamps, an entry may stand for a word of bits.
  const uint64_t most = egraph.extent.keeps_time() ? kLoopBudget : kLoopBudget / kWordBits;
  for (uint64_t count = 0; begin < end; backwards ? end -= count : begin += count) {
    count = Min(end - begin, most);
    device.Once(SwapEntries{View(egraph), egraph.roots.data(), egraph.root_stamps.data(), egraph.stamps.data(),
                            egraph.costs.data(), egraph.journal.data() + (backwards ? end - count : begin), count,
                            backwards});
  }
}
KNASTER_INSTANTIATE(SwapJournal);

template <typename Device>
void Consolidate(Device& device, EGraph& egraph) {
  Weigh(device, egraph);
  PublishClasses(device, egraph);
}
KNASTER_INSTANTIATE(Consolidate);

template <typename Device>
Mark TakeMark(Device& device, EGraph& egraph) {
  Indexes& indexes = *egraph.indexes;
  BuildWanted(device, egraph);
  // An undo will need these.
  ReserveJournal(device, egraph, 0);
  StageCounts(device, egraph, uint64_t{0});
  const Mark mark{.extent = egraph.extent,
                  .journal_size = MeasureJournal(device, egraph),
                  .facts = MarksOf(egraph.facts),
                  .revision = egraph.status.revision,
                  .index_time = indexes.clock,
                  .uses = indexes.uses.reach,
                  .members = indexes.members.reach};
  if (device.ok()) KeepJournalFor(device, egraph, &mark);
  return mark;
}
KNASTER_INSTANTIATE(TakeMark);

template <typename Device>
void Undo(Device& device, EGraph& egraph, const Mark& mark) {
  const AnyDevice::Unstoppable unstoppable(device);
  Rewind(device, egraph, mark);
  device.Wait().IgnoreError();
}
KNASTER_INSTANTIATE(Undo);

// The ends are saved as they were at the mark, since the journal may name entries of theirs too.
template <typename Device>
Undone UndoForNow(Device& device, EGraph& egraph, const Mark& mark) {
  Undone undone{.extent = egraph.extent};
  undone.journal = device.template Allocate<JournalEntry>(MeasureJournal(device, egraph) - mark.journal_size);
  Arrays::ForEachArray(
      [&](auto size_of, auto& end) { device.Grow(end, 0, size_of(undone.extent) - size_of(mark.extent)); },
      undone.ends);
  undone.facts = SaveEnds(device, egraph.facts, mark.facts);
  if (!device.ok()) return {};
  const AnyDevice::Unstoppable unstoppable(device);
  Rewind(device, egraph, mark);
  device.Copy(egraph.journal.data() + mark.journal_size, undone.journal.size(), undone.journal.data());
  Arrays::ForEachArray(
      [&](auto size_of, const auto& array, auto& end) {
        const uint64_t first = Min<uint64_t>(size_of(mark.extent), array.size());
        end.Truncate(array.size() - first);
        device.Copy(array.data() + first, end.size(), end.data());
      },
      egraph, undone.ends);
  return undone;
}
KNASTER_INSTANTIATE(UndoForNow);

template <typename Device>
void Redo(Device& device, EGraph& egraph, const Undone& undone) {
  const AnyDevice::Unstoppable unstoppable(device);
  const uint64_t begin = MeasureJournal(device, egraph);
  Arrays::ForEachArray(
      [&](auto size_of, auto& array, const auto& end) {
        device.Copy(end.data(), end.size(), array.data() + size_of(egraph.extent));
      },
      egraph, undone.ends);
  device.Copy(undone.journal.data(), undone.journal.size(), egraph.journal.data() + begin);
  SwapJournal(device, egraph, begin, begin + undone.journal.size(), false);
  SetJournalSize(device, egraph, begin + undone.journal.size());
  egraph.extent = undone.extent;
  RestoreEnds(device, egraph.facts, undone.facts);
  RehashAsItIs(device, egraph);
  DropIndexes(egraph);
  device.Wait().IgnoreError();
}
KNASTER_INSTANTIATE(Redo);

template <typename Device>
void ShrinkToFit(Device& device, EGraph& egraph) {
  DropIndexes(egraph);
  egraph.pending_parents = {};
  const auto shrink = [&](auto& array, uint64_t used) {
    if (array.size() <= 2 * used) return;
    std::remove_reference_t<decltype(array)> smaller;
    Reserve(device, smaller, 0, used);
    device.Copy(array.data(), used, smaller.data());
    if (device.ok()) array = std::move(smaller);
  };
  Arrays::ForEachArray([&](auto size_of, auto& array) { shrink(array, size_of(egraph.extent)); }, egraph);
  ShrinkFacts(device, egraph.facts);
  shrink(egraph.journal, MeasureJournal(device, egraph));
  StageCounts(device, egraph, uint64_t{0});
  Buffer<uint32_t> slots = device.template Allocate<uint32_t>(HashCons::SlotsFor(egraph.extent.rows));
  if (device.ok()) {
    egraph.slots = std::move(slots);
    RehashAsItIs(device, egraph);
  }
  device.Wait().IgnoreError();
}
KNASTER_INSTANTIATE(ShrinkToFit);

}  // namespace knaster::egraph
