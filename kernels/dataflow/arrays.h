// A problem as the solver reads it: in the direction of travel, with each node's steps together.
#pragma once

#include "kernels/dataflow/ifds.h"
#include "kernels/device/bitset.h"
#include "kernels/device/launch.h"

namespace knaster::dataflow {

inline constexpr uint64_t kNoCells = UINT64_MAX;

// The widths of the tuples in ProblemColumns.
inline constexpr uint32_t kEdgeWidth = 3;
inline constexpr uint32_t kCallWidth = 5;
inline constexpr uint32_t kFlowWidth = 3;
inline constexpr uint32_t kPairWidth = 2;

struct Procedure {
  KNASTER_HD uint32_t words() const { return (fact_count + kWordBits - 1) / kWordBits; }

  uint32_t first_node;
  uint32_t node_count;
  // Of all procedures' facts and words of facts, one after the other.
  uint32_t first_fact;
  uint32_t fact_count;
  uint32_t first_word;
};

// A range of `rules`. A fact that has a rule has bit `fact % 32` of `touched`.
struct Function {
  uint32_t begin;
  uint32_t end;
  uint32_t touched;
};

// What facts at a node may do next. Nodes are counted from their procedure's first, here and in a CallSite.
struct Step {
  static constexpr uint32_t kCall = uint32_t{1} << 31;
  static constexpr uint32_t kExit = UINT32_MAX;

  // A node, or kCall plus the number of a call, or kExit.
  uint32_t target;
  Function function;
};

struct CallSite {
  uint32_t caller;
  uint32_t callee;
  // The callee's.
  uint32_t first_fact;
  uint32_t words;
  uint32_t return_node;
  Function out;
};

// Items by the number of their owner.
template <typename T>
struct Lists {
  uint64_t allocated_bytes() const { return offsets.allocated_bytes() + items.allocated_bytes(); }

  Buffer<uint32_t> offsets;
  Buffer<T> items;
};

template <typename T>
struct ListsView {
  KNASTER_HD const T* begin(uint32_t owner) const { return items + offsets[owner]; }
  KNASTER_HD const T* end(uint32_t owner) const { return items + offsets[owner + 1]; }

  const uint32_t* offsets;
  const T* items;
};

struct ArraysView {
  // Of the facts in `word`, those that pass into a callee and out of it by themselves.
  KNASTER_HD uint32_t Shared(uint32_t word) const {
    return word * kWordBits > global_count ? 0 : BitsInRange(word, global_count + 1);
  }

  // Rules that include all those for the facts of `word`.
  KNASTER_HD Segment RulesFor(const Function& function, uint32_t word) const {
    constexpr uint32_t kLongestScan = 8;
    const uint32_t size = function.end - function.begin;
    if (size <= kLongestScan) return {function.begin, function.end};
    return {function.begin + LowerBound(rules + function.begin, size, Pack(word * kWordBits, 0)),
            function.begin + LowerBound(rules + function.begin, size, Pack((word + 1) * kWordBits, 0))};
  }

  // Calls `yield(fact)` for each pair that one of `bits`, which are of `word`, begins. Returns those not killed.
  template <typename Yield>
  KNASTER_HD uint32_t Apply(const Function& function, uint32_t word, uint32_t bits, Yield yield) const {
    if (!(bits & function.touched)) return bits;
    uint32_t kept = bits;
    const Segment range = RulesFor(function, word);
    for (uint64_t at = range.begin; at < range.end; ++at) {
      const uint32_t from = High(rules[at]);
      if (from / kWordBits != word || !(bits & BitOf(from))) continue;
      if (Low(rules[at]) != kNone) {
        yield(Low(rules[at]));
      } else {
        kept &= ~BitOf(from);
      }
    }
    return kept;
  }

  uint32_t global_count;
  const Procedure* procedures;
  const uint32_t* procedure_of;
  const uint64_t* rules;
  const CallSite* calls;
  ListsView<Step> steps;
  ListsView<uint32_t> entries;
  ListsView<uint32_t> callers;
};

struct Arrays {
  ArraysView View() const {
    const auto view = []<typename T>(const Lists<T>& lists) {
      return ListsView<T>{lists.offsets.data(), lists.items.data()};
    };
    return {global_count, procedures.data(), procedure_of.data(), rules.data(),
            calls.data(), view(steps),       view(entries),       view(callers)};
  }

  uint64_t allocated_bytes() const {
    return procedures.allocated_bytes() + procedure_of.allocated_bytes() + rules.allocated_bytes() +
           calls.allocated_bytes() + steps.allocated_bytes() + entries.allocated_bytes() + callers.allocated_bytes();
  }

  uint32_t global_count = 0;
  uint64_t fact_count = 0;
  uint64_t word_count = 0;
  Buffer<Procedure> procedures;
  // By node.
  Buffer<uint32_t> procedure_of;
  // Pack(from fact, to fact), with kNone for a kill, by function and then by from fact.
  Buffer<uint64_t> rules;
  Buffer<CallSite> calls;
  // By node.
  Lists<Step> steps;
  // By procedure: the nodes where facts enter it, and the calls of it.
  Lists<uint32_t> entries;
  Lists<uint32_t> callers;
};

// Finds a flow function by the number that the problem gives it. Only while the arrays are built.
struct FunctionIndex {
  // What is known of a function, at the place of its first rule.
  struct Head {
    uint32_t end;
    uint32_t touched;
    uint32_t largest_source;
    uint32_t largest_target;
  };

  KNASTER_HD uint32_t Begin(uint32_t number) const {
    const uint64_t at = LowerBound(keys, size, Pack(number, 0));
    return at < size && High(keys[at]) == number ? at : kNone;
  }

  KNASTER_HD Head HeadOf(uint32_t number) const {
    const uint32_t begin = Begin(number);
    return begin == kNone ? Head{} : heads[begin];
  }

  KNASTER_HD Function Find(uint32_t number) const {
    const uint32_t begin = Begin(number);
    return begin == kNone ? Function{} : Function{begin, heads[begin].end, heads[begin].touched};
  }

  // The number of each rule's function, in the high half.
  const uint64_t* keys;
  const Head* heads;
  uint64_t size;
};

}  // namespace knaster::dataflow
