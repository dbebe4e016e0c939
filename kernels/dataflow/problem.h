// The resident form of an IFDS problem, which never changes. Any number of threads may read one.
//
// Nodes are numbered through all procedures in turn. Facts are numbered within a procedure: 0 is the zero fact, 1 to
// `global_count` are the globals, and the procedure's own follow.
#pragma once

#include "kernels/device/device.h"
#include "kernels/device/portable.h"

namespace knaster::dataflow {

// Of procedures, of nodes, of facts over all procedures, of tuples in any one column, and of the records that the
// search for one witness keeps.
inline constexpr uint64_t kMostItems = uint64_t{1} << 30;

// A problem as it is sent. A column of tuples holds them back to back.
struct ProblemColumns {
  uint64_t allocated_bytes() const;

  uint32_t global_count = 0;
  // Facts travel against the edges, enter a callee at its exits, and leave it at its entry. Pairs are still read from
  // left to right.
  bool backward = false;
  // One for each procedure.
  Buffer<uint32_t> node_counts;
  Buffer<uint32_t> local_fact_counts;
  Buffer<uint32_t> entries;
  // Nodes.
  Buffer<uint32_t> exits;
  // (from, to, function): passes each fact that the function does not kill, and what its pairs yield.
  Buffer<uint32_t> edges;
  // (site, callee, return node, function in, function out): the same, but of the facts only zero and the globals pass.
  Buffer<uint32_t> calls;
  // (function, from fact, to fact). Functions are shared freely, and one that is listed nowhere changes nothing.
  Buffer<uint32_t> flows;
  // (function, fact). A kill of the zero fact is ignored.
  Buffer<uint32_t> kills;
  // (node, fact): for a solve that brings none.
  Buffer<uint32_t> seeds;
};

// What the solver reads, in the direction of travel.
struct Arrays;

struct Problem {
  uint64_t procedure_count() const { return columns.node_counts.size(); }
  uint64_t allocated_bytes() const { return columns.allocated_bytes() + array_bytes; }

  ProblemColumns columns;
  uint64_t node_count = 0;
  // Over all procedures.
  uint64_t local_fact_count = 0;
  std::shared_ptr<const Arrays> arrays;
  uint64_t array_bytes = 0;
};

}  // namespace knaster::dataflow
