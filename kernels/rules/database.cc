#include "kernels/rules/database.h"

#include "base/status_macros.h"

namespace knaster::rules {

absl::StatusOr<Database> Clone(AnyDevice& device, const Database& database) {
  Database copy(database.strings->budget());
  KNASTER_ASSIGN_OR_RETURN(copy.strings, database.strings->Clone());
  copy.functions = database.functions;
  copy.pinned_rows = database.pinned_rows;
  copy.counts = database.counts;
  copy.row_stamps = device.Clone(database.row_stamps);
  copy.root_stamps = device.Clone(database.root_stamps);
  copy.literals = device.Clone(database.literals);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return copy;
}

void TakeOver(AnyDevice& device, egraph::EGraph& egraph, Database& database) {
  egraph::EGraph::ForEachBuffer([&](auto& buffer) { device.TakeOver(buffer); }, egraph);
  device.TakeOver(database.row_stamps, database.root_stamps, database.literals);
}

uint64_t AllocatedBytes(const Database& database) {
  return database.strings->size_bytes() + database.row_stamps.allocated_bytes() +
         database.root_stamps.allocated_bytes() + database.literals.allocated_bytes();
}

}  // namespace knaster::rules
