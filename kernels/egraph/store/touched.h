// Lets the caller of an edit see what it did, and refuse it, before it is final.
#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/egraph/store/tables.h"

namespace knaster::egraph {

// The entries that were there before an edit and that it changed, in any order and with repeats. Shortened paths of
// the union-find, and the indexes, do not count as changes.
struct Touched {
  Extent before;
  std::vector<RowIndex> rows;
  std::vector<ClassIndex> classes;
  // Beside `classes`, those whose weights may have changed. With `all_reweighed` any may have.
  std::vector<ClassIndex> reweighed;
  bool all_reweighed = false;
};

// Makes the lists on the device, in memory that follows the edit, and downloads them, so only those who need them pay.
using ListTouched = std::function<absl::StatusOr<Touched>()>;

// The last step of an edit, while the e-graph is as the edit leaves it. An error rolls the edit back, and after OK
// nothing can fail. Empty approves.
using Approval = std::function<absl::Status(const ListTouched&)>;

}  // namespace knaster::egraph
