#include "knaster/v1/images.pb.h"
#include "server/codec/codec.h"
#include "server/services/services.h"
#include "server/storage/streamed_file.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

absl::Status GetImage(State& state, const Caller& caller, const v1::GetImageRequest& request,
                      v1::GetImageResponse& response) {
  if (request.renew()) state.Renew({caller.workspace, request.name()});
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), state.catalog().Get({caller.workspace, request.name()}));
  return absl::OkStatus();
}

absl::Status ListImages(Call& call, const v1::ListImagesRequest& request, v1::ListImagesResponse& response) {
  const size_t page = PageSize(request.page_size());
  std::vector<v1::ImageInfo> images =
      call.state().catalog().List(call.workspace(), request.prefix(), request.page_token(), page + 1);
  if (images.size() > page) {
    images.pop_back();
    response.set_next_page_token(images.back().name());
  }
  response.mutable_images()->Assign(images.begin(), images.end());
  return absl::OkStatus();
}

absl::Status ForkImage(Call& call, const v1::ForkImageRequest& request, v1::ForkImageResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kReplace, request.change()));
  KNASTER_ASSIGN_OR_RETURN(const Lease source, call.ReadAny(request.source()));
  if (claim.current().version() > 0 && !request.change().has_expected_version() && !request.change().replace()) {
    return absl::AlreadyExistsError(absl::StrCat("image ", Quote(request.name()),
                                                 " already exists; delete it, give its version, or set replace"
                                                 " (--replace)"));
  }
  KNASTER_RETURN_IF_ERROR(call.TakeTurn());
  KNASTER_ASSIGN_OR_RETURN(Image copy, Fork(call.device(), source.image));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Publish(std::move(copy)));
  return absl::OkStatus();
}

absl::Status DeleteImage(Call& call, const v1::DeleteImageRequest& request, v1::DeleteImageResponse& /*response*/) {
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kDelete, request.change()));
  KNASTER_RETURN_IF_ERROR(claim.Remove());
  call.state().Forget({call.workspace(), request.name()});
  return absl::OkStatus();
}

absl::Status SetRetention(Call& call, const v1::SetRetentionRequest& request, v1::SetRetentionResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kEdit, request.change()));
  KNASTER_ASSIGN_OR_RETURN(const Lease same, call.ReadAny(request.name()));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Republish(same));
  return absl::OkStatus();
}

// Nothing that depends on the daemon, the device or the retention, so that a copy can be known by its export.
storage::Summary PortableSummary(const v1::ImageInfo& info) {
  storage::Summary summary;
  v1::ImageInfo& image = *summary.mutable_image() = info;
  image.clear_name();
  image.clear_retention();
  image.clear_size_bytes();
  image.clear_residence();
  image.clear_device_id();
  if (image.has_dataflow()) image.mutable_dataflow()->clear_summarized_contexts();
  return summary;
}

absl::Status ExportImage(Call& call, const v1::ExportImageRequest& request, v1::ExportImageResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(Lease leased, call.ReadAny(request.name()));
  // It lasts until the reply has been sent, since the file is never held whole.
  const auto lease = std::make_shared<const Lease>(std::move(leased));
  const auto encoder = [lease](AnyDevice& device) {
    return [&](storage::SectionWriter& writer) { return Encode(device, lease->image, nullptr, writer); };
  };
  KNASTER_RETURN_IF_ERROR(call.TakeTurn());
  KNASTER_ASSIGN_OR_RETURN(storage::StreamedFile file,
                           storage::StreamedFile::Measure(PortableSummary(lease->info), encoder(call.device())));
  *response.mutable_image() = lease->info;
  const uint64_t size = file.size();
  call.reply().StreamColumn("data", size, [encoder, file = std::move(file)](AnyDevice& device, Reply::Sink sink) {
    return file.Produce(encoder(device), sink);
  });
  return absl::OkStatus();
}

absl::Status ImportImage(Call& call, const v1::ImportImageRequest& request, v1::ImportImageResponse& response) {
  Backend& host = call.state().host;
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kReplace, request.change()));
  KNASTER_RETURN_IF_ERROR(call.TakeTurn());
  Image image;
  const absl::Status status =
      storage::ReadFile(call.columns().spool(), [&](const storage::Summary& summary, const auto& reader) {
        KNASTER_RETURN_IF_ERROR(claim.CheckKind(summary.image().kind_case()));
        if (request.keep_version()) KNASTER_RETURN_IF_ERROR(claim.SkipToVersion(summary.image().version()));
        KNASTER_ASSIGN_OR_RETURN(image, Decode(call.device(), host.budget(), summary.image().kind_case(), reader));
        return absl::OkStatus();
      });
  if (absl::IsDataLoss(status) || absl::IsUnimplemented(status)) {
    return absl::InvalidArgumentError(absl::StrCat("data cannot be imported: ", status.message()));
  }
  KNASTER_RETURN_IF_ERROR(status);
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Publish(std::move(image)));
  return absl::OkStatus();
}

absl::Status UploadBuffer(Call& call, const v1::UploadBufferRequest& request, v1::UploadBufferResponse& response) {
  auto bytes = std::make_shared<const Buffer<uint8_t>>(call.columns().Take<uint8_t>("data"));
  KNASTER_RETURN_IF_ERROR(call.device().Wait());
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kReplace, request.change()));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Publish(BufferImage{std::move(bytes)}));
  return absl::OkStatus();
}

absl::Status DownloadBuffer(Call& call, const v1::DownloadBufferRequest& request,
                            v1::DownloadBufferResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const auto buffer, call.Read<BufferImage>(request.name()));
  *response.mutable_image() = buffer.info;
  call.reply().AddColumn("data", {buffer.bytes, *buffer.bytes});
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> ImageMethods() {
  return {MethodOf(GetImage),
          MethodOf(ListImages),
          MethodOf(ForkImage),
          MethodOf(DeleteImage),
          MethodOf(SetRetention),
          MethodOf(ExportImage),
          MethodOf(ImportImage, Method::Style::kImport),
          MethodOf(UploadBuffer, Method::Style::kUpload),
          MethodOf(DownloadBuffer)};
}

}  // namespace knaster::server
