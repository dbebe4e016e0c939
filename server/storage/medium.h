// What holds the bytes of a stored image: a file, or host memory.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/device/backend.h"
#include "kernels/device/buffer.h"

namespace knaster::storage {

class Medium {
 public:
  virtual ~Medium() = default;

  virtual uint64_t size() const = 0;
  // DATA_LOSS past the end.
  virtual absl::Status Read(uint64_t offset, std::span<char> bytes) const = 0;
  // RESOURCE_EXHAUSTED when there is no room.
  virtual absl::Status Write(uint64_t offset, std::string_view bytes) = 0;
};

inline constexpr std::string_view kDataDirectory = "the data directory";

// For the last system call. Messages may reach any client, so they hold no path.
absl::Status SystemError(std::string_view doing, std::string_view folder = kDataDirectory);

absl::Status Rename(const std::filesystem::path& from, const std::filesystem::path& to);
absl::Status SyncFolder(const std::filesystem::path& path);

class File final : public Medium {
 public:
  // `flags` are those of open(2). A folder can be opened to sync it.
  static absl::StatusOr<std::unique_ptr<File>> Open(const std::filesystem::path& path, int flags);
  // A new file that goes when it is closed. An empty `folder` stands for the system's temporary one.
  static absl::StatusOr<std::unique_ptr<File>> OpenUnnamed(const std::filesystem::path& folder);

  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override;

  uint64_t size() const override { return size_; }
  absl::Status Read(uint64_t offset, std::span<char> bytes) const override;
  absl::Status Write(uint64_t offset, std::string_view bytes) override;
  absl::Status Truncate(uint64_t size);
  absl::Status Sync() const;
  // Leaves out the file's times, so that bytes written in place need no entry in the file system's journal.
  absl::Status SyncData() const;
  // Everything on the file system that holds it.
  absl::Status SyncFileSystem() const;
  // The next reads then show what the disk holds, and not what the kernel remembers.
  void DropFromCache() const;
  // Until the file is closed. False when another process has it.
  absl::StatusOr<bool> TryLock() const;

 private:
  explicit File(int descriptor) : descriptor_(descriptor) {}

  const int descriptor_;
  uint64_t size_ = 0;
  // For messages.
  std::string_view folder_ = kDataDirectory;
};

class HostMemory final : public Medium {
 public:
  // `host` is the CPU's back end, whose budget pays for the bytes.
  explicit HostMemory(Backend& host, Buffer<uint8_t> bytes = {})
      : host_(host), size_(bytes.size()), bytes_(std::move(bytes)) {}

  uint64_t size() const override { return size_; }
  absl::Status Read(uint64_t offset, std::span<char> bytes) const override;
  // It grows in small steps and, once it is large, without a copy, so it can fill nearly all of the budget.
  absl::Status Write(uint64_t offset, std::string_view bytes) override;

  std::string_view view() const { return {reinterpret_cast<const char*>(bytes_.data()), size_}; }
  Buffer<uint8_t> Release() &&;

 private:
  Backend& host_;
  uint64_t size_;
  Buffer<uint8_t> bytes_;
};

}  // namespace knaster::storage
