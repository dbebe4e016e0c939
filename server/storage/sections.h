// What a stored image consists of: named sections of bytes, each cut into pages. A page that the previous version of
// the section also had is not written again, so a writer cuts where an edit leaves most pages as they were.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace knaster::storage {

// The usual size, and the greatest.
inline constexpr size_t kPageBytes = size_t{8} << 10;
inline constexpr size_t kMostPageBytes = size_t{64} << 10;

// Like a device, it remembers its first failure and then does nothing.
class SectionWriter {
 public:
  virtual ~SectionWriter() = default;

  // Each name comes once. The pages that follow are this section's.
  virtual void Begin(std::string_view name) = 0;

  // Of 1 to kMostPageBytes bytes.
  virtual void AddPage(std::string_view bytes) = 0;

  // Adds the pages that the previous version has at the next `count` places of this section, which the caller knows to
  // be unchanged. False, and nothing is added, when it has not that many.
  virtual bool KeepPages(uint64_t count) = 0;

  // Keeps every section of the previous version whose name begins with `prefix`, which the caller knows to be
  // unchanged, at a cost that does not grow with their number. One that is also begun, before or after, is replaced.
  // The current section stays open. False, and nothing is kept, when there is no such section or no previous version to
  // build on: the caller must then write them anew.
  virtual bool KeepSections(std::string_view /*prefix*/) { return false; }

  virtual const absl::Status& status() const = 0;
};

// The bytes are those that were written, but anyone may have written them.
class SectionReader {
 public:
  virtual ~SectionReader() = default;

  // A section that is absent is empty. All sections together are no longer than their file.
  virtual uint64_t SizeOf(std::string_view name) const = 0;

  // Gives the section in order, in pieces of any size up to about 1 MiB. DATA_LOSS when it is damaged.
  virtual absl::Status Read(std::string_view name, absl::FunctionRef<absl::Status(std::string_view)> consume) const = 0;
};

}  // namespace knaster::storage
