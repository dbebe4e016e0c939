// Reads the tab-separated rows of an `input` command.
#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/egglog/syntax/tree.h"

namespace knaster::egglog {

// Calls `add` with the literals of each line. A blank line is skipped, unless it is a row of empty strings. A last
// column of Unit may be left out.
absl::Status ReadRows(const Origin& file, std::span<const Type> columns,
                      absl::FunctionRef<absl::Status(std::span<const Item>)> add);

}  // namespace knaster::egglog
