// Turns a problem's columns into its arrays. A backward problem is turned round here, so the solver knows one
// direction.
#include "base/status_macros.h"
#include "kernels/dataflow/check_problem.h"
#include "kernels/dataflow/faults.h"
#include "kernels/device/primitives.h"

namespace knaster::dataflow {
namespace {

template <typename Device>
absl::Status PlaceProcedures(Device& device, const ProblemColumns& columns, Arrays& arrays) {
  const uint64_t count = columns.node_counts.size();
  const uint32_t* node_counts = columns.node_counts.data();
  const uint32_t* local_facts = columns.local_fact_counts.data();
  const uint64_t shared = uint64_t{columns.global_count} + 1;
  const Buffer<uint64_t> node_offsets =
      Offsets(device, count, [=] KNASTER_KERNEL(uint64_t i) { return uint64_t{node_counts[i]}; });
  const Buffer<uint64_t> fact_offsets =
      Offsets(device, count, [=] KNASTER_KERNEL(uint64_t i) { return shared + local_facts[i]; });
  const Buffer<uint64_t> word_offsets =
      Offsets(device, count, [=] KNASTER_KERNEL(uint64_t i) { return WordsFor(shared + local_facts[i]); });
  const uint64_t node_count = TotalOf(device, node_offsets);
  arrays.global_count = columns.global_count;
  arrays.fact_count = TotalOf(device, fact_offsets);
  arrays.word_count = TotalOf(device, word_offsets);
  KNASTER_RETURN_IF_ERROR(CheckCount(node_count, "nodes"));
  KNASTER_RETURN_IF_ERROR(CheckCount(arrays.fact_count, "facts, with the globals counted in each procedure"));

  const uint64_t* nodes = node_offsets.data();
  const uint64_t* facts = fact_offsets.data();
  const uint64_t* words = word_offsets.data();
  arrays.procedures = Tabulate<Procedure>(device, count, [=] KNASTER_KERNEL(uint64_t i) {
    return Procedure{Low(nodes[i]), node_counts[i], Low(facts[i]), Low(shared + local_facts[i]), Low(words[i])};
  });
  arrays.procedure_of = Tabulate<uint32_t>(
      device, node_count, [=] KNASTER_KERNEL(uint64_t node) { return Low(LowerBound(nodes, count, node + 1) - 1); });
  return device.status();
}

// The flows and then the kills, as one list.
struct RuleColumns {
  KNASTER_HD const uint32_t* Tuple(uint64_t i) const {
    return i < flow_count ? flows + i * kFlowWidth : kills + (i - flow_count) * kPairWidth;
  }

  // A kill of the zero fact becomes a pair that keeps it.
  KNASTER_HD uint64_t Rule(uint64_t i) const {
    const uint32_t from = Tuple(i)[1];
    return Pack(from, i < flow_count ? Tuple(i)[2] : from == 0 ? 0 : kNone);
  }

  const uint32_t* flows;
  const uint32_t* kills;
  uint64_t flow_count;
};

struct Functions {
  FunctionIndex Index() const { return {keys.data(), heads.data(), keys.size()}; }

  Buffer<uint64_t> keys;
  Buffer<FunctionIndex::Head> heads;
};

template <typename Device>
Functions SortRules(Device& device, const ProblemColumns& columns, Arrays& arrays) {
  const RuleColumns sent{columns.flows.data(), columns.kills.data(), columns.flows.size() / kFlowWidth};
  const uint64_t count = sent.flow_count + columns.kills.size() / kPairWidth;
  Buffer<uint64_t> by_fact =
      Tabulate<uint64_t>(device, count, [=] KNASTER_KERNEL(uint64_t i) { return Pack(sent.Tuple(i)[1], i); });
  device.Sort(by_fact);
  const uint64_t* order = by_fact.data();
  Functions functions;
  functions.keys = Tabulate<uint64_t>(device, count,
                                      [=] KNASTER_KERNEL(uint64_t i) { return Pack(sent.Tuple(Low(order[i]))[0], i); });
  device.Sort(functions.keys);
  const uint64_t* keys = functions.keys.data();
  arrays.rules =
      Tabulate<uint64_t>(device, count, [=] KNASTER_KERNEL(uint64_t i) { return sent.Rule(Low(order[Low(keys[i])])); });

  functions.heads = device.template Zeros<FunctionIndex::Head>(count);
  FunctionIndex::Head* heads = functions.heads.data();
  const uint64_t* rules = arrays.rules.data();
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    FunctionIndex::Head& head = heads[LowerBound(keys, i, Pack(High(keys[i]), 0))];
    atomic::Max(head.end, i + 1);
    atomic::Or(head.touched, BitOf(High(rules[i])));
    atomic::Max(head.largest_source, High(rules[i]));
    if (Low(rules[i]) != kNone) atomic::Max(head.largest_target, Low(rules[i]));
  });
  return functions;
}

