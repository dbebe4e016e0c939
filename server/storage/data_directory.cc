#include "server/storage/data_directory.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace knaster::storage {
namespace {

// A file is written anew once it is twice its image and this much more, so rewrites cost no more than the edits did.
constexpr uint64_t kSlackBytes = uint64_t{1} << 20;

constexpr int kCreate = O_WRONLY | O_CREAT | O_TRUNC;

}  // namespace

DataDirectory::Draft::~Draft() {
  if (committed_ || file_ == nullptr) return;
  if (old_end_ > 0) {
    file_->Truncate(old_end_).IgnoreError();
  } else {
    unlink(NewFileFor(next_->path_).c_str());
  }
}

// The workspace is there for the operator. The digest alone tells the files apart, whatever their names hold.
std::string DataDirectory::FileNameOf(const std::string& workspace, const std::string& name) {
  const PageDigest digest = DigestOf(absl::StrCat(workspace, "/", name));
  return absl::StrCat(workspace, "-", absl::BytesToHexString({digest.data(), digest.size()}), kImage);
}

std::filesystem::path DataDirectory::PathOf(const Summary& summary) const {
  return images_ / FileNameOf(summary.workspace(), summary.image().name());
}

absl::StatusOr<std::unique_ptr<DataDirectory::Draft>> DataDirectory::Prepare(const Summary& summary,
                                                                             const StoredImage* previous, bool in_place,
                                                                             WriteSections write) {
  if (previous == nullptr || !previous->layout_.has_value()) return Rewrite(summary, write);
  const Base base{*previous->layout_, previous->size_, in_place};
  const Footprint footprint = base.layout.sections.footprint();
  uint64_t live = footprint.page_bytes + footprint.index_bytes;
  // The next version's pages are not known yet, but its memory tells when it is much smaller.
  if (summary.image().size_bytes() < base.layout.image_bytes / 4) live = std::min(live, summary.image().size_bytes());
  if (base.end > 2 * live + kSlackBytes) {
    auto draft = Rewrite(summary, write);
    // A disk that has no room for the whole may have room for the change.
    if (!absl::IsResourceExhausted(draft.status())) return draft;
  }
  auto draft = Append(summary, *previous, base, write);
  // The image is still whole in memory, whatever has become of its file.
  if (absl::IsNotFound(draft.status()) || absl::IsDataLoss(draft.status())) return Rewrite(summary, write);
  return draft;
}

absl::StatusOr<std::unique_ptr<DataDirectory::Draft>> DataDirectory::Rewrite(const Summary& summary,
                                                                             WriteSections write) const {
  std::unique_ptr<Draft> draft(new Draft);
  draft->next_.reset(new StoredImage(StoredImage::Kind::kDurable, PathOf(summary), 0));
  KNASTER_ASSIGN_OR_RETURN(draft->file_, File::Open(NewFileFor(draft->next_->path_), kCreate));
  KNASTER_ASSIGN_OR_RETURN(Appended whole, WriteWhole(*draft->file_, summary, write));
  KNASTER_RETURN_IF_ERROR(draft->file_->Sync());
  draft->next_->size_ = whole.end;
  draft->next_->layout_ = std::move(whole.layout);
  return draft;
}

absl::StatusOr<std::unique_ptr<DataDirectory::Draft>> DataDirectory::Append(const Summary& summary,
                                                                            const StoredImage& previous,
                                                                            const Base& base, WriteSections write) {
  std::unique_ptr<Draft> draft(new Draft);
  draft->old_end_ = base.end;
  KNASTER_ASSIGN_OR_RETURN(draft->file_, File::Open(previous.path_, O_WRONLY));
  if (draft->file_->size() < base.end) return absl::DataLossError("the file is cut short");
  KNASTER_RETURN_IF_ERROR(draft->file_->Truncate(base.end));
  KNASTER_ASSIGN_OR_RETURN(Appended appended, AppendVersion(*draft->file_, &base, summary, write));
  KNASTER_RETURN_IF_ERROR(draft->file_->Sync());
  draft->head_ = std::move(appended.head);
  draft->next_.reset(new StoredImage(StoredImage::Kind::kDurable, previous.path_, appended.end));
  draft->next_->layout_ = std::move(appended.layout);
  return draft;
}

