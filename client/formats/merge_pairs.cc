#include "client/formats/merge_pairs.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/table.h"

namespace knaster::formats {

absl::StatusOr<MergePairs> ReadMergePairs(const Input& input, const ReadOptions& options) {
  MergePairs merges;
  TableReader table(input, options);
  while (true) {
    KNASTER_ASSIGN_OR_RETURN(const bool has_row, table.Next());
    if (!has_row) return merges;
    if (table.field_count() > std::max<size_t>(2, table.header().size())) {
      return input.ErrorAt(table.position(), absl::StrCat("expected two classes, but found ", table.field_count(),
                                                          " fields; put a name that has separators in quotes"));
    }
    merges.pairs.left.names.emplace_back(table.from());
    merges.pairs.right.names.emplace_back(table.to());
    merges.positions.push_back(table.position());
  }
}

}  // namespace knaster::formats
