// The sections of one version in a file. Each page is checked as it is read.
#pragma once

#include "server/storage/layout.h"
#include "server/storage/sections.h"

namespace knaster::storage {

class PageReader final : public SectionReader {
 public:
  PageReader(const Medium& medium, const Layout& layout) : medium_(medium), layout_(layout) {}

  uint64_t SizeOf(std::string_view name) const override;
  absl::Status Read(std::string_view name, absl::FunctionRef<absl::Status(std::string_view)> consume) const override;

 private:
  const Medium& medium_;
  const Layout& layout_;
};

}  // namespace knaster::storage
