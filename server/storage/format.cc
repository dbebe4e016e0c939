#include "server/storage/format.h"

#include <openssl/sha.h>

#include <bit>
#include <cstring>

#include "absl/crc/crc32c.h"
#include "server/storage/section_io.h"

namespace knaster::storage {
namespace {

constexpr std::array<char, 8> kMagic = {'K', 'N', 'A', 'S', 'T', 'E', 'R', '\x1a'};

// Later formats must keep the magic, the version and the checksum where they are.
struct Head {
  uint32_t Checksum() const { return ChecksumOf({reinterpret_cast<const char*>(this), offsetof(Head, checksum)}); }

  std::array<char, 8> magic;
  uint32_t format_version;
  uint32_t summary_checksum;
  uint64_t summary_offset;
  uint64_t summary_length;
  std::array<char, 476> zeros;
  uint32_t checksum;
};
static_assert(sizeof(Head) == kHeadBytes && std::endian::native == std::endian::little);

bool Within(const Medium& medium, uint64_t offset, uint64_t length) {
  return offset <= medium.size() && length <= medium.size() - offset;
}

}  // namespace

PageDigest DigestOf(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> whole = {};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), whole.data());
  PageDigest digest;
  std::memcpy(digest.data(), whole.data(), digest.size());
  return digest;
}

uint32_t ChecksumOf(std::string_view bytes) { return static_cast<uint32_t>(absl::ComputeCrc32c(bytes)); }

absl::Status ReadRecord(const Medium& medium, const Place& place, google::protobuf::MessageLite& record) {
  if (!Within(medium, place.offset(), place.length())) {
    return Malformed("it is cut short, at ", medium.size(), " bytes");
  }
  std::string bytes(place.length(), '\0');
  KNASTER_RETURN_IF_ERROR(medium.Read(place.offset(), bytes));
  if (ChecksumOf(bytes) == place.crc32c() && record.ParseFromString(bytes)) return absl::OkStatus();
  return Malformed("the record at byte ", place.offset(), " is damaged");
}

absl::Status CheckPage(const Medium& medium, uint64_t offset, uint32_t length) {
  if (length > 0 && length <= kMostPageBytes && Within(medium, offset, length)) return absl::OkStatus();
  return Malformed("there is no page of ", length, " bytes at byte ", offset);
}

std::string HeadFor(const Place& summary) {
  Head head{kMagic, kFormatVersion, summary.crc32c(), summary.offset(), summary.length()};
  head.checksum = head.Checksum();
  return {reinterpret_cast<const char*>(&head), sizeof head};
}

absl::StatusOr<Latest> ReadLatest(const Medium& medium) {
  Head head = {};
  KNASTER_RETURN_IF_ERROR(medium.Read(0, {reinterpret_cast<char*>(&head), std::min(kHeadBytes, medium.size())}));
  if (head.magic != kMagic) return Malformed("it does not begin as a stored image does");
  if (head.checksum != head.Checksum() || head.format_version == 0) return Malformed("its head is damaged");
  if (head.format_version > kFormatVersion) {
    return absl::UnimplementedError(absl::StrCat("it is in format version ", head.format_version,
                                                 ", and this release reads up to version ", kFormatVersion));
  }
  Place place;
  place.set_offset(head.summary_offset);
  place.set_length(head.summary_length);
  place.set_crc32c(head.summary_checksum);
  Latest latest{.format_version = head.format_version, .end = head.summary_offset + head.summary_length};
  KNASTER_RETURN_IF_ERROR(ReadRecord(medium, place, latest.summary));
  const uint64_t version = latest.summary.image().version();
  if (version == 0 || version > INT64_MAX) return Malformed("its image cannot be at version ", version);
  return latest;
}

}  // namespace knaster::storage
