// The columns of IFDS problems and their solutions. dataflow.proto says what each means, and columns.h how owners and
// views go together.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/cpp/columns.h"

namespace knaster::client {

// Nodes are numbered through all procedures in turn. Facts are numbered within a procedure: 0 is the zero fact, 1 to
// `global_count` are the globals, and the procedure's own follow. A column of tuples holds them back to back.
template <template <typename> class Column>
struct BasicDataflowProblem {
  uint32_t global_count = 0;
  bool backward = false;
  bool unbalanced_returns = false;
  // These three have one entry for each procedure.
  Column<uint32_t> node_counts;
  Column<uint32_t> local_fact_counts;
  Column<uint32_t> entries;
  Column<uint32_t> exits;
  Column<uint32_t> edges;  // (from, to, function)
  Column<uint32_t> calls;  // (site, callee, return node, function in, function out)
  Column<uint32_t> flows;  // (function, from fact, to fact)
  Column<uint32_t> kills;  // (function, fact)
  Column<uint32_t> seeds;  // (node, fact)
  // The rest are optional, the last two only together.
  Column<std::string> procedure_names;
  Column<std::string> node_names;
  Column<std::string> global_names;
  Column<std::string> local_fact_names;

  operator BasicDataflowProblem<Borrowed>() const {
    return {global_count,
            backward,
            unbalanced_returns,
            node_counts,
            local_fact_counts,
            entries,
            exits,
            edges,
            calls,
            flows,
            kills,
            seeds,
            procedure_names,
            node_names,
            global_names,
            local_fact_names};
  }
  bool operator==(const BasicDataflowProblem&) const = default;
};
using DataflowProblem = BasicDataflowProblem<Owned>;
using DataflowProblemView = BasicDataflowProblem<Borrowed>;

// A list of pairs, as two lists of one length. Each fact is numbered or named within the procedure of its node.
template <template <typename> class Column>
struct BasicNodeFacts {
  BasicIds<Column> nodes;
  BasicIds<Column> facts;

  size_t size() const { return nodes.size(); }
  operator BasicNodeFacts<Borrowed>() const { return {nodes, facts}; }
  bool operator==(const BasicNodeFacts&) const = default;
};
using NodeFacts = BasicNodeFacts<Owned>;
using NodeFactsView = BasicNodeFacts<Borrowed>;

// How a step of a witness came from the one before it. In the order of v1::WitnessMove.
enum class WitnessMove : uint8_t { kUnknown, kSeed, kEdge, kCall, kReturn, kFoldedCall };

// A valid path from a seed to a pair. It has no steps when the pair does not hold.
struct Witness {
  NodeFacts steps;
  std::vector<WitnessMove> moves;

  bool operator==(const Witness&) const = default;
};

}  // namespace knaster::client
