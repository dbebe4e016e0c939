#include "server/storage/retired_names.h"

#include <fcntl.h>

#include <cstring>

#include "base/status_macros.h"
#include "server/storage/format.h"

namespace knaster::storage {
namespace {

// The file is written anew once it is twice what it then was and this much more.
constexpr uint64_t kRetiredSlackBytes = uint64_t{1} << 20;
// Far above a record with the longest names and the most ids.
constexpr uint32_t kLongestRetiredRecord = 16 << 10;

struct RecordHead {
  uint32_t length;
  uint32_t crc32c;
};

void AppendFramed(const Retired& record, std::string& bytes) {
  const std::string body = record.SerializeAsString();
  const RecordHead head{static_cast<uint32_t>(body.size()), ChecksumOf(body)};
  bytes.append(reinterpret_cast<const char*>(&head), sizeof head).append(body);
}

// Takes a whole record off the front of `bytes`, if one is there.
bool TakeFramed(std::string_view& bytes, Retired& record) {
  RecordHead head{};
  std::memcpy(&head, bytes.data(), sizeof head);
  const std::string_view body = bytes.substr(sizeof head, head.length);
  if (head.length == 0 || head.length > kLongestRetiredRecord || body.size() != head.length ||
      ChecksumOf(body) != head.crc32c || !record.ParseFromString(body)) {
    return false;
  }
  bytes.remove_prefix(sizeof head + body.size());
  return true;
}

}  // namespace

absl::Status RetiredNames::Open(const std::filesystem::path& path) {
  const absl::MutexLock lock(writing_);
  path_ = path;
  absl::StatusOr<std::unique_ptr<File>> file = File::Open(path, O_RDWR);
  if (absl::IsNotFound(file.status())) return absl::OkStatus();
  KNASTER_RETURN_IF_ERROR(file.status());
  std::string bytes((*file)->size(), '\0');
  KNASTER_RETURN_IF_ERROR((*file)->Read(0, bytes));
  // A torn or damaged record is passed over a byte at a time, so that it costs no other.
  Retired record;
  for (std::string_view rest = bytes; rest.size() > sizeof(RecordHead);) {
    if (TakeFramed(rest, record)) {
      Remember(record);
    } else {
      rest.remove_prefix(1);
    }
  }
  file_ = *std::move(file);
  return absl::OkStatus();
}

Retired RetiredNames::Find(const std::string& workspace, const std::string& name) const {
  const absl::MutexLock lock(mutex_);
  if (const auto own = by_name_.find(Key(workspace, name)); own != by_name_.end()) return *own->second;
  Retired record;
  record.set_workspace(workspace);
  record.set_name(name);
  if (const auto folded = folded_versions_.find(workspace); folded != folded_versions_.end()) {
    record.set_version(folded->second);
  }
  return record;
}

void RetiredNames::ForEach(absl::FunctionRef<void(const Retired&)> visit) const {
  const absl::MutexLock lock(mutex_);
  for (const Retired& record : by_age_) visit(record);
}

absl::Status RetiredNames::Add(const Retired& record, Survives survives) {
  const absl::MutexLock lock(writing_);
  Remember(record);
  if (path_.empty()) return absl::OkStatus();
  const bool appends = file_ != nullptr && file_->size() <= 2 * rewritten_bytes_ + kRetiredSlackBytes;
  absl::Status status = appends ? Append(record, survives) : Rewrite();
  if (!status.ok()) file_.reset();
  return status;
}

void RetiredNames::Remember(const Retired& record) {
  const absl::MutexLock lock(mutex_);
  const auto fold = [&](const Retired& old) {
    uint64_t& version = folded_versions_[old.workspace()];
    version = std::max(version, old.version());
  };
  const auto forget = [&](std::list<Retired>::iterator old) {
    request_ids_ -= old->request_ids_size();
    by_name_.erase(Key(old->workspace(), old->name()));
    by_age_.erase(old);
  };
  if (record.name().empty()) return fold(record);
  const Key key(record.workspace(), record.name());
  if (const auto old = by_name_.find(key); old != by_name_.end()) forget(old->second);
  by_name_.emplace(key, by_age_.insert(by_age_.end(), record));
  request_ids_ += record.request_ids_size();
  while (by_age_.size() > kMostNames || request_ids_ > kMostRequestIds) {
    fold(by_age_.front());
    forget(by_age_.begin());
  }
}

absl::Status RetiredNames::Append(const Retired& record, Survives survives) {
  std::string bytes;
  AppendFramed(record, bytes);
  KNASTER_RETURN_IF_ERROR(file_->Write(file_->size(), bytes));
  return survives == Survives::kLossOfPower ? file_->Sync() : absl::OkStatus();
}

absl::Status RetiredNames::Rewrite() {
  std::string bytes;
  {
    const absl::ReaderMutexLock lock(mutex_);
    for (const auto& [workspace, version] : folded_versions_) {
      Retired folded;
      folded.set_workspace(workspace);
      folded.set_version(version);
      AppendFramed(folded, bytes);
    }
    for (const Retired& record : by_age_) AppendFramed(record, bytes);
  }
  const std::filesystem::path unfinished = std::filesystem::path(path_) += ".new";
  KNASTER_ASSIGN_OR_RETURN(file_, File::Open(unfinished, O_WRONLY | O_CREAT | O_TRUNC));
  KNASTER_RETURN_IF_ERROR(file_->Write(0, bytes));
  KNASTER_RETURN_IF_ERROR(file_->Sync());
  KNASTER_RETURN_IF_ERROR(Rename(unfinished, path_));
  rewritten_bytes_ = bytes.size();
  return SyncFolder(path_.parent_path());
}

}  // namespace knaster::storage
