// Conversions between the library's plain types and the messages that all services share. Internal.
#pragma once

#include <bit>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/huge_pages.h"
#include "client/cpp/exchange.h"
#include "client/cpp/options.h"
#include "client/cpp/results.h"
#include "knaster/v1/common.pb.h"

namespace knaster::client::wire {

static_assert(std::endian::native == std::endian::little, "columns travel as they lie in memory");

using Strings = google::protobuf::RepeatedPtrField<std::string>;

void Encode(absl::Span<const std::string> strings, Strings* out);
void Encode(const IdsView& ids, v1::Ids* out);
void Encode(const RetentionChange& retention, v1::Retention* out);
void Encode(const Change& change, v1::Change* out);
void Encode(const Keep& keep, v1::Keep* out);
v1::IdFormat IdFormat(bool as_names);

std::vector<std::string> Take(Strings* strings);
Backend Decode(v1::Backend backend);
ImageInfo Decode(const v1::ImageInfo& image);
Statistics Decode(const v1::Statistics& statistics);

template <typename Reply>
void DecodeImageResult(const Reply& reply, ImageResult& result) {
  result.image = Decode(reply.image());
  result.statistics = Decode(reply.statistics());
}

// Calls a method that changes an image and answers with nothing else.
template <typename Reply, typename Request>
absl::StatusOr<ImageResult> CallChange(const Connection& connection, std::string_view method, std::string_view name,
                                       Request request, const ChangeOptions& options) {
  request.set_name(name);
  Encode(options.change, request.mutable_change());
  Reply reply;
  if (absl::Status status = Exchange(connection, method, std::move(request), reply, options.call); !status.ok()) {
    return status;
  }
  return ImageResult{Decode(reply.image()), Decode(reply.statistics())};
}

// Calls a method that answers with an image and one column.
template <typename Request, typename Reply>
absl::Status CallDownload(const Connection& connection, std::string_view method, std::string_view name,
                          const ColumnSink& sink, const CallOptions& options, ImageResult& result) {
  Request request;
  request.set_name(name);
  Reply reply;
  absl::Status status = Exchange(connection, method, std::move(request), reply, options, {sink});
  DecodeImageResult(reply, result);
  return status;
}

// Hands each piece of a column to `consume`, which must outlive the sink.
inline ColumnSink SinkTo(std::string path, const std::function<absl::Status(absl::Span<const uint8_t>)>& consume) {
  const auto append = [&consume](std::string_view piece) {
    return consume({reinterpret_cast<const uint8_t*>(piece.data()), piece.size()});
  };
  return {.path = std::move(path), .append = append};
}

// Receives a column straight into `values`.
template <typename T>
ColumnSink SinkInto(std::string path, std::vector<T>& values) {
  const auto expect = [&values](uint64_t bytes) {
    if (bytes / sizeof(T) > values.max_size()) return absl::DataLossError("the reply announces an impossible size");
    ReserveHugePages(values, bytes / sizeof(T));
    return absl::OkStatus();
  };
  const auto filled = std::make_shared<size_t>(0);
  // Growing by one piece at a time keeps resize's zeros in the cache, where the copy overwrites them.
  const auto append = [&values, filled](std::string_view piece) {
    values.resize((*filled + piece.size() + sizeof(T) - 1) / sizeof(T));
    std::memcpy(reinterpret_cast<char*>(values.data()) + *filled, piece.data(), piece.size());
    *filled += piece.size();
    return absl::OkStatus();
  };
  const auto restart = [&values, filled] {
    values.clear();
    *filled = 0;
  };
  return {std::move(path), expect, append, restart};
}

}  // namespace knaster::client::wire
