#include "server/storage/format.h"

#include <openssl/sha.h>

#include <bit>
#include <cstring>

#include "absl/crc/crc32c.h"
#include "server/storage/section_io.h"

namespace knaster::storage {
namespace {

using stored::v1::PageList;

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

absl::Status ReadRecord(const Medium& medium, const Place& place, google::protobuf::MessageLite& record) {
  if (!Within(medium, place.offset(), place.length())) {
    return Malformed("it is cut short, at ", medium.size(), " bytes");
  }
  std::string bytes(place.length(), '\0');
  KNASTER_RETURN_IF_ERROR(medium.Read(place.offset(), bytes));
  if (ChecksumOf(bytes) == place.crc32c() && record.ParseFromString(bytes)) return absl::OkStatus();
  return Malformed("the record at byte ", place.offset(), " is damaged");
}

// A version has no more pages than the lists so far have spelled out, so a small file cannot unfold into a large one.
class ListReader {
 public:
  explicit ListReader(const Medium& medium) : medium_(medium) {}

  absl::StatusOr<Layout> Apply(const PageList& list, const Layout& previous) {
    Layout layout;
    uint64_t kept = 0;
    const uint64_t most_kept = spelled_out_;
    for (const stored::v1::Section& section : list.sections()) {
      const auto old = previous.sections.find(section.name());
      const std::span<const Page> old_pages = old == previous.sections.end() ? std::span<const Page>() : old->second;
      std::vector<Page>& pages = layout.sections[section.name()];
      for (const stored::v1::Run& run : section.runs()) {
        kept += run.kept();
        if (run.first_kept() > old_pages.size() || run.kept() > old_pages.size() - run.first_kept() ||
            kept > most_kept) {
          return Malformed("a run keeps pages that its previous version does not have");
        }
        const std::span<const Page> same = old_pages.subspan(run.first_kept(), run.kept());
        pages.insert(pages.end(), same.begin(), same.end());
        KNASTER_RETURN_IF_ERROR(AddPagesOf(run, pages));
      }
    }
    return layout;
  }

 private:
  absl::Status AddPagesOf(const stored::v1::Run& run, std::vector<Page>& pages) {
    std::string_view digests = run.digests();
    if (digests.size() != run.lengths_size() * sizeof(PageDigest)) return Malformed("a run lacks digests");
    uint64_t offset = run.offset();
    for (const uint32_t length : run.lengths()) {
      if (length == 0 || length > kMostPageBytes || !Within(medium_, offset, length)) {
        return Malformed("there is no page of ", length, " bytes at byte ", offset);
      }
      Page& page = pages.emplace_back(offset, length);
      digests.remove_prefix(digests.copy(page.digest.data(), page.digest.size()));
      offset += length;
    }
    spelled_out_ += run.lengths_size();
    return absl::OkStatus();
  }

  const Medium& medium_;
  uint64_t spelled_out_ = 0;
};

}  // namespace

PageDigest DigestOf(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> whole = {};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), whole.data());
  PageDigest digest;
  std::memcpy(digest.data(), whole.data(), digest.size());
  return digest;
}

uint32_t ChecksumOf(std::string_view bytes) { return static_cast<uint32_t>(absl::ComputeCrc32c(bytes)); }

uint64_t Layout::page_bytes() const {
  uint64_t bytes = 0;
  for (const auto& [name, pages] : sections) {
    for (const Page& page : pages) bytes += page.length;
  }
  return bytes;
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
  Latest latest{.end = head.summary_offset + head.summary_length};
  KNASTER_RETURN_IF_ERROR(ReadRecord(medium, place, latest.summary));
  const uint64_t version = latest.summary.image().version();
  if (version == 0 || version > INT64_MAX) return Malformed("its image cannot be at version ", version);
  return latest;
}

absl::StatusOr<Layout> ReadLayout(const Medium& medium, const Summary& summary) {
  std::vector<PageList> lists(1);
  KNASTER_RETURN_IF_ERROR(ReadRecord(medium, summary.pages(), lists.back()));
  for (uint64_t later = summary.pages().offset(); lists.back().has_previous();) {
    const Place place = lists.back().previous();
    if (lists.size() > kLongestChain || place.offset() > later || place.length() > later - place.offset()) {
      return Malformed("its lists of pages do not lead back to a first one");
    }
    later = place.offset();
    KNASTER_RETURN_IF_ERROR(ReadRecord(medium, place, lists.emplace_back()));
  }
  ListReader reader(medium);
  Layout layout;
  for (auto list = lists.rbegin(); list != lists.rend(); ++list) {
    KNASTER_ASSIGN_OR_RETURN(layout, reader.Apply(*list, layout));
  }
  if (layout.page_bytes() > medium.size()) return Malformed("its sections are longer than the file");
  layout.list = summary.pages();
  layout.chain = lists.size() - 1;
  return layout;
}

}  // namespace knaster::storage
