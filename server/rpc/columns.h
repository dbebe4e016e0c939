// Receives a request: its columns go straight into buffers, and the rest is joined into one message.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/strings/cord.h"
#include "kernels/device/device.h"
#include "server/rpc/channel.h"

namespace knaster::server {

class Columns {
 public:
  // What is not a column, such as names, is held as protobuf holds it. This bounds it below protobuf's own limits.
  static constexpr uint64_t kMostOtherBytes = uint64_t{4} << 30;

  Columns(AnyDevice& device, MemoryBudget& host_budget) : device_(&device), other_bytes_(host_budget) {}

  // Reads to the end of the client's messages, of which `part` is the first.
  // INVALID_ARGUMENT if they are cut off or not as they declared.
  absl::Status Receive(Channel& channel, google::protobuf::Message& part, google::protobuf::Message& request);

  // The column at a dotted path, empty if it was not sent. One that is no whole number of items fails the device.
  template <typename T>
  Buffer<T> Take(const std::string& path) {
    return TakeBytes(path, sizeof(T)).template As<T>();
  }

  // From the CPU, with the columns that have not been taken.
  void MoveTo(AnyDevice& device);

  const absl::Status& status() const { return device_->status(); }
  uint64_t total_bytes() const { return total_bytes_; }

 private:
  struct Column {
    Buffer<uint8_t> bytes;
    uint64_t size = 0;
    std::optional<uint64_t> declared;
  };

  absl::Status Declare(const google::protobuf::Message& request, const std::string& path, uint64_t size);
  void Append(const std::string& path, const absl::Cord& bytes);
  absl::Status CheckComplete() const;
  Buffer<uint8_t> TakeBytes(const std::string& path, size_t item_bytes);

  AnyDevice* device_;
  Reservation other_bytes_;
  std::map<std::string, Column> columns_;
  uint64_t total_bytes_ = 0;
};

}  // namespace knaster::server
