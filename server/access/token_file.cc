#include "server/access/token_file.h"

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "proto/credentials.h"

namespace knaster::server {
namespace {

// Polling also notices a file that is swapped behind a link, as Kubernetes does with a secret.
constexpr absl::Duration kPollInterval = absl::Milliseconds(250);
constexpr char kWhat[] = "the file of --tokens";

absl::StatusOr<TokenTable> Parse(const absl::StatusOr<std::string>& text) {
  KNASTER_RETURN_IF_ERROR(text.status());
  absl::StatusOr<TokenTable> table = TokenTable::Parse(*text);
  if (table.ok()) return table;
  return absl::Status(table.status().code(), absl::StrCat(kWhat, ", ", table.status().message()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<TokenFile>> TokenFile::Open(const std::string& path, Log& log) {
  std::unique_ptr<TokenFile> file(new TokenFile(path, log));
  const absl::MutexLock lock(file->reading_);
  file->loaded_ = file->Read();
  KNASTER_RETURN_IF_ERROR(file->Load(file->loaded_));
  file->follower_ = std::jthread(&TokenFile::Follow, file.get());
  return file;
}

std::shared_ptr<const TokenTable> TokenFile::table() const {
  const absl::MutexLock lock(mutex_);
  return table_;
}

bool TokenFile::valid() const {
  const absl::MutexLock lock(mutex_);
  return valid_;
}

absl::StatusOr<std::string> TokenFile::Read() const {
  if (std::error_code missing; std::filesystem::is_other(path_, missing)) {
    return absl::InvalidArgumentError(absl::StrCat(kWhat, " is read again and again, so it must be a regular file"));
  }
  return credentials::ReadFile(path_, kWhat);
}

absl::Status TokenFile::Load(const absl::StatusOr<std::string>& text) {
  absl::StatusOr<TokenTable> table = Parse(text);
  const absl::MutexLock lock(mutex_);
  valid_ = table.ok();
  KNASTER_RETURN_IF_ERROR(table.status());
  table_ = std::make_shared<const TokenTable>(*std::move(table));
  log_.Write(table_->size() == 0 ? LogLevel::kWarning : LogLevel::kInfo, "tokens_loaded", {{"tokens", table_->size()}});
  return absl::OkStatus();
}

void TokenFile::LoadOrReport(const absl::StatusOr<std::string>& text) {
  loaded_ = text;
  if (const absl::Status status = Load(text); !status.ok()) {
    log_.Write(LogLevel::kError, "tokens_not_loaded", {{"message", status.message()}});
  }
}

void TokenFile::Reread() {
  const absl::MutexLock lock(reading_);
  LoadOrReport(Read());
}

// A change counts once it has been read twice, since half a line could grant another workspace than the whole.
void TokenFile::Follow() {
  absl::StatusOr<std::string> previous;
  while (!closing_.WaitForNotificationWithTimeout(kPollInterval)) {
    const absl::MutexLock lock(reading_);
    absl::StatusOr<std::string> text = Read();
    if (text == previous && text != loaded_) LoadOrReport(text);
    previous = std::move(text);
  }
}

}  // namespace knaster::server
