// Stores a workspace's e-graph and state in memory, and restores them.
#pragma once

#include <map>
#include <span>
#include <string>

#include "tests/egglog/workspace.h"

namespace knaster::egglog {

using Sections = std::map<std::string, std::string, std::less<>>;

Sections Store(const Workspace& workspace);

// The op names stay. So does everything after a failure.
absl::Status Restore(const Sections& sections, Workspace& workspace);

// It changes nothing.
absl::Status CheckRestorable(const Workspace& workspace);

// Runs the commands in two workspaces, `stride` to a request, and reloads one of the two after each request.
void ExpectReloadingChangesNothing(std::span<const Source> commands, size_t stride, const Options& options = {},
                                   const std::vector<UploadedRow>& rows = {});

}  // namespace knaster::egglog
