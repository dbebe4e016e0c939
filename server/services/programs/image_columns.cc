#include "server/services/programs/image_columns.h"

#include "kernels/program/dispatch.h"
#include "server/services/egraph/egraph_messages.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using program::Type;

absl::StatusOr<TypedColumn> AllEqual(Call& call, Type type, uint64_t length, uint32_t value) {
  KNASTER_ASSIGN_OR_RETURN(Buffer<uint32_t> column,
                           call.Run([&](auto& device) { return program::ConstantColumn(device, length, value); }));
  return TypedColumn{std::move(column), type};
}

}  // namespace

absl::StatusOr<TypedColumn> ImageColumns::Take(Call& call, const std::string& column) {
  if (const auto* image = std::get_if<GraphImage>(&lease_.image)) return TakeFrom(call, *image, column);
  if (const auto* image = std::get_if<EGraphImage>(&lease_.image)) return TakeFrom(call, *image, column);
  if (const auto* image = std::get_if<RegionsImage>(&lease_.image)) return TakeFrom(call, *image, column);
  return Version::WrongKind(lease_.info, "a graph, an e-graph or regions");
}

absl::StatusOr<TypedColumn> ImageColumns::TakeFrom(Call& call, const GraphImage& image, const std::string& column) {
  const graph::Graph& graph = *image.arrays;
  if (column == "offsets") return TypedColumn{{image.arrays, graph.forward.offsets}, Type::kU64};
  if (column == "targets") return TypedColumn{{image.arrays, graph.forward.neighbours}, Type::kU32};
  if (column == "kinds") {
    if (graph.forward.kinds.empty()) return AllEqual(call, Type::kU32, graph.edge_count(), 1);
    return TypedColumn{{image.arrays, graph.forward.kinds}, Type::kU32};
  }
  if (column != "sites") return NoSuchColumn(column, "offsets, targets, kinds and sites");
  if (graph.sites.empty()) return AllEqual(call, Type::kI32, graph.edge_count(), 0);
  return TypedColumn{{image.arrays, graph.sites}, Type::kI32};
}

absl::StatusOr<TypedColumn> ImageColumns::TakeFrom(Call& call, const EGraphImage& image, const std::string& column) {
  if (column == "roots") {
    KNASTER_ASSIGN_OR_RETURN(Buffer<egraph::ClassId> roots, call.Run([&](auto& device) {
      return egraph::ExportRoots(device, *image.arrays, 0, image.arrays->extent.roots);
    }));
    return TypedColumn{std::move(roots), Type::kU32};
  }
  if (rows_ == nullptr) {
    KNASTER_ASSIGN_OR_RETURN(const EGraphImage whole, WithFactsAsRows(call, image));
    KNASTER_ASSIGN_OR_RETURN(egraph::ExportedRows rows, call.Run([&](auto& device) {
      return egraph::ExportRows(device, *whole.arrays, std::nullopt, /*with_signatures=*/true);
    }));
    rows_ = std::make_shared<const egraph::ExportedRows>(std::move(rows));
  }
  const egraph::RowColumns& rows = rows_->columns;
  if (column == "eclass") return TypedColumn{{rows_, rows.eclass}, Type::kU32};
  if (column == "op") return TypedColumn{{rows_, rows.op}, Type::kU32};
  if (column == "children_offset") return TypedColumn{{rows_, rows.children_offset}, Type::kU64};
  if (column == "children_len") return TypedColumn{{rows_, rows.children_len}, Type::kU32};
  if (column == "children") return TypedColumn{{rows_, rows.children}, Type::kU32};
  if (column == "signature") return TypedColumn{{rows_, rows_->signature}, Type::kU32};
  if (column != "subsumed") {
    return NoSuchColumn(column, "eclass, op, children_offset, children_len, children, signature, subsumed and roots");
  }
  if (rows.subsumed.empty()) return TypedColumn{call.device().Zeros<uint8_t>(rows.eclass.size()), Type::kBool};
  return TypedColumn{{rows_, rows.subsumed}, Type::kBool};
}

absl::StatusOr<TypedColumn> ImageColumns::TakeFrom(Call& /*call*/, const RegionsImage& image,
                                                   const std::string& column) {
  if (column == "pattern") return TypedColumn{{image.table, image.table->pattern}, Type::kU32};
  if (column == "start") return TypedColumn{{image.table, image.table->start}, Type::kU32};
  if (column == "end") return TypedColumn{{image.table, image.table->end}, Type::kU32};
  return NoSuchColumn(column, "pattern, start and end");
}

absl::Status ImageColumns::NoSuchColumn(const std::string& column, const char* columns) const {
  return absl::NotFoundError(
      absl::StrCat("image ", Quote(lease_.info.name()), " has no column ", Quote(column), "; it has ", columns));
}

}  // namespace knaster::server
