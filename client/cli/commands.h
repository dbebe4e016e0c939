// One function for each command. To add one, declare it here and give it its options in arguments.cc.
#pragma once

#include "absl/status/status.h"
#include "client/cli/arguments.h"

namespace knaster::cli {

// image_commands.cc
absl::Status Upload(Session& session, const Arguments& arguments);
absl::Status Download(Session& session, const Arguments& arguments);
absl::Status Remove(Session& session, const Arguments& arguments);
absl::Status Fork(Session& session, const Arguments& arguments);

// listing_commands.cc
absl::Status List(Session& session, const Arguments& arguments);
absl::Status Workspaces(Session& session, const Arguments& arguments);
absl::Status Calls(Session& session, const Arguments& arguments);
absl::Status Cancel(Session& session, const Arguments& arguments);
absl::Status Info(Session& session, const Arguments& arguments);
absl::Status Health(Session& session, const Arguments& arguments);

// storage_commands.cc
absl::Status Retain(Session& session, const Arguments& arguments);
absl::Status Export(Session& session, const Arguments& arguments);
absl::Status Import(Session& session, const Arguments& arguments);

// move_command.cc
absl::Status MoveWorkspace(Session& session, const Arguments& arguments);

// egraph_commands.cc
absl::Status Canonicalize(Session& session, const Arguments& arguments);
absl::Status Show(Session& session, const Arguments& arguments);

// saturation_commands.cc
absl::Status Run(Session& session, const Arguments& arguments);
absl::Status Search(Session& session, const Arguments& arguments);

// extraction_commands.cc
absl::Status Extract(Session& session, const Arguments& arguments);

// graph_commands.cc
absl::Status Step(Session& session, const Arguments& arguments);
absl::Status Reach(Session& session, const Arguments& arguments);
absl::Status Path(Session& session, const Arguments& arguments);
absl::Status Edit(Session& session, const Arguments& arguments);
absl::Status Explode(Session& session, const Arguments& arguments);

// dataflow_commands.cc
absl::Status Dataflow(Session& session, const Arguments& arguments);

// program_commands.cc
absl::Status Dispatch(Session& session, const Arguments& arguments);
absl::Status Compile(Session& session, const Arguments& arguments);

// region_commands.cc
absl::Status Regions(Session& session, const Arguments& arguments);

}  // namespace knaster::cli
