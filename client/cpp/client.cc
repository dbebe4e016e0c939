// Client's calls about the daemon, images of any kind, and buffers.
#include "client/cpp/client.h"

#include <cstring>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cpp/wire.h"
#include "grpc/health/v1/health.pb.h"
#include "knaster/v1/daemon.pb.h"
#include "knaster/v1/images.pb.h"

namespace knaster::client {
namespace {

constexpr auto kReceiveBuffer = wire::CallDownload<v1::DownloadBufferRequest, v1::DownloadBufferResponse>;
constexpr char kDownloadBuffer[] = "/knaster.v1.ImageService/DownloadBuffer";

WorkspaceInfo Decode(const v1::WorkspaceInfo& workspace) {
  WorkspaceInfo info{workspace.name(), workspace.images(), workspace.size_bytes()};
  if (workspace.has_quota_images()) info.quota_images = workspace.quota_images();
  if (workspace.has_quota_bytes()) info.quota_bytes = workspace.quota_bytes();
  return info;
}

StorageInfo Decode(const v1::StorageInfo& storage) {
  return {.images_on_device = storage.images_on_device(),
          .images_on_host = storage.images_on_host(),
          .images_on_disk = storage.images_on_disk(),
          .durable_images = storage.durable_images(),
          .durable_bytes = storage.durable_bytes(),
          .evicted_host_bytes = storage.evicted_host_bytes(),
          .evicted_disk_bytes = storage.evicted_disk_bytes(),
          .evictions = storage.evictions(),
          .loads = storage.loads(),
          .expirations = storage.expirations(),
          .damaged_files = storage.damaged_files(),
          .mended_files = storage.mended_files()};
}

CallInfo Decode(const v1::CallInfo& call) {
  return {.id = call.id(),
          .method = call.method(),
          .workspace = call.workspace(),
          .age_seconds = call.age_seconds(),
          .memory_bytes = call.memory_bytes(),
          .phase = call.phase(),
          .received_bytes = call.received_bytes(),
          .sent_bytes = call.sent_bytes(),
          .iterations = call.iterations(),
          .rows = call.rows(),
          .request_id = call.request_id(),
          .token_name = call.token_name()};
}

absl::StatusOr<ImageInfo> CallGetImage(const Connection& connection, std::string_view name, bool renew,
                                       const CallOptions& options) {
  v1::GetImageRequest request;
  request.set_name(name);
  request.set_renew(renew);
  v1::GetImageResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Exchange(connection, "/knaster.v1.ImageService/GetImage", std::move(request), reply, options));
  return wire::Decode(reply.image());
}

}  // namespace

absl::StatusOr<Client> Client::Connect(const ConnectOptions& options) {
  KNASTER_ASSIGN_OR_RETURN(Connection connection, Connection::Open(options));
  return Client(std::move(connection));
}

absl::StatusOr<Client> Client::InWorkspace(std::string workspace) const {
  KNASTER_ASSIGN_OR_RETURN(Connection connection, connection_.InWorkspace(std::move(workspace)));
  return Client(std::move(connection));
}

absl::StatusOr<Client> Client::OnDevice(std::string device) const {
  KNASTER_ASSIGN_OR_RETURN(Connection connection, connection_.OnDevice(std::move(device)));
  return Client(std::move(connection));
}

absl::StatusOr<DaemonInfo> Client::GetInfo(const CallOptions& options) const {
  v1::GetInfoResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Exchange(connection_, "/knaster.v1.DaemonService/GetInfo", v1::GetInfoRequest(), reply, options));
  DaemonInfo info{.version = reply.version(),
                  .running_jobs = reply.running_jobs(),
                  .queued_jobs = reply.queued_jobs(),
                  .usage_withheld = reply.usage_withheld(),
                  .workspace = Decode(reply.workspace()),
                  .can_store = reply.can_store(),
                  .storage = Decode(reply.storage())};
  for (const v1::DeviceInfo& device : reply.devices()) {
    info.devices.push_back({wire::Decode(device.backend()), device.name(), device.processors(),
                            device.memory_used_bytes(), device.memory_peak_bytes(), device.memory_limit_bytes(),
                            device.id()});
  }
  for (const v1::CacheInfo& cache : reply.caches()) {
    info.caches.push_back(
        {cache.name(), cache.entries(), cache.size_bytes(), cache.hits(), cache.misses(), cache.evictions()});
  }
  return info;
}

absl::Status Client::CheckHealth(const CallOptions& options) const {
  namespace health = grpc::health::v1;
  health::HealthCheckResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Exchange(connection_, "/grpc.health.v1.Health/Check", health::HealthCheckRequest(), reply, options));
  if (reply.status() == health::HealthCheckResponse::SERVING) return absl::OkStatus();
  return absl::UnavailableError("knasterd is running but not serving");
}

