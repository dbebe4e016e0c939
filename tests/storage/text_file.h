// A stored image in a string, for tests that read, damage or forge its bytes.
#pragma once

#include <cstring>
#include <map>
#include <string>

#include "server/storage/page_reader.h"
#include "server/storage/section_io.h"
#include "tests/client/checks.h"

namespace knaster::storage {

using Sections = std::map<std::string, std::string>;

// Those of the latest version. None is empty.
inline absl::StatusOr<Sections> SectionsOf(const Medium& medium) {
  KNASTER_ASSIGN_OR_RETURN(const Latest latest, ReadLatest(medium));
  KNASTER_ASSIGN_OR_RETURN(const Layout layout, ReadLayout(medium, latest));
  const PageReader reader(medium, layout);
  Sections sections;
  for (const Section& section : layout.sections.Entries()) {
    EXPECT_LE(reader.SizeOf(section.name), medium.size());
    KNASTER_ASSIGN_OR_RETURN(sections[section.name], ReadBytes(reader, section.name));
  }
  return sections;
}

class TextFile final : public Medium {
 public:
  explicit TextFile(std::string text = "") : bytes(std::move(text)) {}

  uint64_t size() const override { return bytes.size(); }

  absl::Status Read(uint64_t offset, std::span<char> to) const override {
    if (offset > size() || to.size() > size() - offset) return absl::DataLossError("cut short");
    bytes.copy(to.data(), to.size(), offset);
    return absl::OkStatus();
  }

  absl::Status Write(uint64_t offset, std::string_view from) override {
    bytes.resize(std::max(size(), offset + from.size()));
    bytes.replace(offset, from.size(), from);
    return absl::OkStatus();
  }

  Place Append(const google::protobuf::MessageLite& record) {
    const std::string text = record.SerializeAsString();
    Place place;
    place.set_offset(size());
    place.set_length(text.size());
    place.set_crc32c(ChecksumOf(text));
    bytes += text;
    return place;
  }

  // Appends the summary, and has the head name it.
  void Commit(const Summary& summary, uint32_t format_version = kFormatVersion) {
    constexpr size_t kVersionPlace = 8;
    constexpr size_t kChecksumPlace = kHeadBytes - sizeof(uint32_t);
    std::string head = HeadFor(Append(summary));
    std::memcpy(&head[kVersionPlace], &format_version, sizeof format_version);
    const uint32_t checksum = ChecksumOf(head.substr(0, kChecksumPlace));
    std::memcpy(&head[kChecksumPlace], &checksum, sizeof checksum);
    bytes.replace(0, head.size(), head);
  }

  std::string bytes;
};

}  // namespace knaster::storage
