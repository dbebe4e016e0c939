#include "client/formats/merge_pairs.h"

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
    if (table.fields().size() > 2) {
      return input.ErrorAt(table.position(), absl::StrCat("expected two classes, but found ", table.fields().size(),
                                                          " fields; put a name that has separators in quotes"));
    }
    merges.pairs.left.names.emplace_back(table.fields()[0]);
    merges.pairs.right.names.emplace_back(table.fields()[1]);
    merges.positions.push_back(table.position());
  }
}

}  // namespace knaster::formats
