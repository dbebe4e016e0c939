#include "server/storage/streamed_file.h"

#include "base/status_macros.h"

namespace knaster::storage {
namespace {

// Takes writes in order, and keeps only the bytes that come once it has been told to.
class FileEnd final : public Medium {
 public:
  uint64_t size() const override { return size_; }

  absl::Status Read(uint64_t /*offset*/, std::span<char> /*bytes*/) const override {
    return absl::InternalError("a streamed file cannot be read back");
  }

  absl::Status Write(uint64_t offset, std::string_view bytes) override {
    size_ = offset + bytes.size();
    if (keeping) kept.append(bytes);
    return absl::OkStatus();
  }

  bool keeping = false;
  std::string kept;

 private:
  uint64_t size_ = 0;
};

// In a file of one version, the pages lie end to end in the order that they were added.
class PagesInOrder final : public SectionWriter {
 public:
  explicit PagesInOrder(StreamedFile::Sink sink) : sink_(sink) {}

  void Begin(std::string_view /*name*/) override {}

  void AddPage(std::string_view bytes) override {
    if (status_.ok()) status_ = sink_(bytes);
    bytes_ += bytes.size();
  }

  bool KeepPages(uint64_t /*count*/) override { return false; }
  const absl::Status& status() const override { return status_; }
  uint64_t bytes() const { return bytes_; }

 private:
  StreamedFile::Sink sink_;
  absl::Status status_;
  uint64_t bytes_ = 0;
};

}  // namespace

absl::StatusOr<StreamedFile> StreamedFile::Measure(Summary summary, WriteSections write) {
  FileEnd end;
  const auto write_then_keep = [&](SectionWriter& writer) {
    absl::Status status = write(writer);
    end.keeping = true;
    return status;
  };
  KNASTER_ASSIGN_OR_RETURN(Appended whole, AppendVersion(end, nullptr, std::move(summary), write_then_keep));
  StreamedFile file;
  file.head_ = std::move(whole.head);
  file.page_bytes_ = whole.layout.sections.footprint().page_bytes;
  file.records_ = end.kept.substr(end.kept.size() - (whole.end - kHeadBytes - file.page_bytes_));
  return file;
}

absl::Status StreamedFile::Produce(WriteSections write, Sink sink) const {
  KNASTER_RETURN_IF_ERROR(sink(head_));
  PagesInOrder pages(sink);
  KNASTER_RETURN_IF_ERROR(write(pages));
  if (pages.bytes() != page_bytes_) return absl::InternalError("the image changed while it was exported");
  return sink(records_);
}

}  // namespace knaster::storage
