// The bulk data that calls send and receive. proto/knaster/v1 says what each column means.
//
// Each type comes in two forms: `Graph` owns vectors, and `GraphView` has the same fields as spans. Calls take views,
// and an owner converts to its view. Columns are sent from where they lie, so the memory must stay unchanged during the
// call.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"

namespace knaster::client {

template <typename T>
using Owned = std::vector<T>;
template <typename T>
using Borrowed = absl::Span<const T>;

// Classes, nodes or ops, by id or by name. At most one field is filled.
template <template <typename> class Column>
struct BasicIds {
  Column<uint32_t> ids;
  Column<std::string> names;

  size_t size() const { return ids.size() + names.size(); }
  operator BasicIds<Borrowed>() const { return {ids, names}; }
  bool operator==(const BasicIds&) const = default;
};
using Ids = BasicIds<Owned>;
using IdsView = BasicIds<Borrowed>;

template <template <typename> class Column>
struct BasicClassPairs {
  BasicIds<Column> left;
  BasicIds<Column> right;

  operator BasicClassPairs<Borrowed>() const { return {left, right}; }
  bool operator==(const BasicClassPairs&) const = default;
};
using ClassPairs = BasicClassPairs<Owned>;
using ClassPairsView = BasicClassPairs<Borrowed>;

template <template <typename> class Column>
struct BasicRewrites {
  BasicIds<Column> eclass;
  BasicIds<Column> representative;

  operator BasicRewrites<Borrowed>() const { return {eclass, representative}; }
  bool operator==(const BasicRewrites&) const = default;
};
using Rewrites = BasicRewrites<Owned>;
using RewritesView = BasicRewrites<Borrowed>;

template <template <typename> class Column>
struct BasicRows {
  Column<uint32_t> eclass;
  Column<uint32_t> op;
  // Empty when the children lie back to back in row order.
  Column<uint64_t> children_offset;
  Column<uint32_t> children_len;
  Column<uint32_t> children;
  // The rest are optional.
  Column<double> cost;
  Column<uint8_t> subsumed;
  Column<uint32_t> signature;
  Column<std::string> names;

  operator BasicRows<Borrowed>() const {
    return {eclass, op, children_offset, children_len, children, cost, subsumed, signature, names};
  }
  bool operator==(const BasicRows&) const = default;
};
using Rows = BasicRows<Owned>;
using RowsView = BasicRows<Borrowed>;

template <template <typename> class Column>
struct BasicClasses {
  // Empty for 0, 1, 2 and so on.
  Column<uint32_t> ids;
  Column<std::string> names;
  Column<std::string> data;

  operator BasicClasses<Borrowed>() const { return {ids, names, data}; }
  bool operator==(const BasicClasses&) const = default;
};
using Classes = BasicClasses<Owned>;
using ClassesView = BasicClasses<Borrowed>;

template <template <typename> class Column>
struct BasicEGraph {
  BasicRows<Column> rows;
  Column<uint32_t> roots;
  Column<std::string> op_names;
  BasicClasses<Column> classes;

  operator BasicEGraph<Borrowed>() const { return {rows, roots, op_names, classes}; }
  bool operator==(const BasicEGraph&) const = default;
};
using EGraph = BasicEGraph<Owned>;
using EGraphView = BasicEGraph<Borrowed>;

// Terms that share their subterms. Nodes are numbered from 0, and children come before their parents.
struct TermDag {
  // These three have one entry a node.
  Ids eclass;
  Ids op;
  std::vector<uint32_t> children_len;
  // Nodes, back to back.
  std::vector<uint32_t> children;
  // The chosen rows, if names were asked for and the rows have any.
  std::vector<std::string> row_names;
  // The nodes that are literals, and the text of each.
  std::vector<uint32_t> literal_nodes;
  std::vector<std::string> literals;
};

// Stands for the node of a root that has no term.
inline constexpr uint32_t kNoTerm = UINT32_MAX;

struct Extraction {
  Ids roots;
  // One of each for every root, or with variants for every term. A root without a term costs infinity.
  std::vector<double> costs;
  std::vector<uint32_t> nodes;
  // With variants, how many each root has.
  std::vector<uint32_t> variant_counts;
  double total_cost = 0;
  TermDag terms;
};

// Either CSR (`offsets` and `targets`) or an edge list (`sources` and `targets`). The rest is optional.
template <template <typename> class Column>
struct BasicGraph {
  std::optional<uint64_t> node_count;
  Column<uint64_t> offsets;
  Column<uint32_t> sources;
  Column<uint32_t> targets;
  Column<uint32_t> kinds;
  Column<int32_t> sites;
  Column<std::string> node_names;
  Column<std::string> kind_names;
  Column<std::string> site_names;
  uint32_t first_node_number = 0;

  operator BasicGraph<Borrowed>() const {
    return {node_count, offsets, sources, targets, kinds, sites, node_names, kind_names, site_names, first_node_number};
  }
  bool operator==(const BasicGraph&) const = default;
};
using Graph = BasicGraph<Owned>;
using GraphView = BasicGraph<Borrowed>;

// At most one field is filled.
template <template <typename> class Column>
struct BasicNodeSet {
  Column<uint32_t> ids;
  Column<std::string> names;
  Column<uint32_t> bitset;
  // In a request: the name of a resident buffer that holds a bitset.
  std::string buffer;

  operator BasicNodeSet<Borrowed>() const { return {ids, names, bitset, buffer}; }
  bool operator==(const BasicNodeSet&) const = default;
};
using NodeSet = BasicNodeSet<Owned>;
using NodeSetView = BasicNodeSet<Borrowed>;

// Each column holds its tuples back to back.
template <template <typename> class Column>
struct BasicExplodeRules {
  uint32_t num_procs = 0;
  uint32_t blocks_per_proc = 0;
  uint32_t facts_per_proc = 0;
  Column<uint32_t> intra_edges;  // (p, src, dst)
  Column<uint32_t> inter_edges;  // (src_p, src_b, dst_p, dst_b)
  Column<uint32_t> flow_gen;     // (p, b, f)
  Column<uint32_t> flow_kill;    // (p, b, f)

  operator BasicExplodeRules<Borrowed>() const {
    return {num_procs, blocks_per_proc, facts_per_proc, intra_edges, inter_edges, flow_gen, flow_kill};
  }
  bool operator==(const BasicExplodeRules&) const = default;
};
using ExplodeRules = BasicExplodeRules<Owned>;
using ExplodeRulesView = BasicExplodeRules<Borrowed>;

template <template <typename> class Column>
struct BasicRegions {
  Column<uint32_t> pattern;
  Column<uint32_t> start;
  Column<uint32_t> end;
  // Optional.
  Column<std::string> pattern_names;

  operator BasicRegions<Borrowed>() const { return {pattern, start, end, pattern_names}; }
  bool operator==(const BasicRegions&) const = default;
};
using Regions = BasicRegions<Owned>;
using RegionsView = BasicRegions<Borrowed>;

}  // namespace knaster::client
