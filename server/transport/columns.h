// Receives a request: its columns go straight into buffers, and the rest is joined into one message.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/strings/cord.h"
#include "kernels/device/device.h"
#include "server/storage/spool.h"
#include "server/transport/request_digest.h"
#include "server/transport/request_parts.h"

namespace knaster::server {

class Columns {
 public:
  // What is not a column, such as names, is held as protobuf holds it. This bounds it below protobuf's own limits.
  static constexpr uint64_t kMostOtherBytes = uint64_t{4} << 30;

  Columns(AnyDevice& device, Backend& host) : device_(&device), host_(host), other_bytes_(host.budget()) {}

  // Before Receive, for a request whose one column is a file: it goes to `spool()`, and not to the device.
  void UseSpool(std::unique_ptr<storage::Spool> spool) { spool_ = std::move(spool); }
  const storage::Spool& spool() const { return *spool_; }

  // Reads to the end of the client's messages, of which `part` is the first. `digest` gets the columns, and may be
  // null. INVALID_ARGUMENT if they are cut off or not as they declared.
  absl::Status Receive(RequestParts& parts, google::protobuf::Message& part, google::protobuf::Message& request,
                       RequestDigest* digest);

  // The column at a dotted path, empty if it was not sent. One that is no whole number of items fails the device.
  template <typename T>
  Buffer<T> Take(const std::string& path) {
    return TakeBytes(path, sizeof(T)).template As<T>();
  }

  // From the CPU, with the columns that have not been taken.
  void MoveTo(AnyDevice& device);

  const absl::Status& status() const { return device_->status(); }
  uint64_t total_bytes() const { return total_bytes_; }
  // The request set `framing.receipt`.
  bool offers_receipt() const { return offers_receipt_; }

 private:
  struct Column {
    Buffer<uint8_t> bytes;
    uint64_t size = 0;
    std::optional<uint64_t> declared;
    // A column of several parts whose size was not declared gathers here, where it can grow without a second copy.
    std::unique_ptr<storage::HostMemory> gathered;
  };

  absl::Status Declare(const google::protobuf::Message& request, const std::string& path, uint64_t size);
  absl::Status Append(const std::string& path, const absl::Cord& bytes, bool is_only_part);
  absl::Status Complete();
  Buffer<uint8_t> TakeBytes(const std::string& path, size_t item_bytes);

  AnyDevice* device_;
  Backend& host_;
  Reservation other_bytes_;
  std::unique_ptr<storage::Spool> spool_;
  bool offers_receipt_ = false;
  std::map<std::string, Column> columns_;
  uint64_t total_bytes_ = 0;
};

}  // namespace knaster::server
