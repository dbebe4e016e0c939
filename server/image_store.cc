#include "server/image_store.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/exit_status.h"

namespace knaster::server {
namespace {

std::string Counted(uint64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

// No call may be answered after this, since what is in memory may differ from what the next start finds.
[[noreturn]] void ExitForDiskFault(const absl::Status& cause) {
  const std::string line =
      absl::StrCat("knasterd: the disk failed within a change, and only a new start can tell what ",
                   "it holds: ", cause.message(), "\n");
  // In case standard error is full, and nobody reads it.
  alarm(1);
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
  _exit(kDiskFault);
}

}  // namespace

absl::StatusOr<ImageStore> ImageStore::Open(const Options& options, Log& log) {
  ImageStore store;
  const std::string& folder = options.programs.data_folder;
  if (folder.empty()) return store;
  const auto on_damage = [&log](const std::string& file, const absl::Status& cause) {
    log.Write(LogLevel::kError, "file_damaged", {{"file", file}, {"message", cause.message()}});
  };
  KNASTER_ASSIGN_OR_RETURN(store.directory,
                           storage::DataDirectory::Open(folder, {on_damage, ExitForDiskFault}, store.found));
  store.report.push_back(absl::StrCat("found ", Counted(store.found.size(), "durable image"), " in ", folder));
  if (const uint64_t damaged = store.directory->damaged_files(); damaged > 0) {
    store.report.push_back(absl::StrCat(Counted(damaged, "damaged file"), " set aside in ", folder, "/damaged"));
  }
  return store;
}

Catalog::Settings ImageStore::CatalogSettings(const Options& options, Backend& host, Log& log) const {
  const auto report = [&log](LogLevel level, const char* event) {
    return [&log, level, event](const ImageKey& key, const absl::Status& cause) {
      log.Write(level, event, {{"workspace", key.workspace}, {"image", key.name}, {"message", cause.message()}});
    };
  };
  return {.host = host,
          .directory = directory.get(),
          .quotas = options.quotas,
          .check_interval = absl::ToChronoNanoseconds(options.check_interval),
          .on_expiry =
              [&log](const ImageKey& key) {
                log.Write(LogLevel::kInfo, "image_expired", {{"workspace", key.workspace}, {"image", key.name}});
              },
          .on_failed_eviction = report(LogLevel::kWarning, "eviction_failed"),
          .on_mend = report(LogLevel::kWarning, "file_mended"),
          .on_failed_mend = report(LogLevel::kError, "file_not_mended")};
}

}  // namespace knaster::server
