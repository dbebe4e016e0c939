// Reads a solution by node.
#include "base/status_macros.h"
#include "kernels/dataflow/check_problem.h"
#include "kernels/device/primitives.h"

namespace knaster::dataflow {
namespace {

struct Rows {
  KNASTER_HD uint32_t Node(uint64_t i) const { return nodes != nullptr ? nodes[i] : Low(i); }
  KNASTER_HD const Procedure& ProcedureOf(uint64_t i) const { return procedures[procedure_of[Node(i)]]; }

  // Calls `visit(word, bits)` for each word of row `i`.
  template <typename Visit>
  KNASTER_HD void ForEachWord(uint64_t i, Visit visit) const {
    const Procedure procedure = ProcedureOf(i);
    const uint32_t node = Node(i) - procedure.first_node;
    for (uint32_t word = 0; word < procedure.words(); ++word) {
      const uint64_t column = columns[procedure.first_word + word];
      visit(word, column == kNoCells ? 0 : cells[column + node] & (word == 0 ? first_word_mask : UINT32_MAX));
    }
  }

  KNASTER_HD uint64_t CountFacts(uint64_t i) const {
    uint64_t facts = 0;
    ForEachWord(i, [&](uint32_t, uint32_t bits) { facts += PopCount(bits); });
    return facts;
  }

  const Procedure* procedures;
  const uint32_t* procedure_of;
  const uint64_t* columns;
  const uint32_t* cells;
  const uint32_t* nodes;
  uint64_t count;
  uint32_t first_word_mask;
};

template <typename Device>
absl::StatusOr<Rows> RowsOf(Device& device, const Problem& problem, const Solution& solution,
                            const Selection& selection) {
  const Arrays& arrays = *problem.arrays;
  const Buffer<uint32_t>* nodes = selection.nodes;
  if (nodes != nullptr) KNASTER_RETURN_IF_ERROR(CheckListed(device, arrays, *nodes, 1, "nodes", {}));
  return Rows{arrays.procedures.data(),
              arrays.procedure_of.data(),
              solution.columns.data(),
              solution.cells.data(),
              nodes != nullptr ? nodes->data() : nullptr,
              nodes != nullptr ? nodes->size() : problem.node_count,
              selection.with_zero ? UINT32_MAX : ~BitOf(0)};
}

}  // namespace

template <typename Device>
absl::StatusOr<uint64_t> CountPairs(Device& device, const Problem& problem, const Solution& solution,
                                    const Selection& selection) {
  KNASTER_ASSIGN_OR_RETURN(const Rows rows, RowsOf(device, problem, solution, selection));
  const uint64_t count =
      Reduce<Sum>(device, rows.count, [=] KNASTER_KERNEL(uint64_t i, auto& sum) { sum.Put(rows.CountFacts(i)); });
  KNASTER_RETURN_IF_ERROR(device.status());
  return count;
}
KNASTER_INSTANTIATE(CountPairs);

template <typename Device>
absl::StatusOr<Pairs> ListPairs(Device& device, const Problem& problem, const Solution& solution,
                                const Selection& selection) {
  KNASTER_ASSIGN_OR_RETURN(const Rows rows, RowsOf(device, problem, solution, selection));
  const Buffer<uint64_t> offsets =
      Offsets(device, rows.count, [=] KNASTER_KERNEL(uint64_t i) { return rows.CountFacts(i); });
  const uint64_t total = TotalOf(device, offsets);
  Pairs pairs{device.template Allocate<uint32_t>(total), device.template Allocate<uint32_t>(total)};
  const uint64_t* first = offsets.data();
  uint32_t* nodes = pairs.nodes.data();
  uint32_t* facts = pairs.facts.data();
  device.ForEach(rows.count, [=] KNASTER_KERNEL(uint64_t i) {
    uint64_t at = first[i];
    rows.ForEachWord(i, [&](uint32_t word, uint32_t bits) {
      ForEachBit(word, bits, [&](uint64_t fact) {
        nodes[at] = rows.Node(i);
        facts[at++] = Low(fact);
      });
    });
  });
  KNASTER_RETURN_IF_ERROR(device.status());
  return pairs;
}
KNASTER_INSTANTIATE(ListPairs);

template <typename Device>
absl::StatusOr<Buffer<uint32_t>> ListRows(Device& device, const Problem& problem, const Solution& solution,
                                          const Selection& selection) {
  KNASTER_ASSIGN_OR_RETURN(const Rows rows, RowsOf(device, problem, solution, selection));
  const Buffer<uint64_t> offsets =
      Offsets(device, rows.count, [=] KNASTER_KERNEL(uint64_t i) { return uint64_t{rows.ProcedureOf(i).words()}; });
  Buffer<uint32_t> listed = device.template Allocate<uint32_t>(TotalOf(device, offsets));
  const uint64_t* first = offsets.data();
  uint32_t* words = listed.data();
  device.ForEach(rows.count, [=] KNASTER_KERNEL(uint64_t i) {
    rows.ForEachWord(i, [&](uint32_t word, uint32_t bits) { words[first[i] + word] = bits; });
  });
  KNASTER_RETURN_IF_ERROR(device.status());
  return listed;
}
KNASTER_INSTANTIATE(ListRows);

}  // namespace knaster::dataflow
