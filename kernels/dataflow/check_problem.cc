#include "kernels/dataflow/check_problem.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/dataflow/faults.h"
#include "kernels/device/primitives.h"

namespace knaster::dataflow {
namespace {

// One functor for all columns, so that they share their kernels.
struct Inspector {
  enum Column : uint8_t { kEntries, kNodes, kPairs, kEdges, kCalls, kFlows };

  KNASTER_HD Fault operator()(uint64_t i) const {
    const uint32_t* tuple = tuples + i * width;
    // A flow is checked where its function is used. Only a target that would read as a kill is caught here.
    if (column == kFlows) return tuple[2] == kNone ? Fault{Fault::kFactOutOfRange, {kNone}} : Fault{};
    if (tuple[0] >= node_count) return {Fault::kNoSuchNode, {tuple[0]}};
    const uint32_t owner = arrays.procedure_of[tuple[0]];
    if (column == kEntries && owner != i) return {Fault::kForeignEntry, {tuple[0], Low(i)}};
    if (column == kPairs && tuple[1] >= TraitsOf(owner)) return {Fault::kNoSuchListedFact, {tuple[1], owner}};
    if (column != kEdges && column != kCalls) return {};

    const uint32_t next = tuple[column == kEdges ? 1 : 2];
    if (next >= node_count) return {Fault::kNoSuchNode, {next}};
    if (arrays.procedure_of[next] != owner) return {Fault::kAcrossProcedures, {tuple[0], next}};
    if (column == kEdges) return InspectFunction(tuple[2], owner, owner);
    if (tuple[1] >= procedure_count) return {Fault::kNoSuchCallee, {tuple[1]}};
    const Fault in = InspectFunction(tuple[3], owner, tuple[1]);
    return in.kind != Fault::kNothing ? in : InspectFunction(tuple[4], tuple[1], owner);
  }

  KNASTER_HD Fault InspectFunction(uint32_t number, uint32_t from, uint32_t to) const {
    const FunctionIndex::Head head = functions.HeadOf(number);
    if (head.largest_source >= TraitsOf(from)) return {Fault::kNoSuchFact, {head.largest_source, from, number}};
    if (head.largest_target >= TraitsOf(to)) return {Fault::kNoSuchFact, {head.largest_target, to, number}};
    return {};
  }

  KNASTER_HD uint32_t TraitsOf(uint32_t procedure) const { return arrays.procedures[procedure].fact_count; }

  ArraysView arrays;
  FunctionIndex functions;
  uint64_t node_count;
  uint64_t procedure_count;
  Column column;
  const uint32_t* tuples;
  uint32_t width;
};

struct Listed {
  const Buffer<uint32_t>& tuples;
  uint32_t width;
  Inspector::Column column;
  const char* name;
};

template <typename Device>
absl::Status Inspect(Device& device, const Arrays& arrays, const FunctionIndex& functions, const Listed& list,
                     absl::StatusCode code, const Spellings& spellings) {
  const Inspector inspect{
      arrays.View(),      functions, arrays.procedure_of.size(), arrays.procedures.size(), list.column,
      list.tuples.data(), list.width};
  const uint64_t bad = FindFirst(device, list.tuples.size() / list.width,
                                 [=] KNASTER_KERNEL(uint64_t i) { return inspect(i).kind != Fault::kNothing; });
  if (bad == kNotFound) return device.status();
  const Buffer<Fault> fault = Tabulate<Fault>(device, 1, [=] KNASTER_KERNEL(uint64_t) { return inspect(bad); });
  const std::string cause = Describe(device, arrays, device.Read(fault.data()), spellings);
  KNASTER_RETURN_IF_ERROR(device.status());
  return {code, absl::StrCat(list.name, "[", bad, "] ", cause)};
}

}  // namespace

template <typename Device>
absl::Status CheckProblem(Device& device, const ProblemColumns& columns, const Arrays& arrays,
                          const FunctionIndex& functions, const Spellings& spellings) {
  for (const Listed& list : {Listed{columns.entries, 1, Inspector::kEntries, "entries"},
                             Listed{columns.exits, 1, Inspector::kNodes, "exits"},
                             Listed{columns.flows, kFlowWidth, Inspector::kFlows, "flows"},
                             Listed{columns.edges, kEdgeWidth, Inspector::kEdges, "edges"},
                             Listed{columns.calls, kCallWidth, Inspector::kCalls, "calls"},
                             Listed{columns.seeds, kPairWidth, Inspector::kPairs, "seeds"}}) {
    KNASTER_RETURN_IF_ERROR(Inspect(device, arrays, functions, list, absl::StatusCode::kInvalidArgument, spellings));
  }
  return absl::OkStatus();
}
KNASTER_INSTANTIATE(CheckProblem);

template <typename Device>
absl::Status CheckListed(Device& device, const Arrays& arrays, const Buffer<uint32_t>& list, uint32_t width,
                         const char* name, const Spellings& spellings) {
  KNASTER_RETURN_IF_ERROR(CheckTuples(list, width, name));
  return Inspect(device, arrays, {}, {list, width, width == 1 ? Inspector::kNodes : Inspector::kPairs, name},
                 absl::StatusCode::kNotFound, spellings);
}
KNASTER_INSTANTIATE(CheckListed);

}  // namespace knaster::dataflow
