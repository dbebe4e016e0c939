#include "knaster/v1/images.pb.h"
#include "server/rpc/services.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

constexpr uint32_t kLargestPage = 1000;

absl::Status GetImage(const State& state, const Caller& caller, const v1::GetImageRequest& request,
                      v1::GetImageResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), state.catalog.Get({caller.workspace, request.name()}));
  return absl::OkStatus();
}

absl::Status ListImages(Call& call, const v1::ListImagesRequest& request, v1::ListImagesResponse& response) {
  const size_t page = request.page_size() == 0 ? kLargestPage : std::min(request.page_size(), kLargestPage);
  std::vector<v1::ImageInfo> images =
      call.state().catalog.List(call.workspace(), request.prefix(), request.page_token(), page + 1);
  if (images.size() > page) {
    images.pop_back();
    response.set_next_page_token(images.back().name());
  }
  response.mutable_images()->Assign(images.begin(), images.end());
  return absl::OkStatus();
}

absl::Status ForkImage(Call& call, const v1::ForkImageRequest& request, v1::ForkImageResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), request.change()));
  KNASTER_ASSIGN_OR_RETURN(const Lease source, call.ReadAny(request.source()));
  if (claim.current().has_value() && !request.change().has_expected_version()) {
    return absl::AlreadyExistsError(
        absl::StrCat("image ", Quote(request.name()), " already exists; delete it, or give its version to replace it"));
  }
  KNASTER_RETURN_IF_ERROR(call.TakeTurn());
  KNASTER_ASSIGN_OR_RETURN(Image copy, Fork(call.device(), source.image));
  *response.mutable_image() = claim.Publish(std::move(copy));
  return absl::OkStatus();
}

absl::Status DeleteImage(Call& call, const v1::DeleteImageRequest& request, v1::DeleteImageResponse& /*response*/) {
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), request.change()));
  KNASTER_RETURN_IF_ERROR(claim.Remove());
  call.state().ledger.DropResultsOf({call.workspace(), request.name()});
  call.state().backend.Trim();
  return absl::OkStatus();
}

absl::Status UploadBuffer(Call& call, const v1::UploadBufferRequest& request, v1::UploadBufferResponse& response) {
  auto bytes = std::make_shared<const Buffer<uint8_t>>(call.columns().Take<uint8_t>("data"));
  KNASTER_RETURN_IF_ERROR(call.device().Wait());
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), request.change()));
  *response.mutable_image() = claim.Publish(BufferImage{std::move(bytes)});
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
  return {MethodOf(GetImage),    MethodOf(ListImages),   MethodOf(ForkImage),
          MethodOf(DeleteImage), MethodOf(UploadBuffer), MethodOf(DownloadBuffer)};
}

}  // namespace knaster::server
