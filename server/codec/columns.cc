#include "server/codec/columns.h"

namespace knaster::server {

void PageCutter::Append(std::string_view bytes) {
  while (rest_.size() + bytes.size() >= storage::kPageBytes) {
    const size_t missing = storage::kPageBytes - rest_.size();
    writer_.AddPage(rest_.append(bytes.substr(0, missing)));
    rest_.clear();
    bytes.remove_prefix(missing);
  }
  rest_.append(bytes);
}

void WriteChangedPages(AnyDevice& device, storage::SectionWriter& writer, std::string_view name, size_t entry_bytes,
                       uint64_t size, Difference difference,
                       absl::FunctionRef<std::string_view(uint64_t first, uint64_t count)> bytes_of) {
  constexpr uint64_t kPagesPerRead = 32;
  const uint64_t per_page = storage::kPageBytes / entry_bytes;
  const uint64_t pages = DivideUp(size, per_page);
  const uint64_t old_pages =
      difference.old_size == size && !difference.was_longer ? pages : difference.old_size / per_page;
  // The pages before `written` are out, and those from there to `kept_from` are due.
  uint64_t written = 0;
  uint64_t kept_from = 0;
  const auto write_until = [&](uint64_t end_page) {
    while (written < end_page && KeepWriting(device, writer)) {
      const uint64_t first = written * per_page;
      written = std::min(written + kPagesPerRead, end_page);
      const std::string_view bytes = bytes_of(first, std::min(written * per_page, size) - first);
      for (size_t at = 0; at < bytes.size() && device.ok(); at += per_page * entry_bytes) {
        writer.AddPage(bytes.substr(at, per_page * entry_bytes));
      }
    }
  };
  const auto keep_until = [&](uint64_t end_page) {
    if (end_page <= kept_from) return;
    write_until(kept_from);
    if (written == kept_from && writer.KeepPages(end_page - kept_from)) written = end_page;
  };

  writer.Begin(name);
  std::ranges::sort(difference.changed);
  for (const uint32_t entry : difference.changed) {
    keep_until(std::min(entry / per_page, old_pages));
    kept_from = entry / per_page + 1;
  }
  keep_until(old_pages);
  write_until(pages);
}

}  // namespace knaster::server
