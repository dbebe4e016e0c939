// One thread's walk over one plane: it carries the new facts along the edges until none is left, and takes no lock.
// Only bits that a node lacked move on, so a fact crosses an edge once in a context.
#pragma once

#include "kernels/dataflow/workspace.h"

namespace knaster::dataflow {

class Walker {
 public:
  KNASTER_HD Walker(const Workspace& space, Walk& walk, Outbox<Delivery>& deliveries, Outbox<Link>& links)
      : space_(space),
        walk_(walk),
        deliveries_(deliveries),
        links_(links),
        plane_(space.PlanesOf(walk.context)[walk.word]),
        cells_(space.CellsOf(walk.context, plane_)),
        word_(walk.word),
        flip_(space.backward ? UINT32_MAX : 0) {}

  // Returns how many nodes it visited.
  KNASTER_HD uint64_t Run() {
    const Procedure& procedure = space_.ProcedureOf(walk_.context);
    if (walk_.first) {
      for (uint32_t node = 0, end = procedure.node_count; node < end; ++node) cells_[node] = 0;
    }
    // What is left of the inbox is sent on, which must cost no more than the walk did.
    uint64_t budget = kVisits;
    for (uint32_t at = plane_.inbox; at != kNone; at = space_.received[at].next) ++budget;

    const ListsView<Step> steps{space_.arrays.steps.offsets + procedure.first_node, space_.arrays.steps.items};
    uint32_t inbox = plane_.inbox;
    uint64_t visits = 0;
    for (; visits < budget && !deliveries_.crowded() && !links_.crowded(); ++visits) {
      for (; inbox != kNone && size_ < kDepth / 2; inbox = space_.received[inbox].next) {
        Arrive(space_.received[inbox].node, space_.received[inbox].bits);
      }
      if (size_ == 0) break;
      const Pending next = pending_[--size_];
      const uint32_t node = next.key ^ flip_;
      for (const Step *step = steps.begin(node), *end = steps.end(node); step < end; ++step) Take(*step, next.bits);
    }

    for (; inbox != kNone; inbox = space_.received[inbox].next) deliveries_.Put(space_.received[inbox]);
    while (size_ > 0) {
      const Pending left = pending_[--size_];
      cells_[left.key ^ flip_] &= ~left.bits;
      Send(word_, left.key ^ flip_, left.bits);
    }
    plane_.inbox = kNone;
    walk_.returning = exited_ & ~plane_.summary;
    atomic::Store(plane_.summary, plane_.summary | exited_);
    return visits;
  }

 private:
  // A walk ends after about this many nodes, and goes on in the next round, so that a stop is noticed. On a GPU all
  // other walks wait for the longest.
  static constexpr uint32_t kVisits = kForGpu ? 256 : 4096;
  // Far more branches than are open at once in structured code. Further nodes wait for the next round.
  static constexpr uint32_t kDepth = 32;
  static constexpr uint32_t kGatheredWords = 4;

  struct Pending {
    uint32_t key;
    uint32_t bits;
  };

  KNASTER_HD void Take(const Step& step, uint32_t bits) {
    if (step.target < Step::kCall) [[likely]] {
      Arrive(step.target, bits & step.function.touched ? Carry(step, bits) : bits);
    } else if (step.target == Step::kExit) {
      exited_ |= bits;
    } else {
      Call(step, bits);
    }
  }

  // Which rules apply cannot be predicted, so only those that lead to another plane take a branch.
  KNASTER_HD uint32_t Carry(const Step& step, uint32_t bits) {
    const uint32_t word = word_;
    uint32_t killed = 0;
    uint32_t yielded = 0;
    const Segment rules = space_.arrays.RulesFor(step.function, word);
    for (uint64_t at = rules.begin; at < rules.end; ++at) {
      const uint32_t from = High(space_.arrays.rules[at]);
      const uint32_t to = Low(space_.arrays.rules[at]);
      const uint32_t holds = uint32_t{from / kWordBits == word} & bits >> from % kWordBits;
      const uint32_t kills = to == kNone;
      const uint32_t stays = to / kWordBits == word;
      killed |= (holds & kills) << from % kWordBits;
      yielded |= (holds & stays) << to % kWordBits;
      if (holds > (kills | stays)) Send(to / kWordBits, step.target, BitOf(to));
    }
    return (bits & ~killed) | yielded;
  }

  KNASTER_HD void Call(const Step& step, uint32_t bits) {
    const uint32_t number = step.target ^ Step::kCall;
    const CallSite& call = space_.arrays.calls[number];
    // Most procedures have so few words that the summaries of all entering facts can return together.
    uint32_t returning[kGatheredWords] = {};
    uint32_t returned = 0;
    const auto give_back = [&](uint32_t word, uint32_t summary) {
      if (summary == 0) return;
      space_.Return(call, word, summary, [&](uint32_t to_word, uint32_t to_bits) {
        if (to_word == word_) {
          returned |= to_bits;
        } else {
          Send(to_word, call.return_node, to_bits);
        }
      });
    };
    const auto enter = [&](uint64_t fact) {
      links_.Put({walk_.context, number, Low(fact), kNone});
      const uint32_t callee = space_.context_of[call.first_fact + fact];
      if (callee == kNone) return;
      const Plane* planes = space_.planes + space_.contexts[callee].first_plane;
      for (uint32_t word = 0; word < call.words; ++word) {
        const uint32_t summary = atomic::Load(planes[word].summary);
        if (word < kGatheredWords) {
          returning[word] |= summary;
        } else {
          give_back(word, summary);
        }
      }
    };
    ForEachBit(word_, space_.arrays.Apply(step.function, word_, bits, enter) & space_.arrays.Shared(word_), enter);
    for (uint32_t word = 0; word < Min(call.words, kGatheredWords); ++word) give_back(word, returning[word]);
    Arrive(call.return_node, returned);
  }

  // Nodes are visited in the order of the program's text, so that the facts of two branches go on from their join
  // together. Any order gives the same result.
  KNASTER_HD void Arrive(uint32_t node, uint32_t bits) {
    bits &= ~cells_[node];
    if (bits == 0) return;
    const uint32_t key = node ^ flip_;
    uint32_t at = size_;
    while (at > 0 && pending_[at - 1].key < key) --at;
    if (at > 0 && pending_[at - 1].key == key) {
      pending_[at - 1].bits |= bits;
    } else if (size_ == kDepth) {
      return Send(word_, node, bits);
    } else {
      Pending moved{key, bits};
      for (; at < size_; ++at) {
        const Pending displaced = pending_[at];
        pending_[at] = moved;
        moved = displaced;
      }
      pending_[size_++] = moved;
    }
    cells_[node] |= bits;
  }

  KNASTER_HD void Send(uint32_t word, uint32_t node, uint32_t bits) {
    deliveries_.Put({walk_.context, word, node, bits, kNone});
  }

  const Workspace& space_;
  Walk& walk_;
  Outbox<Delivery>& deliveries_;
  Outbox<Link>& links_;
  Plane& plane_;
  uint32_t* const cells_;
  const uint32_t word_;
  const uint32_t flip_;
  uint32_t exited_ = 0;
  uint32_t size_ = 0;
  // By descending key.
  Pending pending_[kDepth];
};

}  // namespace knaster::dataflow
