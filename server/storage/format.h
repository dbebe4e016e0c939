// The frame of an image's file, as docs/storage.md lays it out: a head, and then pages and records that are only ever
// appended. The head names the latest version, so writing it is what makes a change.
#pragma once

#include <array>
#include <string>

#include "knaster/stored/v1/records.pb.h"
#include "server/storage/medium.h"

namespace knaster::storage {

using stored::v1::Place;
using stored::v1::Summary;

inline constexpr uint32_t kFormatVersion = 3;
// One sector, which a disk writes whole or not at all.
inline constexpr uint64_t kHeadBytes = 512;

using PageDigest = std::array<char, 16>;
PageDigest DigestOf(std::string_view bytes);

uint32_t ChecksumOf(std::string_view bytes);

// Both give DATA_LOSS for what lies outside the file, or cannot be a record or a page.
absl::Status ReadRecord(const Medium& medium, const Place& place, google::protobuf::MessageLite& record);
absl::Status CheckPage(const Medium& medium, uint64_t offset, uint32_t length);

struct Latest {
  uint32_t format_version;
  Summary summary;
  // What lies beyond is of a change that was not made.
  uint64_t end;
};

std::string HeadFor(const Place& summary);

// DATA_LOSS for damage, and UNIMPLEMENTED for a later release's format.
absl::StatusOr<Latest> ReadLatest(const Medium& medium);

}  // namespace knaster::storage
