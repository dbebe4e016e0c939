// A mark is a moment to which an e-graph can go back, in time that follows what has changed since. A request takes one
// so that it is whole or absent, and so does each `push`. Marks nest: the owner says which is the innermost.
#pragma once

#include <vector>

#include "kernels/egraph/facts/marks.h"
#include "kernels/egraph/index/indexes.h"

namespace knaster::egraph {

struct Mark {
  Extent extent;
  uint64_t journal_size = 0;
  FactMarks facts;

  // The rest only saves time. As it is here, an undo drops the indexes.
  uint64_t revision = UINT64_MAX;
  IndexTime index_time = 0;
  ClassLists::Reach uses;
  ClassLists::Reach members;
};

// What an undo has taken back: the ends of the arrays, and the journal with the new words in place of the old.
struct Undone {
  Extent extent;
  Arrays ends;
  Buffer<JournalEntry> journal;
  std::vector<FactEnds> facts;
};

// The entries that were there at a mark and have changed since, in any order and with repeats.
struct Touched {
  Extent before;
  // The arrays had more than that when they were last stored.
  bool was_longer = false;
  std::vector<uint32_t> rows;
  // Those of them whose children have.
  std::vector<uint32_t> rewritten_rows;
  std::vector<uint32_t> classes;
  std::vector<uint32_t> roots;
  FactMarks facts;
};

// Lets the journal cover the changes since `innermost`. With null it covers none, and forgets all.
void KeepJournalFor(AnyDevice& device, EGraph& egraph, const Mark* innermost);

// Finishes what changes leave for later, so that an undo to the next mark does not bring it back each time. The last
// step of a change that is kept, and the one before a `push`.
template <typename Device>
void Consolidate(Device& device, EGraph& egraph);

// Between changes. It becomes the innermost.
template <typename Device>
Mark TakeMark(Device& device, EGraph& egraph);

// Goes back to the mark, from any point at which a change has failed or stopped. It works on a failed device, allocates
// nothing and cannot fail.
template <typename Device>
void Undo(Device& device, EGraph& egraph, const Mark& mark);

// The same between changes, so that Redo can come back. If the device fails, nothing is undone.
template <typename Device>
Undone UndoForNow(Device& device, EGraph& egraph, const Mark& mark);

// From the mark of that undo, on this e-graph or a copy. Like Undo it cannot fail.
template <typename Device>
void Redo(Device& device, EGraph& egraph, const Undone& undone);

// Exchanges the words of the journal's entries in [begin, end) with those of the arrays. Backwards that undoes them,
// and forwards it does them again.
template <typename Device>
void SwapJournal(Device& device, EGraph& egraph, uint64_t begin, uint64_t end, bool backwards);

// Whether the arrays have far more memory than they use, as after an undo of a large change.
bool IsOversized(const EGraph& egraph);

// Gives that back, so no Redo may follow. If the device fails, some of it stays.
template <typename Device>
void ShrinkToFit(Device& device, EGraph& egraph);

// Adds the entries of a journal to `touched`. False if it is that of a wide edit, which does not name them all.
[[nodiscard]] bool ListTouched(AnyDevice& device, std::span<const JournalEntry> on_device, Touched& touched);

}  // namespace knaster::egraph
