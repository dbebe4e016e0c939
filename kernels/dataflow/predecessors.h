// A problem and its solution on the host, indexed for going back from a pair to the pairs that it can come from.
// Every list keeps the order in which the problem was sent.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "kernels/dataflow/arrays.h"

namespace knaster::dataflow {

class Predecessors {
 public:
  // In the direction of travel.
  struct Edge {
    uint32_t from;
    uint32_t to;
    uint32_t function;
  };

  struct Call {
    uint32_t call_node;
    uint32_t callee;
    uint32_t return_node;
    uint32_t in;
    uint32_t out;
  };

  // An upper bound on the memory that one takes.
  static uint64_t Bytes(const Problem& problem, const Solution& solution);

  // It is of no use if the device fails.
  Predecessors(AnyDevice& device, const Problem& problem, const Solution& solution);

  bool Holds(uint32_t node, uint32_t fact) const;
  bool IsSeed(uint32_t node, uint32_t fact) const { return seeds_.contains(Pack(node, fact)); }
  bool IsEntry(uint32_t node) const { return is_entry_[node]; }
  uint32_t ProcedureOf(uint32_t node) const { return procedure_of_[node]; }

  std::span<const Edge> EdgesInto(uint32_t node) const { return edges_.Of(node); }
  std::span<const Call> CallsReturningTo(uint32_t node) const { return returning_.Of(node); }
  std::span<const Call> CallsOf(uint32_t procedure) const { return callers_.Of(procedure); }
  std::span<const uint32_t> ExitsOf(uint32_t procedure) const { return exits_.Of(procedure); }

  enum class Crossing : uint8_t { kEdge, kCallOrReturn };

  // Calls `visit(source)` for each fact from which `function` makes `fact`.
  template <typename Visit>
  void ForEachSource(uint32_t function, Crossing crossing, uint32_t fact, Visit visit) const {
    if ((crossing == Crossing::kEdge || fact <= global_count_) &&
        (fact == 0 || !kills_.contains(Pack(function, fact)))) {
      visit(fact);
    }
    for (auto at = std::ranges::lower_bound(flows_, Flow{function, fact, 0});
         at != flows_.end() && (*at)[0] == function && (*at)[1] == fact; ++at) {
      visit((*at)[2]);
    }
  }

 private:
  // Function, to fact, from fact.
  using Flow = std::array<uint32_t, kFlowWidth>;

  template <typename T>
  struct Grouped {
    Grouped() = default;
    template <typename OwnerOf>
    Grouped(uint64_t owners, const std::vector<T>& all, OwnerOf owner_of);

    std::span<const T> Of(uint32_t owner) const {
      return std::span(items).subspan(offsets[owner], offsets[owner + 1] - offsets[owner]);
    }

    std::vector<uint32_t> offsets;
    std::vector<T> items;
  };

  uint32_t global_count_;
  std::vector<Procedure> procedures_;
  std::vector<uint32_t> procedure_of_;
  std::vector<uint64_t> columns_;
  std::vector<uint32_t> cells_;
  std::vector<Flow> flows_;
  absl::flat_hash_set<uint64_t> kills_;
  absl::flat_hash_set<uint64_t> seeds_;
  std::vector<bool> is_entry_;
  Grouped<Edge> edges_;
  Grouped<Call> returning_;
  Grouped<Call> callers_;
  Grouped<uint32_t> exits_;
};

}  // namespace knaster::dataflow
