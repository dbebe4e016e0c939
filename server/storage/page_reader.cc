#include "server/storage/page_reader.h"

#include "server/storage/section_io.h"

namespace knaster::storage {

uint64_t PageReader::SizeOf(std::string_view name) const { return layout_.PagesOf(name).footprint().page_bytes; }

absl::Status PageReader::Read(std::string_view name, absl::FunctionRef<absl::Status(std::string_view)> consume) const {
  constexpr uint64_t kBatchBytes = 1 << 20;
  std::string batch;
  const std::vector<Page> all = layout_.PagesOf(name).Entries();
  for (std::span<const Page> pages = all; !pages.empty();) {
    const uint64_t start = pages.front().offset;
    size_t count = 0;
    uint64_t size = 0;
    while (count < pages.size() && size < kBatchBytes && pages[count].offset == start + size) {
      size += pages[count++].length;
    }
    batch.resize(size);
    KNASTER_RETURN_IF_ERROR(medium_.Read(start, batch));
    for (const Page& page : pages.first(count)) {
      if (DigestOf(std::string_view(batch).substr(page.offset - start, page.length)) != page.digest) {
        return Malformed("the page at byte ", page.offset, " is damaged");
      }
    }
    KNASTER_RETURN_IF_ERROR(consume(batch));
    pages = pages.subspan(count);
  }
  return absl::OkStatus();
}

}  // namespace knaster::storage
