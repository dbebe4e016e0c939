// A request's parts, from the client and, when the call begins again for lack of memory, from a record of them.
//
// A small request is kept as gRPC received it. A large one is written to a file, unless the call can safely do without
// a restart, as it can whenever it is the only large one.
#pragma once

#include <memory>
#include <vector>

#include "absl/strings/cord.h"
#include "server/scheduler/memory_arbiter.h"
#include "server/storage/medium.h"
#include "server/transport/channel.h"

namespace knaster::server {

class RequestParts {
 public:
  // `folder` is as for File::OpenUnnamed.
  RequestParts(Channel& channel, Account& account, const std::filesystem::path& folder)
      : channel_(channel), account_(account), folder_(folder) {}

  // As in Channel.
  absl::Status ReadRequired(google::protobuf::Message& part, std::string_view reason);
  // Whether the client has sent anything beyond the parts that were required.
  absl::StatusOr<bool> HasSurplus(google::protobuf::Message& part) { return channel_.Read(part); }

  // The columns' total size, once the request has declared it.
  void Expect(uint64_t bytes) { expected_bytes_ = bytes; }

  void Rewind() { next_ = 0; }

 private:
  struct Kept {
    // Empty for a part that is in the file.
    absl::Cord bytes;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  absl::Status Replay(const Kept& kept, google::protobuf::Message& part) const;
  void Keep(absl::Cord bytes);
  absl::Status WriteToFile(const absl::Cord& bytes);

  Channel& channel_;
  Account& account_;
  const std::filesystem::path& folder_;
  uint64_t expected_bytes_ = UINT64_MAX;
  bool keeping_ = true;
  std::vector<Kept> kept_;
  size_t next_ = 0;
  uint64_t bytes_in_memory_ = 0;
  std::unique_ptr<storage::File> file_;
};

}  // namespace knaster::server
