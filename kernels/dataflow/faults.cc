#include "kernels/dataflow/faults.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace knaster::dataflow {

std::string Describe(AnyDevice& device, const Arrays& arrays, const Fault& fault, const Spellings& spellings) {
  const auto node = [&](uint32_t id) {
    return absl::StrCat("node ", spellings.node ? spellings.node(id) : absl::StrCat(id));
  };
  const auto procedure = [&](uint32_t id) {
    return absl::StrCat("procedure ", spellings.procedure ? spellings.procedure(id) : absl::StrCat(id));
  };
  const auto placed = [&](uint32_t id) {
    return absl::StrCat(node(id), " of ", procedure(device.Read(arrays.procedure_of.data() + id)));
  };
  const auto [first, second, third] = fault.ids;
  const auto missing_fact = [&, fact = first, owner = second] {
    return absl::StrCat("fact ", fact, ", but ", procedure(owner), " has ",
                        device.Read(arrays.procedures.data() + owner).fact_count, " facts, with ids from 0");
  };
  switch (fault.kind) {
    case Fault::kNoSuchNode:
      return absl::StrCat("names node ", first, ", which is outside any procedure; the procedures have ",
                          arrays.procedure_of.size(), " nodes, with ids from 0");
    case Fault::kNoSuchCallee:
      return absl::StrCat("names the unknown callee ", first, "; the problem has ", arrays.procedures.size(),
                          " procedures, with ids from 0");
    case Fault::kForeignEntry:
      return absl::StrCat("gives ", procedure(second), " the entry ", placed(first));
    case Fault::kAcrossProcedures:
      return absl::StrCat("leads across procedures, from ", placed(first), " to ", placed(second));
    case Fault::kNoSuchFact:
      return absl::StrCat("uses function ", third, ", which names ", missing_fact());
    case Fault::kNoSuchListedFact:
      return absl::StrCat("names ", missing_fact());
    case Fault::kFactOutOfRange:
    case Fault::kNothing:
      break;
  }
  return absl::StrCat("names fact ", first, ", which no procedure has");
}

absl::Status CheckCount(uint64_t count, const char* what) {
  if (count <= kMostItems) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the problem has ", count, " ", what, ", but at most ", kMostItems, " are allowed"));
}

absl::Status CheckTuples(const Buffer<uint32_t>& column, uint32_t width, const char* name) {
  if (column.size() % width != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " has ", column.size(), " numbers, which is not a whole count of tuples of ", width));
  }
  return CheckCount(column.size() / width, name);
}

absl::Status CheckShape(const ProblemColumns& columns) {
  for (const auto& [column, name] :
       {std::pair(&columns.local_fact_counts, "local_fact_counts"), std::pair(&columns.entries, "entries")}) {
    if (column->size() != columns.node_counts.size()) {
      return absl::InvalidArgumentError(absl::StrCat(name, " has ", column->size(), " numbers, but node_counts has ",
                                                     columns.node_counts.size(), "; each needs one a procedure"));
    }
  }
  KNASTER_RETURN_IF_ERROR(CheckCount(columns.node_counts.size(), "procedures"));
  KNASTER_RETURN_IF_ERROR(CheckCount(columns.global_count, "globals"));
  KNASTER_RETURN_IF_ERROR(CheckTuples(columns.exits, 1, "exits"));
  KNASTER_RETURN_IF_ERROR(CheckTuples(columns.edges, kEdgeWidth, "edges"));
  KNASTER_RETURN_IF_ERROR(CheckTuples(columns.calls, kCallWidth, "calls"));
  KNASTER_RETURN_IF_ERROR(CheckTuples(columns.flows, kFlowWidth, "flows"));
  KNASTER_RETURN_IF_ERROR(CheckTuples(columns.kills, kPairWidth, "kills"));
  return CheckTuples(columns.seeds, kPairWidth, "seeds");
}

uint64_t ProblemColumns::allocated_bytes() const {
  uint64_t bytes = 0;
  for (const auto* column :
       {&node_counts, &local_fact_counts, &entries, &exits, &edges, &calls, &flows, &kills, &seeds}) {
    bytes += column->allocated_bytes();
  }
  return bytes;
}

}  // namespace knaster::dataflow
