// Cuts a request into parts, and joins the parts of a reply. Internal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/cpp/exchange.h"

namespace knaster::v1 {
class Framing;
}

namespace knaster::client {

// Takes the bulk out of a large request, which must outlive it, and can then send it any number of times.
class RequestParts {
 public:
  explicit RequestParts(google::protobuf::Message& request);
  ~RequestParts();

  // A failed write means that the call has ended, and the stream's status says why.
  // A request with `framing.receipt` leaves the writes open.
  void Send(Stream& stream, const CallOptions& options);

 private:
  class BulkField;

  google::protobuf::Message& first_part_;
  uint64_t total_bytes_;
  bool with_receipt_;
  std::vector<BulkField> fields_;
};

class ReplyJoiner {
 public:
  ReplyJoiner(google::protobuf::Message& reply, absl::Span<const ColumnSink> sinks, const CallOptions& options);

  absl::Status Add(google::protobuf::Message& part);
  absl::Status Complete();
  // Whether a sink has had a piece that it cannot take back.
  bool handed_over() const { return handed_over_; }
  // Whether the daemon waits for an answer to the latest part.
  bool receipt_due() const { return receipt_due_; }

 private:
  struct Column {
    std::optional<uint64_t> expected_bytes;
    uint64_t received_bytes = 0;
    absl::Cord joined;
  };

  const ColumnSink* SinkFor(std::string_view path) const;
  absl::Status Expect(const v1::Framing& framing);
  absl::Status Append(const std::string& path, absl::Cord bytes);

  google::protobuf::Message& reply_;
  absl::Span<const ColumnSink> sinks_;
  const CallOptions& options_;
  absl::flat_hash_map<std::string, Column> columns_;
  uint64_t expected_bytes_ = 0;
  uint64_t received_bytes_ = 0;
  uint64_t parts_ = 0;
  bool more_ = true;
  bool receipt_due_ = false;
  bool handed_over_ = false;
};

}  // namespace knaster::client
