#include "server/transport/request_parts.h"

#include "base/status_macros.h"
#include "proto/framing.h"

namespace knaster::server {
namespace {

// No budget counts these, like the parts that wait in gRPC.
constexpr uint64_t kMostKeptInMemory = 2 * framing::kPartBytes;

}  // namespace

absl::Status RequestParts::ReadRequired(google::protobuf::Message& part, std::string_view reason) {
  if (next_ < kept_.size()) return Replay(kept_[next_++], part);
  absl::Cord bytes;
  KNASTER_RETURN_IF_ERROR(channel_.ReadRequired(part, reason, keeping_ ? &bytes : nullptr));
  if (keeping_) Keep(std::move(bytes));
  next_ = kept_.size();
  return absl::OkStatus();
}

absl::Status RequestParts::Replay(const Kept& kept, google::protobuf::Message& part) const {
  absl::Cord bytes = kept.bytes;
  if (kept.size > 0) {
    std::string read(kept.size, '\0');
    KNASTER_RETURN_IF_ERROR(file_->Read(kept.offset, read));
    bytes = std::move(read);
  }
  return part.ParseFromString(bytes) ? absl::OkStatus() : absl::InternalError("a kept part of the request is damaged");
}

void RequestParts::Keep(absl::Cord bytes) {
  if (bytes_in_memory_ < kMostKeptInMemory) {
    bytes_in_memory_ += bytes.size();
    kept_.push_back({std::move(bytes)});
    return;
  }
  if (file_ != nullptr || !account_.ForbidRestartIfSafe(expected_bytes_)) {
    if (WriteToFile(bytes).ok()) return;
    // It has been told to yield, and so will read no further part before it begins again.
    if (!account_.ForbidRestart()) return kept_.push_back({std::move(bytes)});
  }
  keeping_ = false;
  kept_.clear();
  file_.reset();
}

absl::Status RequestParts::WriteToFile(const absl::Cord& bytes) {
  if (file_ == nullptr) {
    KNASTER_ASSIGN_OR_RETURN(file_, storage::File::OpenUnnamed(folder_));
  }
  const uint64_t offset = file_->size();
  for (const std::string_view fragment : bytes.Chunks()) KNASTER_RETURN_IF_ERROR(file_->Write(file_->size(), fragment));
  kept_.push_back({.offset = offset, .size = bytes.size()});
  return absl::OkStatus();
}

}  // namespace knaster::server