absl::StatusOr<std::vector<WorkspaceInfo>> Client::ListWorkspaces(const CallOptions& options) const {
  std::vector<WorkspaceInfo> workspaces;
  v1::ListWorkspacesResponse reply;
  do {
    v1::ListWorkspacesRequest request;
    request.set_page_token(reply.next_page_token());
    KNASTER_RETURN_IF_ERROR(
        Exchange(connection_, "/knaster.v1.DaemonService/ListWorkspaces", std::move(request), reply, options));
    for (const v1::WorkspaceInfo& workspace : reply.workspaces()) workspaces.push_back(Decode(workspace));
  } while (!reply.next_page_token().empty());
  return workspaces;
}

absl::StatusOr<std::vector<CallInfo>> Client::ListCalls(const CallOptions& options) const {
  std::vector<CallInfo> calls;
  v1::ListCallsResponse reply;
  do {
    v1::ListCallsRequest request;
    request.set_page_token(reply.next_page_token());
    KNASTER_RETURN_IF_ERROR(
        Exchange(connection_, "/knaster.v1.DaemonService/ListCalls", std::move(request), reply, options));
    for (const v1::CallInfo& call : reply.calls()) calls.push_back(Decode(call));
  } while (!reply.next_page_token().empty());
  return calls;
}

absl::Status Client::CancelCall(std::string_view id, const CallOptions& options) const {
  v1::CancelCallRequest request;
  request.set_id(id);
  v1::CancelCallResponse reply;
  return Exchange(connection_, "/knaster.v1.DaemonService/CancelCall", std::move(request), reply, options);
}

absl::StatusOr<ImageInfo> Client::GetImage(std::string_view name, const CallOptions& options) const {
  return CallGetImage(connection_, name, /*renew=*/false, options);
}

absl::StatusOr<ImageInfo> Client::RenewImage(std::string_view name, const CallOptions& options) const {
  return CallGetImage(connection_, name, /*renew=*/true, options);
}

absl::StatusOr<std::vector<ImageInfo>> Client::ListImages(const ListImagesOptions& options) const {
  std::vector<ImageInfo> images;
  v1::ListImagesResponse reply;
  do {
    v1::ListImagesRequest request;
    request.set_prefix(options.prefix);
    request.set_page_token(reply.next_page_token());
    KNASTER_RETURN_IF_ERROR(
        Exchange(connection_, "/knaster.v1.ImageService/ListImages", std::move(request), reply, options.call));
    for (const v1::ImageInfo& image : reply.images()) images.push_back(wire::Decode(image));
  } while (!reply.next_page_token().empty());
  return images;
}

absl::StatusOr<ImageResult> Client::ForkImage(std::string_view source, std::string_view name,
                                              const ChangeOptions& options) const {
  v1::ForkImageRequest request;
  request.set_source(source);
  return wire::CallChange<v1::ForkImageResponse>(connection_, "/knaster.v1.ImageService/ForkImage", name,
                                                 std::move(request), options);
}

absl::StatusOr<Statistics> Client::DeleteImage(std::string_view name, const ChangeOptions& options) const {
  v1::DeleteImageRequest request;
  request.set_name(name);
  wire::Encode(options.change, request.mutable_change());
  v1::DeleteImageResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Exchange(connection_, "/knaster.v1.ImageService/DeleteImage", std::move(request), reply, options.call));
  return wire::Decode(reply.statistics());
}

absl::StatusOr<ImageResult> Client::UploadBuffer(std::string_view name, absl::Span<const uint8_t> data,
                                                 const ChangeOptions& options) const {
  v1::UploadBufferRequest request;
  request.set_data(BorrowColumn(data));
  return wire::CallChange<v1::UploadBufferResponse>(connection_, "/knaster.v1.ImageService/UploadBuffer", name,
                                                    std::move(request), options);
}

absl::StatusOr<DownloadBufferResult> Client::DownloadBuffer(std::string_view name, const CallOptions& options) const {
  DownloadBufferResult result;
  KNASTER_RETURN_IF_ERROR(
      kReceiveBuffer(connection_, kDownloadBuffer, name, wire::SinkInto("data", result.data), options, result));
  return result;
}

absl::StatusOr<ImageResult> Client::DownloadBufferInto(std::string_view name, absl::Span<uint8_t> destination,
                                                       const CallOptions& options) const {
  size_t filled = 0;
  const auto copy = [&](absl::Span<const uint8_t> piece) {
    if (piece.size() > destination.size() - filled) {
      return absl::OutOfRangeError(
          absl::StrCat("buffer \"", name, "\" is longer than the ", destination.size(), " bytes of its destination"));
    }
    std::memcpy(destination.data() + filled, piece.data(), piece.size());
    filled += piece.size();
    return absl::OkStatus();
  };
  return StreamBuffer(name, copy, options);
}

absl::StatusOr<ImageResult> Client::StreamBuffer(std::string_view name,
                                                 const std::function<absl::Status(absl::Span<const uint8_t>)>& consume,
                                                 const CallOptions& options) const {
  ImageResult result;
  KNASTER_RETURN_IF_ERROR(
      kReceiveBuffer(connection_, kDownloadBuffer, name, wire::SinkTo("data", consume), options, result));
  return result;
}

}  // namespace knaster::client
