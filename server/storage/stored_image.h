// One version of an image, away from every device. One thread at a time may use it.
#pragma once

#include <optional>

#include "server/storage/page_writer.h"

namespace knaster::storage {

using ReadSections = absl::FunctionRef<absl::Status(const Summary&, const SectionReader&)>;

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

  // Frees what the next change would need to append to the file. Reading it again brings that back.
  void ForgetLayout() { layout_.reset(); }

 private:
  friend class DataDirectory;

  StoredImage(Kind kind, std::filesystem::path path, uint64_t size)
      : kind_(kind), path_(std::move(path)), size_(size) {}

  absl::Status ReadFrom(const Medium& medium, ReadSections read);

  const Kind kind_;
  const std::filesystem::path path_;
  uint64_t size_;
  std::optional<HostMemory> memory_;
  std::optional<Layout> layout_;
};

}  // namespace knaster::storage
