// An e-graph's tables, in sections whose names start with `prefix`. Rows and classes keep their indexes.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/device/device.h"
#include "kernels/egraph/store/touched.h"
#include "server/storage/sections.h"

namespace knaster::server {

// As Encode. With `touched`, the tables have no literals.
absl::Status EncodeTables(AnyDevice& device, const egraph::EGraph& tables, const egraph::Touched* touched,
                          std::string_view prefix, storage::SectionWriter& writer);

// DATA_LOSS unless they are valid in themselves. Rows of literals and functions need `with_values`, and then the caller
// must check them against egglog's state.
absl::StatusOr<egraph::EGraph> DecodeTables(AnyDevice& device, std::string_view prefix,
                                            const storage::SectionReader& reader, bool with_values);

}  // namespace knaster::server
