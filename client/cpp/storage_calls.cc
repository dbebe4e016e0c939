// Client's calls that say how an image is kept, and that carry it in the stored format.
#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/wire.h"
#include "knaster/v1/images.pb.h"

namespace knaster::client {
namespace {

constexpr auto kReceiveExport = wire::CallDownload<v1::ExportImageRequest, v1::ExportImageResponse>;
constexpr char kExportImage[] = "/knaster.v1.ImageService/ExportImage";

}  // namespace

absl::StatusOr<ImageResult> Client::SetRetention(std::string_view name, const RetentionChange& retention,
                                                 const ChangeOptions& options) const {
  ChangeOptions with_retention = options;
  with_retention.change.retention = retention;
  return wire::CallChange<v1::SetRetentionResponse>(connection_, "/knaster.v1.ImageService/SetRetention", name,
                                                    v1::SetRetentionRequest(), with_retention);
}

absl::StatusOr<ExportImageResult> Client::ExportImage(std::string_view name, const CallOptions& options) const {
  ExportImageResult result;
  KNASTER_RETURN_IF_ERROR(
      kReceiveExport(connection_, kExportImage, name, wire::SinkInto("data", result.data), options, result));
  return result;
}

absl::StatusOr<ImageResult> Client::StreamExport(std::string_view name,
                                                 const std::function<absl::Status(absl::Span<const uint8_t>)>& consume,
                                                 const CallOptions& options) const {
  ImageResult result;
  KNASTER_RETURN_IF_ERROR(
      kReceiveExport(connection_, kExportImage, name, wire::SinkTo("data", consume), options, result));
  return result;
}

absl::StatusOr<ImageResult> Client::ImportImage(std::string_view name, absl::Span<const uint8_t> data,
                                                const ImportImageOptions& options) const {
  v1::ImportImageRequest request;
  request.set_data(BorrowColumn(data));
  request.set_keep_version(options.keep_version);
  return wire::CallChange<v1::ImportImageResponse>(connection_, "/knaster.v1.ImageService/ImportImage", name,
                                                   std::move(request), {options.change, options.call});
}

}  // namespace knaster::client
