// The tokens that are in force, which follow their file. Thread-safe.
#pragma once

#include <memory>
#include <string>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "server/access/token_table.h"
#include "server/observe/log.h"

namespace knaster::server {

class TokenFile {
 public:
  static absl::StatusOr<std::unique_ptr<TokenFile>> Open(const std::string& path, Log& log);
  ~TokenFile() { closing_.Notify(); }

  std::shared_ptr<const TokenTable> table() const;
  // False while the file is missing or wrong. Its last good contents then stay in force.
  bool valid() const;

 private:
  TokenFile(std::string path, Log& log) : path_(std::move(path)), log_(log) {}

  absl::StatusOr<std::string> Read() const;
  absl::Status Load(const absl::StatusOr<std::string>& text);
  void Follow(absl::StatusOr<std::string> loaded);

  const std::string path_;
  Log& log_;
  mutable absl::Mutex mutex_;
  std::shared_ptr<const TokenTable> table_ ABSL_GUARDED_BY(mutex_);
  bool valid_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Notification closing_;
  std::jthread follower_;
};

}  // namespace knaster::server
