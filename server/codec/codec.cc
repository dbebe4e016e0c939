#include "server/codec/codec.h"

#include "absl/functional/overload.h"
#include "server/codec/kinds.h"
#include "server/storage/section_io.h"

namespace knaster::server {
namespace {

absl::StatusOr<Image> DecodeKind(AnyDevice& device, MemoryBudget& host_budget, v1::ImageInfo::KindCase kind,
                                 const storage::SectionReader& reader) {
  switch (kind) {
    case v1::ImageInfo::kEgraph:
      return DecodeEGraph(device, host_budget, reader);
    case v1::ImageInfo::kGraph:
      return DecodeGraph(device, host_budget, reader);
    case v1::ImageInfo::kBuffer:
      return DecodeBuffer(device, reader);
    case v1::ImageInfo::kProgram:
      return DecodeProgram(host_budget, reader);
    case v1::ImageInfo::kRegions:
      return DecodeRegions(device, host_budget, reader);
    case v1::ImageInfo::kDataflow:
      return DecodeDataflow(device, host_budget, reader);
    case v1::ImageInfo::KIND_NOT_SET:
      break;
  }
  return storage::Malformed("the image is of no known kind");
}

}  // namespace

absl::Status Encode(AnyDevice& device, const Image& image, const egglog::Changes* changes,
                    storage::SectionWriter& writer) {
  KNASTER_RETURN_IF_ERROR(
      std::visit(absl::Overload{[&](const EGraphImage& egraph) { return EncodeKind(device, egraph, changes, writer); },
                                [&](const auto& other) { return EncodeKind(device, other, writer); }},
                 image));
  KNASTER_RETURN_IF_ERROR(device.status());
  return writer.status();
}

absl::StatusOr<Image> Decode(AnyDevice& device, MemoryBudget& host_budget, v1::ImageInfo::KindCase kind,
                             const storage::SectionReader& reader) {
  absl::StatusOr<Image> image = DecodeKind(device, host_budget, kind, reader);
  // A failed device explains whatever the checks made of its zeros.
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return image;
}

}  // namespace knaster::server
