#include "server/storage/stored_image.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/hash/hash.h"
#include "server/storage/page_reader.h"
#include "server/storage/section_io.h"

namespace knaster::storage {

absl::Status ReadFile(const Medium& medium, ReadSections read) {
  KNASTER_ASSIGN_OR_RETURN(const Latest latest, ReadLatest(medium));
  KNASTER_ASSIGN_OR_RETURN(const Layout layout, ReadLayout(medium, latest));
  return read(latest.summary, PageReader(medium, layout));
}

absl::StatusOr<std::unique_ptr<StoredImage>> StoredImage::WriteToHost(Backend& host, Summary summary,
                                                                      WriteSections write) {
  HostMemory memory(host);
  KNASTER_RETURN_IF_ERROR(WriteWhole(memory, std::move(summary), write).status());
  return std::make_unique<StoredImage>(std::move(memory));
}

StoredImage::~StoredImage() {
  if (kind_ == Kind::kEvicted) unlink(path_.c_str());
}

absl::Status StoredImage::Read(ReadSections read) {
  if (memory_.has_value()) return ReadFile(*memory_, read);
  const size_t stamp = StampNow();
  KNASTER_ASSIGN_OR_RETURN(const std::unique_ptr<File> file, Open());
  KNASTER_ASSIGN_OR_RETURN(const Latest latest, ReadLatest(*file));
  if (latest.end != size_) return Malformed("something else has changed its file");
  KNASTER_ASSIGN_OR_RETURN(Layout layout, ReadLayout(*file, latest));
  KNASTER_RETURN_IF_ERROR(read(latest.summary, PageReader(*file, layout)));
  // Without a layout the next change writes the file anew, which brings it to the current format.
  if (kind_ == Kind::kDurable && latest.format_version == kFormatVersion) layout_ = std::move(layout);
  stamp_ = stamp;
  return absl::OkStatus();
}

absl::Status StoredImage::Check(uint64_t version, absl::FunctionRef<bool()> keep_going) {
  const size_t stamp = StampNow();
  KNASTER_ASSIGN_OR_RETURN(const std::unique_ptr<File> file, Open());
  file->DropFromCache();
  KNASTER_ASSIGN_OR_RETURN(const Latest latest, ReadLatest(*file));
  const uint64_t found = latest.summary.image().version();
  if (found < version || (found == version && latest.end != size_)) {
    return Malformed("something else has changed its file");
  }
  KNASTER_ASSIGN_OR_RETURN(const Layout layout, ReadLayout(*file, latest));
  const PageReader reader(*file, layout);
  const auto go_on = [&](std::string_view) { return keep_going() ? absl::OkStatus() : absl::CancelledError(); };
  for (const Section& section : layout.sections.Entries()) {
    const absl::Status status = reader.Read(section.name, go_on);
    if (absl::IsCancelled(status)) return absl::OkStatus();
    KNASTER_RETURN_IF_ERROR(status);
  }
  stamp_ = stamp;
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<File>> StoredImage::Open() const {
  absl::StatusOr<std::unique_ptr<File>> file = File::Open(path_, O_RDONLY);
  if (absl::IsNotFound(file.status())) return Malformed("its file is gone");
  return file;
}

size_t StoredImage::StampNow() const {
  struct stat status = {};
  stat(path_.c_str(), &status);
  return absl::HashOf(status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace knaster::storage
