// Client's calls of RegionService.
#include "absl/functional/overload.h"
#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/wire.h"
#include "knaster/v1/regions.pb.h"

namespace knaster::client {
namespace {

using wire::SinkInto;

void Encode(const RegionsView& regions, v1::Regions& out) {
  out.set_pattern(BorrowColumn(regions.pattern));
  out.set_start(BorrowColumn(regions.start));
  out.set_end(BorrowColumn(regions.end));
  wire::Encode(regions.pattern_names, out.mutable_pattern_names());
}

template <typename Request>
Request RequestFor(const RegionSource& source) {
  Request request;
  v1::RegionSource& out = *request.mutable_source();
  std::visit(absl::Overload{[&](const RegionsView& regions) { Encode(regions, *out.mutable_regions()); },
                            [&](const Resident& image) { out.set_image(image.name); },
                            [&](const RegionBuffers& buffers) {
                              out.mutable_buffers()->set_pattern(buffers.pattern);
                              out.mutable_buffers()->set_start(buffers.start);
                              out.mutable_buffers()->set_end(buffers.end);
                            }},
             source);
  return request;
}

template <typename Request, typename Reply>
absl::Status Receive(const Connection& connection, std::string_view method, Request request, Reply& reply,
                     const CallOptions& options, Regions& regions, std::vector<ColumnSink> sinks = {}) {
  sinks.insert(sinks.end(), {SinkInto("regions.pattern", regions.pattern), SinkInto("regions.start", regions.start),
                             SinkInto("regions.end", regions.end)});
  KNASTER_RETURN_IF_ERROR(Exchange(connection, method, std::move(request), reply, options, sinks));
  regions.pattern_names = wire::Take(reply.mutable_regions()->mutable_pattern_names());
  return absl::OkStatus();
}

// Makes a call in the fields that a sort and a merge share.
template <typename Reply, typename Request, typename Options>
absl::Status Transform(const Connection& connection, std::string_view method, Request request, const Options& options,
                       RegionsResult& result, std::vector<ColumnSink> sinks = {}) {
  if (!options.keep.name.empty()) wire::Encode(options.keep, request.mutable_keep());
  request.set_omit_regions(options.omit_regions);
  Reply reply;
  KNASTER_RETURN_IF_ERROR(
      Receive(connection, method, std::move(request), reply, options.call, result.regions, std::move(sinks)));
  result.row_count = reply.row_count();
  if (reply.has_kept()) result.kept = wire::Decode(reply.kept());
  result.statistics = wire::Decode(reply.statistics());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ImageResult> Client::UploadRegions(std::string_view name, const RegionsView& regions,
                                                  const ChangeOptions& options) const {
  v1::UploadRegionsRequest request;
  Encode(regions, *request.mutable_regions());
  return wire::CallChange<v1::UploadRegionsResponse>(connection_, "/knaster.v1.RegionService/UploadRegions", name,
                                                     std::move(request), options);
}

absl::StatusOr<DownloadRegionsResult> Client::DownloadRegions(std::string_view name, const CallOptions& options) const {
  v1::DownloadRegionsRequest request;
  request.set_name(name);
  v1::DownloadRegionsResponse reply;
  DownloadRegionsResult result;
  KNASTER_RETURN_IF_ERROR(Receive(connection_, "/knaster.v1.RegionService/DownloadRegions", std::move(request), reply,
                                  options, result.regions));
  wire::DecodeImageResult(reply, result);
  return result;
}

absl::StatusOr<SortRegionsResult> Client::SortRegions(const RegionSource& source,
                                                      const SortRegionsOptions& options) const {
  auto request = RequestFor<v1::SortRegionsRequest>(source);
  request.set_with_permutation(options.with_permutation);
  SortRegionsResult result;
  KNASTER_RETURN_IF_ERROR(Transform<v1::SortRegionsResponse>(connection_, "/knaster.v1.RegionService/SortRegions",
                                                             std::move(request), options, result,
                                                             {SinkInto("permutation", result.permutation)}));
  return result;
}

absl::StatusOr<ClusterRegionsResult> Client::ClusterRegions(const RegionSource& source,
                                                            const CallOptions& options) const {
  v1::ClusterRegionsResponse reply;
  ClusterRegionsResult result;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.RegionService/ClusterRegions",
                                   RequestFor<v1::ClusterRegionsRequest>(source), reply, options,
                                   {SinkInto("survivor", result.survivor), SinkInto("merged_end", result.merged_end)}));
  result.cluster_count = reply.cluster_count();
  result.statistics = wire::Decode(reply.statistics());
  return result;
}

absl::StatusOr<RegionsResult> Client::MergeRegions(const RegionSource& source,
                                                   const MergeRegionsOptions& options) const {
  RegionsResult result;
  KNASTER_RETURN_IF_ERROR(Transform<v1::MergeRegionsResponse>(connection_, "/knaster.v1.RegionService/MergeRegions",
                                                              RequestFor<v1::MergeRegionsRequest>(source), options,
                                                              result));
  return result;
}

}  // namespace knaster::client
