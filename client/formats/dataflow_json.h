// An IFDS problem as JSON, in which everything goes by name. docs/dataflow.md gives the form.
#pragma once

#include "absl/status/statusor.h"
#include "client/cpp/dataflow.h"
#include "client/formats/input.h"
#include "client/formats/output.h"

namespace knaster::formats {

// Equal flow functions become one. Whatever the daemon would refuse is refused here, where its line is known.
absl::StatusOr<client::DataflowProblem> ReadDataflowJson(const Input& input, const ReadOptions& options = {});

// The problem must be one that the daemon accepts. Reading the text gives the same ids, but for the flow functions.
void WriteDataflowJson(const client::DataflowProblemView& problem, Output& output);

}  // namespace knaster::formats
