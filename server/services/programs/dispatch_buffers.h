// The buffers of one dispatch, from their sources to their results. The steps are called in the order declared.
//
// A resident buffer that is written is first copied, and the copy becomes the next version only when all has gone
// well. `in_place` saves the copy if no fork, reader or unsent reply shares the memory.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "knaster/v1/programs.pb.h"
#include "server/services/programs/image_columns.h"

namespace knaster::server {

class DispatchBuffers {
 public:
  static constexpr int kMostBuffers = 256;

  struct Entry {
    const v1::DispatchBuffer* message;
    // By some step. If the first step to bind it only writes, its contents need not be copied.
    bool bound = false;
    bool written = false;
    bool starts_as_zeros = false;

    std::optional<Catalog::Claim> claim;
    // Null for a column.
    std::shared_ptr<const Buffer<uint8_t>> buffer;
    std::optional<TypedColumn> column;

    // Only the steps that write may change these.
    std::span<uint8_t> bytes() const;
  };

  DispatchBuffers(Call& call, const v1::DispatchRequest& request) : call_(call), request_(request) {}

  absl::Status Declare();

  // Null when the request has no such buffer.
  Entry* Find(const std::string& name);

  // Takes the claims, the leases and the turn, and gives every entry its contents.
  absl::Status Acquire();

  // Gives each resident buffer that is written memory that nothing else reads. The steps must run next.
  absl::Status MakeWritable();

  // The dispatch ends with a commit that succeeds, or else by being abandoned. Resident buffers are then as they were,
  // except those that were to be written in place, which a durable one never is.
  absl::Status Commit(v1::DispatchResponse& response);
  void Abandon();

 private:
  static bool ChangesItsSource(const Entry& entry);
  bool InPlace(const Entry& entry) const;
  absl::Status Claim();
  absl::Status Lease();
  absl::Status Fill();

  Call& call_;
  const v1::DispatchRequest& request_;
  std::vector<Entry> entries_;
  std::map<std::string_view, size_t> by_name_;
  std::map<std::string, ImageColumns> images_;
};

}  // namespace knaster::server
