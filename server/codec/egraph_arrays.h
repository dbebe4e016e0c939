// An e-graph's arrays, in sections whose names start with `prefix`. Rows and classes keep their indexes.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/egraph/store/marks.h"
#include "server/storage/sections.h"

namespace knaster::server {

// As Encode.
absl::Status EncodeArrays(AnyDevice& device, const egraph::EGraph& arrays, const egraph::Touched* touched,
                          std::string_view prefix, storage::SectionWriter& writer);

// The header alone, for the extent at a mark.
absl::Status EncodeHeader(const egraph::Extent& extent, std::string_view prefix, storage::SectionWriter& writer);

enum class ArraysOf : uint8_t {
  kPlainEGraph,
  // With rows of literals and functions. The caller must check them against egglog's state.
  kState,
  // Nothing may be mended, since a journal refers to them.
  kStateWithMarks,
};

// DATA_LOSS unless they are valid in themselves.
absl::StatusOr<egraph::EGraph> DecodeArrays(AnyDevice& device, std::string_view prefix,
                                            const storage::SectionReader& reader, ArraysOf kind);

// Fills in an extent that has the lengths of its rows, classes and mapped ids.
absl::Status DecodeHeader(std::string_view prefix, const storage::SectionReader& reader, egraph::Extent& extent);

}  // namespace knaster::server
