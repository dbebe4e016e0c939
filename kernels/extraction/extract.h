// The cheapest terms of an e-graph's classes, as docs/semantics.md defines them. Reach it with On(device, ...).
// It only reads the e-graph, which need not be congruent. The rows of functions are never chosen.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernels/egraph/egraph.h"

namespace knaster::extraction {

struct Request {
  egraph::ClassList roots;
  // By op. NaN, or an op past the end, leaves a row its own cost, which is 1 in an image without costs. A literal
  // costs 1. An infinite cost makes an op unextractable.
  std::vector<double> op_costs;
  // Counts each chosen class once.
  bool dag = false;
  // Without, `nodes` and `terms` stay empty.
  bool with_terms = true;
  // If not zero, each root gets this many terms at most, cheapest first: one for each of its rows, over the best
  // children. Not with `dag`.
  uint64_t variants = 0;
  // Optional: what a message says after a row's number.
  std::function<std::string(egraph::RowIndex)> describe_row;
  // With this, and if no cost has a fraction, tree costs are compared exactly for as long as they are below 2^64 - 1.
  // By op: the integer that `op_costs` has rounded, or 0 for none.
  std::optional<std::vector<uint64_t>> exact_op_costs;
  // Optional: is asked between steps, beside the device's own check. Its error ends the work, and fails the device.
  StopCheck stop;
};

// A DAG in which children come before their parents. Every column but `children` has one entry a node.
struct Terms {
  Buffer<egraph::ClassId> eclass;
  // The row's place in the array, as in egraph::ExportedRows.
  Buffer<egraph::RowIndex> row;
  Buffer<uint32_t> op;
  // The egraph::Type of a literal, and 0 for any other node.
  Buffer<uint8_t> literal_type;
  Buffer<uint64_t> literal_bits;
  Buffer<uint32_t> children_len;
  // Nodes, back to back.
  Buffer<uint32_t> children;
};

struct Extracted {
  // One for each root, or with `variants` one for each term. A root without a finite term has an infinite cost and the
  // node kNone, or no variants.
  Buffer<double> costs;
  Buffer<uint32_t> nodes;
  // With `variants`, how many each root has.
  Buffer<uint32_t> variant_counts;
  // Of all roots that have a term: the sum of their tree costs, or the cost of the whole DAG.
  double total_cost = 0;
  Terms terms;
};

// INVALID_ARGUMENT names the first row or op with a negative cost.
template <typename Device>
absl::StatusOr<Extracted> Extract(Device& device, const egraph::EGraph& egraph, Request request);

}  // namespace knaster::extraction
