#include "kernels/dataflow/predecessors.h"

#include <numeric>

namespace knaster::dataflow {
namespace {

template <typename Tuple>
std::vector<Tuple> DownloadTuples(AnyDevice& device, const Buffer<uint32_t>& column) {
  std::vector<Tuple> tuples(column.size() * sizeof(uint32_t) / sizeof(Tuple));
  device.Read(reinterpret_cast<const Tuple*>(column.data()), std::span(tuples));
  return tuples;
}

using Pair = std::array<uint32_t, kPairWidth>;

}  // namespace

template <typename T>
template <typename OwnerOf>
Predecessors::Grouped<T>::Grouped(uint64_t owners, const std::vector<T>& all, OwnerOf owner_of)
    : offsets(owners + 2), items(all.size()) {
  for (const T& item : all) ++offsets[owner_of(item) + 2];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (const T& item : all) items[offsets[owner_of(item) + 1]++] = item;
}

uint64_t Predecessors::Bytes(const Problem& problem, const Solution& solution) {
  return 4 * problem.columns.allocated_bytes() + 13 * problem.node_count + 8 * solution.seeds.allocated_bytes() +
         solution.columns.allocated_bytes() + solution.cells.size() * sizeof(uint32_t);
}

Predecessors::Predecessors(AnyDevice& device, const Problem& problem, const Solution& solution)
    : global_count_(problem.columns.global_count),
      procedures_(device.Download(problem.arrays->procedures)),
      procedure_of_(device.Download(problem.arrays->procedure_of)),
      columns_(device.Download(solution.columns)),
      cells_(device.Download(solution.cells)),
      flows_(DownloadTuples<Flow>(device, problem.columns.flows)),
      is_entry_(problem.node_count) {
  const ProblemColumns& sent = problem.columns;
  for (Flow& flow : flows_) std::swap(flow[1], flow[2]);
  std::ranges::sort(flows_);
  for (const auto [function, fact] : DownloadTuples<Pair>(device, sent.kills)) kills_.insert(Pack(function, fact));
  for (const auto [node, fact] : DownloadTuples<Pair>(device, solution.seeds)) {
    seeds_.insert({Pack(node, 0), Pack(node, fact)});
  }
  for (const uint32_t node : device.Download(sent.backward ? sent.exits : sent.entries)) is_entry_[node] = true;

  std::vector<Edge> edges = DownloadTuples<Edge>(device, sent.edges);
  std::vector<Call> calls = DownloadTuples<Call>(device, sent.calls);
  if (sent.backward) {
    for (Edge& edge : edges) std::swap(edge.from, edge.to);
    for (Call& call : calls) std::swap(call.call_node, call.return_node);
  }
  edges_ = {problem.node_count, edges, [](const Edge& edge) { return edge.to; }};
  returning_ = {problem.node_count, calls, [](const Call& call) { return call.return_node; }};
  callers_ = {procedures_.size(), calls, [](const Call& call) { return call.callee; }};
  exits_ = {procedures_.size(), device.Download(sent.backward ? sent.entries : sent.exits),
            [&](uint32_t node) { return procedure_of_[node]; }};
}

bool Predecessors::Holds(uint32_t node, uint32_t fact) const {
  const Procedure& procedure = procedures_[procedure_of_[node]];
  const uint64_t column = columns_[procedure.first_word + fact / kWordBits];
  return column != kNoCells && (cells_[column + node - procedure.first_node] & BitOf(fact)) != 0;
}

}  // namespace knaster::dataflow
