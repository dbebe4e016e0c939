#include "kernels/egraph/egraph.h"
#include "server/codec/columns.h"
#include "server/codec/egraph_arrays.h"
#include "server/codec/headers.pb.h"
#include "server/codec/kinds.h"
#include "server/codec/names.h"
#include "server/codec/stored_state.h"
#include "server/egglog/run/contents.h"

namespace knaster::server {
namespace {

constexpr std::string_view kEGraphHeader = "header";
constexpr std::string_view kArrays = "egraph.";
constexpr std::string_view kOpNames = "names.ops";
constexpr std::string_view kRowNames = "names.rows";
constexpr std::string_view kClassNames = "names.classes";
constexpr std::string_view kClassData = "names.class_data";

absl::Status CheckNamedClasses(AnyDevice& device, const EGraphImage& image, const egraph::EGraph& arrays) {
  for (const auto& [section, names] : {std::pair(kClassNames, image.class_names), {kClassData, image.class_data}}) {
    egraph::ClassList named{std::string(section), device.Upload<egraph::ClassId>(names->Ids())};
    const absl::Status found =
        On(device, [&](auto& own) { return egraph::FindRepresentatives(own, arrays, std::move(named)).status(); });
    if (!found.ok()) return Refusal(device, found);
  }
  return absl::OkStatus();
}

// Names outlast `pop` and the removal of rows, so what they name must too.
absl::Status CheckNamesLast(AnyDevice& device, const EGraphImage& image) {
  egraph::Extent& extent = image.arrays->extent;
  const std::vector<uint32_t> named_rows = image.row_names->Ids();
  const uint64_t named = named_rows.empty() ? 0 : uint64_t{std::ranges::max(named_rows)} + 1;
  // Format 1 pins rows only for a state.
  if (image.egglog == nullptr) extent.pinned_rows = std::max(extent.pinned_rows, named);
  uint64_t pinned = extent.pinned_rows;
  uint64_t lasting_ids = extent.next_class_id;
  for (const egglog::Pushed& pushed :
       image.egglog != nullptr ? std::span(image.egglog->contents().stack) : std::span<egglog::Pushed>()) {
    const egraph::Extent& earlier =
        pushed.snapshot != nullptr ? pushed.snapshot->egraph.extent : pushed.checkpoint->arrays.extent;
    pinned = std::min(pinned, earlier.pinned_rows);
    lasting_ids = std::min(lasting_ids, earlier.next_class_id);
    if (pushed.snapshot != nullptr) KNASTER_RETURN_IF_ERROR(CheckNamedClasses(device, image, pushed.snapshot->egraph));
  }
  if (named > pinned) return storage::Malformed("section ", kRowNames, " names a row that rules may move");
  for (const auto& names : {image.class_names, image.class_data}) {
    if (std::ranges::any_of(names->Ids(), [&](uint32_t id) { return id >= lasting_ids; })) {
      return storage::Malformed("a class has a name or data, but a pop would take it away");
    }
  }
  return absl::OkStatus();
}

absl::Status DecodeContents(AnyDevice& device, MemoryBudget& host_budget, bool has_state,
                            const storage::SectionReader& reader, EGraphImage& image) {
  if (!has_state) {
    KNASTER_ASSIGN_OR_RETURN(egraph::EGraph arrays, DecodeArrays(device, kArrays, reader, ArraysOf::kPlainEGraph));
    image.arrays = std::make_shared<egraph::EGraph>(std::move(arrays));
    return absl::OkStatus();
  }
  const auto op_of = [&](std::string_view name) { return image.op_names->IdOf(name); };
  KNASTER_ASSIGN_OR_RETURN(egglog::History::Copy both,
                           egglog::RestoreState(device, host_budget, kArrays, op_of, reader));
  image.arrays = std::make_shared<egraph::EGraph>(std::move(both.egraph));
  image.egglog = std::make_shared<egglog::State>(std::move(both.state));
  return absl::OkStatus();
}

}  // namespace

absl::Status EncodeKind(AnyDevice& device, const EGraphImage& image, const egglog::Changes* changes,
                        storage::SectionWriter& writer) {
  stored::EGraphHeader header;
  header.set_has_egglog_state(image.egglog != nullptr);
  KNASTER_RETURN_IF_ERROR(storage::WriteMessage(writer, kEGraphHeader, header));
  KNASTER_RETURN_IF_ERROR(
      EncodeArrays(device, *image.arrays, changes != nullptr ? &changes->arrays : nullptr, kArrays, writer));
  const bool only_grew = changes != nullptr;
  WriteNames(device, writer, kOpNames, *image.op_names, only_grew);
  WriteNames(device, writer, kRowNames, *image.row_names, only_grew);
  WriteNames(device, writer, kClassNames, *image.class_names, only_grew);
  WriteNames(device, writer, kClassData, *image.class_data, only_grew);
  if (image.egglog == nullptr) return absl::OkStatus();
  return egglog::StoreState(device, *image.arrays, *image.egglog, changes, writer);
}

absl::StatusOr<Image> DecodeEGraph(AnyDevice& device, MemoryBudget& host_budget, const storage::SectionReader& reader) {
  stored::EGraphHeader header;
  KNASTER_RETURN_IF_ERROR(storage::ReadMessage(reader, kEGraphHeader, header));
  EGraphImage image = NewEGraphImage(host_budget);
  KNASTER_RETURN_IF_ERROR(ReadNames(device, reader, kOpNames, *image.op_names));
  KNASTER_RETURN_IF_ERROR(DecodeContents(device, host_budget, header.has_egglog_state(), reader, image));
  const egraph::EGraph& arrays = *image.arrays;
  KNASTER_RETURN_IF_ERROR(ReadSparseNames(device, reader, kRowNames, arrays.extent.rows, *image.row_names));
  KNASTER_RETURN_IF_ERROR(
      ReadSparseNames(device, reader, kClassNames, arrays.extent.next_class_id, *image.class_names));
  KNASTER_RETURN_IF_ERROR(ReadSparseNames(device, reader, kClassData, arrays.extent.next_class_id, *image.class_data));
  KNASTER_RETURN_IF_ERROR(CheckNamedClasses(device, image, arrays));
  KNASTER_RETURN_IF_ERROR(CheckNamesLast(device, image));
  return image;
}

}  // namespace knaster::server