// `items.Owner(i)` owns `items.Item(i)`.
template <typename T, typename Device, typename Items>
Lists<T> Group(Device& device, uint64_t owners, uint64_t count, Items items) {
  Buffer<uint64_t> sorted =
      Tabulate<uint64_t>(device, count, [=] KNASTER_KERNEL(uint64_t i) { return Pack(items.Owner(i), i); });
  device.Sort(sorted);
  const uint64_t* keys = sorted.data();
  return {Tabulate<uint32_t>(device, owners + 1,
                             [=] KNASTER_KERNEL(uint64_t i) { return Low(LowerBound(keys, count, Pack(i, 0))); }),
          Tabulate<T>(device, count, [=] KNASTER_KERNEL(uint64_t i) { return items.Item(Low(keys[i])); })};
}

struct NodePlaces {
  KNASTER_HD uint32_t Local(uint32_t node) const { return node - procedures[procedure_of[node]].first_node; }

  const Procedure* procedures;
  const uint32_t* procedure_of;
};

// The edges, then the calls, and then the exits.
struct StepItems {
  KNASTER_HD uint32_t Owner(uint64_t i) const {
    if (i < edge_count) return edges[i * kEdgeWidth + (backward ? 1 : 0)];
    i -= edge_count;
    return i < call_count ? calls[i * kCallWidth + (backward ? 2 : 0)] : exits[i - call_count];
  }

  KNASTER_HD Step Item(uint64_t i) const {
    if (i < edge_count) {
      const uint32_t* edge = edges + i * kEdgeWidth;
      return {places.Local(edge[backward ? 0 : 1]), functions.Find(edge[2])};
    }
    i -= edge_count;
    return i < call_count ? Step{Step::kCall | Low(i), functions.Find(calls[i * kCallWidth + 3])}
                          : Step{Step::kExit, {}};
  }

  NodePlaces places;
  FunctionIndex functions;
  bool backward;
  const uint32_t* edges;
  uint64_t edge_count;
  const uint32_t* calls;
  uint64_t call_count;
  const uint32_t* exits;
};

struct EntryItems {
  KNASTER_HD uint32_t Owner(uint64_t i) const { return places.procedure_of[entries[i]]; }
  KNASTER_HD uint32_t Item(uint64_t i) const { return places.Local(entries[i]); }

  NodePlaces places;
  const uint32_t* entries;
};

struct CallerItems {
  KNASTER_HD uint32_t Owner(uint64_t i) const { return calls[i * kCallWidth + 1]; }
  KNASTER_HD uint32_t Item(uint64_t i) const { return Low(i); }

  const uint32_t* calls;
};

template <typename Device>
void Connect(Device& device, const ProblemColumns& columns, FunctionIndex functions, Arrays& arrays) {
  const bool backward = columns.backward;
  const Buffer<uint32_t>& entries = backward ? columns.exits : columns.entries;
  const Buffer<uint32_t>& exits = backward ? columns.entries : columns.exits;
  const NodePlaces places{arrays.procedures.data(), arrays.procedure_of.data()};
  const uint32_t* calls = columns.calls.data();
  const uint64_t call_count = columns.calls.size() / kCallWidth;
  const uint64_t edge_count = columns.edges.size() / kEdgeWidth;
  arrays.steps = Group<Step>(
      device, arrays.procedure_of.size(), edge_count + call_count + exits.size(),
      StepItems{places, functions, backward, columns.edges.data(), edge_count, calls, call_count, exits.data()});
  arrays.entries =
      Group<uint32_t>(device, arrays.procedures.size(), entries.size(), EntryItems{places, entries.data()});
  arrays.callers = Group<uint32_t>(device, arrays.procedures.size(), call_count, CallerItems{calls});
  arrays.calls = Tabulate<CallSite>(device, call_count, [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t* call = calls + i * kCallWidth;
    const Procedure& callee = places.procedures[call[1]];
    return CallSite{
        places.procedure_of[call[0]], call[1], callee.first_fact, callee.words(), places.Local(call[backward ? 0 : 2]),
        functions.Find(call[4])};
  });
}

}  // namespace

template <typename Device>
absl::StatusOr<std::shared_ptr<const Problem>> Create(Device& device, ProblemColumns columns,
                                                      const Spellings& spellings) {
  KNASTER_RETURN_IF_ERROR(CheckShape(columns));
  auto arrays = std::make_shared<Arrays>();
  KNASTER_RETURN_IF_ERROR(PlaceProcedures(device, columns, *arrays));
  const Functions functions = SortRules(device, columns, *arrays);
  KNASTER_RETURN_IF_ERROR(CheckProblem(device, columns, *arrays, functions.Index(), spellings));
  Connect(device, columns, functions.Index(), *arrays);
  KNASTER_RETURN_IF_ERROR(device.Wait());

  auto problem = std::make_shared<Problem>();
  problem->node_count = arrays->procedure_of.size();
  problem->local_fact_count = arrays->fact_count - arrays->procedures.size() * (uint64_t{columns.global_count} + 1);
  problem->array_bytes = arrays->allocated_bytes();
  problem->columns = std::move(columns);
  problem->arrays = std::move(arrays);
  return problem;
}
KNASTER_INSTANTIATE(Create);

}  // namespace knaster::dataflow
