// The columns of graphs, e-graphs and regions that programs may read.
#pragma once

#include <optional>
#include <string>

#include "kernels/egraph/egraph.h"
#include "kernels/program/ir.h"
#include "server/runtime/call.h"

namespace knaster::server {

struct TypedColumn {
  SharedBytes bytes;
  program::Type type;
};

// Holds the image's lease. An e-graph's rows are packed once, however many of their columns are taken.
class ImageColumns {
 public:
  explicit ImageColumns(Lease lease) : lease_(std::move(lease)) {}

  // NOT_FOUND lists the columns that there are. It may take the call's turn.
  absl::StatusOr<TypedColumn> Take(Call& call, const std::string& column);

 private:
  absl::StatusOr<TypedColumn> TakeFrom(Call& call, const GraphImage& image, const std::string& column);
  absl::StatusOr<TypedColumn> TakeFrom(Call& call, const EGraphImage& image, const std::string& column);
  absl::StatusOr<TypedColumn> TakeFrom(Call& call, const RegionsImage& image, const std::string& column);
  absl::Status NoSuchColumn(const std::string& column, const char* columns) const;

  Lease lease_;
  std::shared_ptr<const egraph::ExportedRows> rows_;
};

}  // namespace knaster::server
