#include "client/formats/merge_pairs.h"

#include "base/status_macros.h"
#include "client/formats/row_reader.h"

namespace knaster::formats {
namespace {

constexpr std::string_view kPairFields[] = {"the first class", "the second class"};
constexpr TableKind kPairTable = {
    .required = kPairFields, .expected = "two classes", .columns_of_header = ColumnsOfEnds, .is_row = IsRowOfEnds};

}  // namespace

absl::StatusOr<MergePairs> ReadMergePairs(const Input& input, const ReadOptions& options) {
  KNASTER_ASSIGN_OR_RETURN(const Table table, OpenTable(input, input.text(), options, kPairTable));
  MergePairs merges;
  RowReader rows(table, table.rows);
  bool has_heading = false;
  while (rows.Next()) {
    merges.pairs.left.names.emplace_back(rows.required(0));
    merges.pairs.right.names.emplace_back(rows.required(1));
    merges.positions.push_back(rows.position());
    for (const size_t column : table.guessed_header.empty() ? Columns() : table.columns) {
      has_heading |= rows.required(0) == table.header[column] || rows.required(1) == table.header[column];
    }
  }
  if (has_heading) return HeaderCouldBeRow(table);
  KNASTER_RETURN_IF_ERROR(rows.findings().Report(input, options));
  return merges;
}

}  // namespace knaster::formats
