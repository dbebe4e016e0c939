#include "kernels/egraph/egraph.h"
#include "server/codec/columns.h"
#include "server/codec/egraph_tables.h"
#include "server/codec/headers.pb.h"
#include "server/codec/kinds.h"
#include "server/codec/names.h"
#include "server/codec/stored_state.h"
#include "server/egglog/run/contents.h"

namespace knaster::server {
namespace {

constexpr std::string_view kEGraphHeader = "header";
constexpr std::string_view kTables = "egraph.";
constexpr std::string_view kOpNames = "names.ops";
constexpr std::string_view kRowNames = "names.rows";
constexpr std::string_view kClassNames = "names.classes";
constexpr std::string_view kClassData = "names.class_data";

absl::Status CheckNamedClasses(AnyDevice& device, const EGraphImage& image, const egraph::EGraph& tables) {
  for (const auto& [section, names] : {std::pair(kClassNames, image.class_names), {kClassData, image.class_data}}) {
    egraph::ClassList named{std::string(section), device.Upload<egraph::ClassId>(names->Ids())};
    const absl::Status found =
        On(device, [&](auto& own) { return egraph::FindRepresentatives(own, tables, std::move(named)).status(); });
    if (!found.ok()) return Refusal(device, found);
  }
  return absl::OkStatus();
}

// Names outlast `pop` and the removal of rows, so what they name must too.
absl::Status CheckNamesLast(AnyDevice& device, const EGraphImage& image) {
  const std::vector<uint32_t> named_rows = image.row_names->Ids();
  uint64_t pinned = image.egglog->database().pinned_rows;
  for (const auto& pushed : image.egglog->contents().stack) {
    pinned = std::min(pinned, pushed.snapshot->database.pinned_rows);
    KNASTER_RETURN_IF_ERROR(CheckNamedClasses(device, image, pushed.snapshot->egraph));
  }
  if (named_rows.empty() || std::ranges::max(named_rows) < pinned) return absl::OkStatus();
  return storage::Malformed("section ", kRowNames, " names a row that rules may move");
}

}  // namespace

absl::Status EncodeKind(AnyDevice& device, const EGraphImage& image, const egraph::Touched* touched,
                        storage::SectionWriter& writer) {
  stored::EGraphHeader header;
  header.set_has_egglog_state(image.egglog != nullptr);
  KNASTER_RETURN_IF_ERROR(storage::WriteMessage(writer, kEGraphHeader, header));
  // Rules change more than an edit lists.
  if (image.egglog != nullptr) touched = nullptr;
  KNASTER_RETURN_IF_ERROR(EncodeTables(device, *image.tables, touched, kTables, writer));
  const bool only_grew = touched != nullptr;
  WriteNames(device, writer, kOpNames, *image.op_names, only_grew);
  WriteNames(device, writer, kRowNames, *image.row_names, only_grew);
  WriteNames(device, writer, kClassNames, *image.class_names, only_grew);
  WriteNames(device, writer, kClassData, *image.class_data, only_grew);
  if (image.egglog == nullptr) return absl::OkStatus();
  return egglog::StoreState(device, *image.egglog, writer);
}

absl::StatusOr<Image> DecodeEGraph(AnyDevice& device, MemoryBudget& host_budget, const storage::SectionReader& reader) {
  stored::EGraphHeader header;
  KNASTER_RETURN_IF_ERROR(storage::ReadMessage(reader, kEGraphHeader, header));
  const bool has_state = header.has_egglog_state();
  KNASTER_ASSIGN_OR_RETURN(egraph::EGraph tables, DecodeTables(device, kTables, reader, has_state));
  EGraphImage image = NewEGraphImage(host_budget);
  KNASTER_RETURN_IF_ERROR(ReadNames(device, reader, kOpNames, *image.op_names));
  KNASTER_RETURN_IF_ERROR(ReadSparseNames(device, reader, kRowNames, tables.extent.rows, *image.row_names));
  KNASTER_RETURN_IF_ERROR(
      ReadSparseNames(device, reader, kClassNames, tables.extent.next_class_id, *image.class_names));
  KNASTER_RETURN_IF_ERROR(ReadSparseNames(device, reader, kClassData, tables.extent.next_class_id, *image.class_data));
  KNASTER_RETURN_IF_ERROR(CheckNamedClasses(device, image, tables));
  if (has_state) {
    const auto op_of = [&](std::string_view name) { return image.op_names->IdOf(name); };
    KNASTER_ASSIGN_OR_RETURN(egglog::State state, egglog::RestoreState(device, host_budget, tables, op_of, reader));
    image.egglog = std::make_shared<egglog::State>(std::move(state));
    KNASTER_RETURN_IF_ERROR(CheckNamesLast(device, image));
  }
  image.tables = std::make_shared<egraph::EGraph>(std::move(tables));
  return image;
}

}  // namespace knaster::server
