// The frame of an image's file, as docs/storage.md lays it out: a head, and then pages and records that are only ever
// appended. The head names the latest version, so writing it is what makes a change.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "knaster/stored/v1/records.pb.h"
#include "server/storage/medium.h"

namespace knaster::storage {

using stored::v1::Place;
using stored::v1::Summary;

inline constexpr uint32_t kFormatVersion = 1;
// One sector, which a disk writes whole or not at all.
inline constexpr uint64_t kHeadBytes = 512;
// A list of pages refers to at most this many earlier ones.
inline constexpr uint32_t kLongestChain = 64;

using PageDigest = std::array<char, 16>;
PageDigest DigestOf(std::string_view bytes);

uint32_t ChecksumOf(std::string_view bytes);

struct Page {
  uint64_t offset;
  uint32_t length;
  PageDigest digest;
};

// Where the pages of one version are.
struct Layout {
  uint64_t page_bytes() const;

  std::map<std::string, std::vector<Page>, std::less<>> sections;
  Place list;
  uint32_t chain = 0;
};

struct Latest {
  Summary summary;
  // What lies beyond is of a change that was not made.
  uint64_t end;
};

std::string HeadFor(const Place& summary);

// DATA_LOSS for damage, and UNIMPLEMENTED for a later release's format.
absl::StatusOr<Latest> ReadLatest(const Medium& medium);
absl::StatusOr<Layout> ReadLayout(const Medium& medium, const Summary& summary);

}  // namespace knaster::storage
