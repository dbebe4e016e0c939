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

  // Reads the file now, for an operator who has finished writing it.
  void Reread();

  std::shared_ptr<const TokenTable> table() const;
  // False while the file is missing or wrong. Its last good contents then stay in force.
  bool valid() const;

 private:
  TokenFile(std::string path, Log& log) : path_(std::move(path)), log_(log) {}

  absl::StatusOr<std::string> Read() const;
  absl::Status Load(const absl::StatusOr<std::string>& text);
  void LoadOrReport(const absl::StatusOr<std::string>& text) ABSL_EXCLUSIVE_LOCKS_REQUIRED(reading_);
  void Follow();

  const std::string path_;
  Log& log_;
  // Comes before `mutex_`, and keeps an older reading from overtaking a newer one.
  absl::Mutex reading_;
  absl::StatusOr<std::string> loaded_ ABSL_GUARDED_BY(reading_);
  mutable absl::Mutex mutex_;
  std::shared_ptr<const TokenTable> table_ ABSL_GUARDED_BY(mutex_);
  bool valid_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Notification closing_;
  std::jthread follower_;
};

}  // namespace knaster::server
