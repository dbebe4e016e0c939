#include "server/storage/stored_image.h"

#include <fcntl.h>
#include <unistd.h>

#include "server/storage/page_reader.h"
#include "server/storage/section_io.h"

namespace knaster::storage {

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
  if (memory_.has_value()) return ReadFrom(*memory_, read);
  const absl::StatusOr<std::unique_ptr<File>> file = File::Open(path_, O_RDONLY);
  if (absl::IsNotFound(file.status())) return Malformed("its file is gone");
  KNASTER_RETURN_IF_ERROR(file.status());
  return ReadFrom(**file, read);
}

absl::Status StoredImage::ReadFrom(const Medium& medium, ReadSections read) {
  KNASTER_ASSIGN_OR_RETURN(const Latest latest, ReadLatest(medium));
  if (kind_ != Kind::kOnHost && latest.end != size_) return Malformed("something else has changed its file");
  KNASTER_ASSIGN_OR_RETURN(Layout layout, ReadLayout(medium, latest.summary));
  KNASTER_RETURN_IF_ERROR(read(latest.summary, PageReader(medium, layout)));
  if (kind_ == Kind::kDurable) layout_ = std::move(layout);
  return absl::OkStatus();
}

}  // namespace knaster::storage
