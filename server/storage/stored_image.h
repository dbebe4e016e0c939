// One version of an image, away from every device. One thread at a time may use it, and any may check it.
#pragma once

#include <atomic>
#include <optional>

#include "server/storage/page_writer.h"

namespace knaster::storage {

using ReadSections = absl::FunctionRef<absl::Status(const Summary&, const SectionReader&)>;

// Gives `read` the latest version in the file. DATA_LOSS when it is damaged.
absl::Status ReadFile(const Medium& medium, ReadSections read);

class StoredImage {
 public:
  enum class Kind : uint8_t {
    kOnHost,
    // In a file that goes when this object does.
    kEvicted,
    kDurable,
  };

  static absl::StatusOr<std::unique_ptr<StoredImage>> WriteToHost(Backend& host, Summary summary, WriteSections write);

  explicit StoredImage(HostMemory memory) : kind_(Kind::kOnHost), size_(memory.size()), memory_(std::move(memory)) {}
  StoredImage(const StoredImage&) = delete;
  StoredImage& operator=(const StoredImage&) = delete;
  ~StoredImage();

  Kind kind() const { return kind_; }
  uint64_t size() const { return size_; }

  // DATA_LOSS when it is damaged or gone.
  absl::Status Read(ReadSections read);

  // Of a durable one: whether nothing else has written to its file, moved it or removed it, as far as its times show.
  bool LooksUntouched() const { return StampNow() == stamp_; }

  // Of a durable one: reads all of its file from the disk, which must have `version` or a later one. It gives up, with
  // no error, when `keep_going` says so.
  absl::Status Check(uint64_t version, absl::FunctionRef<bool()> keep_going);

  // Frees what the next change would need to append to the file. Reading it again brings that back.
  void ForgetLayout() { layout_.reset(); }

 private:
  friend class DataDirectory;

  StoredImage(Kind kind, std::filesystem::path path, uint64_t size)
      : kind_(kind), path_(std::move(path)), size_(size) {}

  absl::StatusOr<std::unique_ptr<File>> Open() const;
  // A hash of the file's identity, size and times.
  size_t StampNow() const;

  const Kind kind_;
  const std::filesystem::path path_;
  uint64_t size_;
  std::optional<HostMemory> memory_;
  std::optional<Layout> layout_;
  // From when the file was last written or found sound.
  std::atomic<size_t> stamp_ = 0;
};

}  // namespace knaster::storage
