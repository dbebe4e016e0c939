// Bytes of one call that may be too many for memory. A few stay there, and more go to a file without a name.
#pragma once

#include "server/storage/medium.h"

namespace knaster::storage {

class Spool final : public Medium {
 public:
  struct Limits {
    uint64_t in_memory;
    uint64_t in_all;
  };

  // `host` pays for the memory. An empty `folder` stands for the system's temporary one.
  Spool(Backend& host, Limits limits, std::filesystem::path folder)
      : limits_(limits), folder_(std::move(folder)), medium_(std::make_unique<HostMemory>(host)) {}

  // Lets a spool that will be long begin in its file, and refuses at once one that will be too long.
  absl::Status Expect(uint64_t bytes);

  uint64_t size() const override { return medium_->size(); }
  absl::Status Read(uint64_t offset, std::span<char> bytes) const override { return medium_->Read(offset, bytes); }
  absl::Status Write(uint64_t offset, std::string_view bytes) override;

 private:
  const Limits limits_;
  const std::filesystem::path folder_;
  std::unique_ptr<Medium> medium_;
  bool in_file_ = false;
};

}  // namespace knaster::storage
