// The file of one version, produced front to back and never held whole. Its head gives the place and the checksum of
// its last record, so the sections are written twice: once to learn those, and once for their bytes.
#pragma once

#include <string>

#include "server/storage/page_writer.h"

namespace knaster::storage {

class StreamedFile {
 public:
  using Sink = absl::FunctionRef<absl::Status(std::string_view)>;

  static absl::StatusOr<StreamedFile> Measure(Summary summary, WriteSections write);

  uint64_t size() const { return head_.size() + page_bytes_ + records_.size(); }

  // `write` must give the same pages as it gave to Measure.
  absl::Status Produce(WriteSections write, Sink sink) const;

 private:
  std::string head_;
  uint64_t page_bytes_ = 0;
  // All that follows the pages.
  std::string records_;
};

}  // namespace knaster::storage