absl::Status DataDirectory::Commit(std::span<const std::unique_ptr<Draft>> drafts) {
  if (drafts.size() == 1) return CommitOne(*drafts.front());
  KNASTER_ASSIGN_OR_RETURN(const std::filesystem::path intent, WriteIntent(drafts));
  for (const std::unique_ptr<Draft>& draft : drafts) MustSucceed(CommitOne(*draft));
  // If it came back, it would undo later changes.
  MustSucceed(unlink(intent.c_str()) == 0 ? images_folder_->Sync() : SystemError("remove a file"));
  return absl::OkStatus();
}

absl::Status DataDirectory::CommitOne(Draft& draft) const {
  const bool appended = draft.old_end_ > 0;
  const std::filesystem::path& path = draft.next_->path_;
  KNASTER_RETURN_IF_ERROR(appended ? draft.file_->Write(0, draft.head_) : Rename(NewFileFor(path), path));
  draft.committed_ = true;
  MustSucceed(appended ? draft.file_->SyncData() : images_folder_->Sync());
  draft.next_->stamp_ = draft.next_->StampNow();
  return absl::OkStatus();
}

absl::StatusOr<std::filesystem::path> DataDirectory::WriteIntent(std::span<const std::unique_ptr<Draft>> drafts) {
  stored::v1::Intent intent;
  for (const std::unique_ptr<Draft>& draft : drafts) {
    stored::v1::Step& step = *intent.add_steps();
    step.set_file(draft->next_->path_.filename().string());
    step.set_head(draft->head_);
  }
  std::string bytes = intent.SerializeAsString();
  const uint32_t checksum = ChecksumOf(bytes);
  bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);

  std::filesystem::path path = images_ / absl::StrCat(next_number_++, kIntent);
  const std::filesystem::path unfinished = NewFileFor(path);
  const absl::Cleanup remove_unfinished = [&] { unlink(unfinished.c_str()); };
  KNASTER_ASSIGN_OR_RETURN(const auto file, File::Open(unfinished, kCreate));
  KNASTER_RETURN_IF_ERROR(file->Write(0, bytes));
  KNASTER_RETURN_IF_ERROR(file->Sync());
  // The names of the new files must outlast the intent's.
  KNASTER_RETURN_IF_ERROR(images_folder_->Sync());
  KNASTER_RETURN_IF_ERROR(Rename(unfinished, path));
  MustSucceed(images_folder_->Sync());
  return path;
}

absl::Status DataDirectory::Remove(const StoredImage& file) {
  if (unlink(file.path_.c_str()) != 0 && errno != ENOENT) return SystemError("remove a file");
  MustSucceed(images_folder_->Sync());
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<StoredImage>> DataDirectory::Evict(Summary summary, WriteSections write) {
  return EvictWith([&](File& file) { return WriteWhole(file, std::move(summary), write).status(); });
}

absl::StatusOr<std::unique_ptr<StoredImage>> DataDirectory::Evict(const StoredImage& on_host) {
  return EvictWith([&](File& file) {
    return on_host.memory_.has_value() ? file.Write(0, on_host.memory_->view())
                                       : absl::InternalError("the image is not in host memory");
  });
}

absl::StatusOr<std::unique_ptr<StoredImage>> DataDirectory::EvictWith(absl::FunctionRef<absl::Status(File&)> write) {
  std::unique_ptr<StoredImage> image(
      new StoredImage(StoredImage::Kind::kEvicted, evicted_ / absl::StrCat(next_number_++, kImage), 0));
  KNASTER_ASSIGN_OR_RETURN(const auto file, File::Open(image->path_, kCreate));
  KNASTER_RETURN_IF_ERROR(write(*file));
  // Some file systems report a lack of room only now, and the image is about to have no other copy.
  KNASTER_RETURN_IF_ERROR(file->Sync());
  image->size_ = file->size();
  return image;
}

void DataDirectory::MustSucceed(const absl::Status& status) const {
  if (!status.ok()) observers_.on_fault(status);
}

}  // namespace knaster::storage
