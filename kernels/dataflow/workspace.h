// The state of a tabulation, as its kernels see it, and the messages by which its planes reach each other.
#pragma once

#include "kernels/dataflow/contexts.h"

namespace knaster::dataflow {

// Facts of one word that hold at a node of a context.
struct Delivery {
  uint32_t context;
  uint32_t word;
  uint32_t node;
  uint32_t bits;
  // The next in the same inbox.
  uint32_t next;
};

// A plane with something in its inbox.
struct Walk {
  uint32_t context;
  uint32_t word;
  // Its cells have yet to be cleared.
  uint32_t first;
  // Afterwards: what its summary has gained.
  uint32_t returning;
};

// A round has these in turn.
enum class Stage : uint8_t {
  // Deliveries go into their planes' inboxes.
  kPost,
  // Each plane carries what it got along the edges, and over calls by their summaries so far. It sends on the rest.
  kWalk,
  // The new links join their callees' contexts, which are made if need be.
  kEnter,
  // New contexts begin, and what summaries have gained returns over every link. So a link misses nothing, whether or
  // not its walk saw the gains of the same round.
  kAnswer,
  kDone,
};

struct SolverState {
  Extent extent;
  uint64_t root_cells;
  uint64_t links;
  // Where those of this round begin.
  uint64_t first_new_context;
  uint64_t first_new_link;
  // The deliveries in the queue that the round reads, and in the one that it fills.
  uint64_t received;
  uint64_t sent;
  uint64_t sent_by_walks;
  uint64_t walks;
  // How many deliveries and links the walks of a round have room for.
  uint64_t room;
  // How many nodes the stage before has visited, if it was a narrow walk.
  uint64_t visits;
  uint32_t round;
  Stage stage;
  // A walk sent more than there was room for, so the tabulation must begin again.
  bool lost;
};

// The sizes of buffers: what there is, or what a stage needs.
struct Capacity {
  Extent extent;
  uint64_t root_cells;
  uint64_t links;
  uint64_t deliveries;
  uint64_t walks;
};

struct Workspace {
  KNASTER_HD uint32_t ProcedureNumber(uint32_t context) const {
    return context & kRoot ? context ^ kRoot : contexts[context].procedure;
  }

  KNASTER_HD const Procedure& ProcedureOf(uint32_t context) const {
    return arrays.procedures[ProcedureNumber(context)];
  }

  KNASTER_HD Plane* PlanesOf(uint32_t context) const {
    return context & kRoot ? root_planes + arrays.procedures[context ^ kRoot].first_word
                           : planes + contexts[context].first_plane;
  }

  KNASTER_HD uint32_t* CellsOf(uint32_t context, const Plane& plane) const {
    return (context & kRoot ? root_cells : cells) + plane.cells;
  }

  // Calls `deliver(word, bits)` for what `bits` of `word` at an exit become in the caller.
  template <typename Deliver>
  KNASTER_HD void Return(const CallSite& call, uint32_t word, uint32_t bits, Deliver deliver) const {
    const auto yield = [&](uint32_t fact) { deliver(fact / kWordBits, BitOf(fact)); };
    const uint32_t shared = arrays.Apply(call.out, word, bits, yield) & arrays.Shared(word);
    if (shared != 0) deliver(word, shared);
  }

  ArraysView arrays;
  bool backward;
  bool unbalanced_returns;
  // Contexts before this one are finished.
  uint32_t first_context;
  SolverState* progress;
  uint32_t* context_of;
  Context* contexts;
  // The first link into each unfinished context, from `first_context` on.
  uint32_t* first_links;
  Plane* planes;
  uint32_t* cells;
  Plane* root_planes;
  uint32_t* root_cells;
  Link* links;
  Walk* walks;
  Delivery* received;
  Delivery* sent;
};

// Appends to a list in batches. What does not fit below `end` is counted and dropped.
template <typename T>
class Outbox {
 public:
  // The list is crowded once it is longer than `crowded_at`.
  KNASTER_HD Outbox(T* items, uint64_t* size, uint64_t crowded_at, uint64_t end)
      : items_(items), size_(size), crowded_at_(crowded_at), end_(end) {}

  KNASTER_HD void Put(const T& item) {
    batch_[count_++] = item;
    if (count_ == kBatch) Flush();
  }

  KNASTER_HD void Flush() {
    if (count_ == 0) return;
    const uint64_t first = atomic::Add(*size_, count_);
    crowded_ = first + count_ > crowded_at_;
    for (uint32_t i = 0; i < count_ && first + i < end_; ++i) items_[first + i] = batch_[i];
    count_ = 0;
  }

  // As of the last batch.
  KNASTER_HD bool crowded() const { return crowded_; }

 private:
  // A CPU's threads pass the size's cache line to each other, and a GPU's have little memory of their own.
#ifdef __CUDACC__
  static constexpr uint32_t kBatch = 4;
#else
  static constexpr uint32_t kBatch = 64;
#endif

  T* items_;
  uint64_t* size_;
  uint64_t crowded_at_;
  uint64_t end_;
  uint32_t count_ = 0;
  bool crowded_ = false;
  T batch_[kBatch];
};

}  // namespace knaster::dataflow
