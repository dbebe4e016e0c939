// Opening a data directory, however the last process left it.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "absl/time/clock.h"
#include "server/storage/data_directory.h"
#include "server/storage/section_io.h"

namespace knaster::storage {
namespace {

namespace fs = std::filesystem;

// A daemon that was just killed may take a moment to let go.
constexpr absl::Duration kLockWait = absl::Seconds(2);

// With its parents, and so that all of them outlast a loss of power.
absl::Status MakeFolder(const fs::path& path) {
  fs::path folder;
  for (const fs::path& part : fs::absolute(path)) {
    folder /= part;
    if (fs::is_directory(folder)) continue;
    if (mkdir(folder.c_str(), S_IRWXU) != 0) return SystemError("make a folder");
    KNASTER_RETURN_IF_ERROR(SyncFolder(folder.parent_path()));
  }
  return absl::OkStatus();
}

std::vector<fs::path> FilesEndingIn(const fs::path& folder, std::string_view suffix) {
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_regular_file() && entry.path().native().ends_with(suffix)) paths.push_back(entry.path());
  }
  return paths;
}

}  // namespace

absl::StatusOr<std::unique_ptr<DataDirectory>> DataDirectory::Open(const fs::path& root, Observers observers,
                                                                   std::vector<Found>& found) {
  std::unique_ptr<DataDirectory> directory(new DataDirectory(root, std::move(observers)));
  absl::Status status;
  try {
    status = directory->Lock(root);
    if (status.ok()) status = directory->Recover(found);
  } catch (const fs::filesystem_error& error) {
    status = absl::InternalError(error.what());
  }
  if (status.ok()) return directory;
  return absl::Status(status.code(), absl::StrCat("cannot use --data-dir ", root.string(), ": ", status.message()));
}

absl::Status DataDirectory::Lock(const fs::path& root) {
  KNASTER_RETURN_IF_ERROR(MakeFolder(images_));
  KNASTER_ASSIGN_OR_RETURN(lock_, File::Open(root / "lock", O_RDWR | O_CREAT));
  for (const absl::Time deadline = absl::Now() + kLockWait; absl::Now() < deadline;) {
    KNASTER_ASSIGN_OR_RETURN(const bool locked, lock_->TryLock());
    if (locked) return absl::OkStatus();
    absl::SleepFor(absl::Milliseconds(20));
  }
  return absl::FailedPreconditionError("another daemon is using it");
}

absl::Status DataDirectory::Recover(std::vector<Found>& found) {
  KNASTER_RETURN_IF_ERROR(MakeFolder(evicted_));
  KNASTER_RETURN_IF_ERROR(MakeFolder(damaged_.folder()));
  KNASTER_RETURN_IF_ERROR(retired_.Open(fs::absolute(images_).parent_path() / "retired"));
  KNASTER_ASSIGN_OR_RETURN(images_folder_, File::Open(images_, O_RDONLY | O_DIRECTORY));
  for (const fs::path& path : FilesEndingIn(damaged_.folder(), "")) damaged_.Found(path);
  for (const fs::path& path : FilesEndingIn(evicted_, "")) fs::remove(path);

  for (const fs::path& path : FilesEndingIn(images_, kIntent)) {
    const absl::Status status = FinishIntent(path);
    if (absl::IsDataLoss(status)) {
      SetAside(path, path.filename(), status);
    } else {
      KNASTER_RETURN_IF_ERROR(status);
    }
  }
  for (const fs::path& path : FilesEndingIn(images_, kNew)) fs::remove(path);
  // What a killed process wrote and did not sync is about to be served, so it must stay.
  KNASTER_RETURN_IF_ERROR(images_folder_->SyncFileSystem());

  for (const fs::path& path : FilesEndingIn(images_, kImage)) {
    absl::StatusOr<Found> image = ReadImage(path);
    if (image.ok()) {
      found.push_back(*std::move(image));
      KNASTER_RETURN_IF_ERROR(damaged_.Resolve(path.filename()));
    } else if (absl::IsDataLoss(image.status())) {
      SetAside(path, path.filename(), image.status());
    } else {
      return absl::Status(image.status().code(),
                          absl::StrCat("images/", path.filename().string(), ": ", image.status().message()));
    }
  }
  return absl::OkStatus();
}

absl::Status DataDirectory::FinishIntent(const fs::path& path) {
  KNASTER_ASSIGN_OR_RETURN(const auto file, File::Open(path, O_RDONLY));
  uint32_t checksum = 0;
  std::string bytes(file->size() - std::min(file->size(), sizeof checksum), '\0');
  KNASTER_RETURN_IF_ERROR(file->Read(0, bytes));
  KNASTER_RETURN_IF_ERROR(file->Read(bytes.size(), {reinterpret_cast<char*>(&checksum), sizeof checksum}));
  stored::v1::Intent intent;
  if (checksum != ChecksumOf(bytes) || !intent.ParseFromString(bytes)) {
    return Malformed("it is damaged, so an unacknowledged change to several images may have reached only some");
  }
  for (const stored::v1::Step& step : intent.steps()) {
    const fs::path image = images_ / fs::path(step.file()).filename();
    if (step.head().empty()) {
      if (fs::exists(NewFileFor(image))) fs::rename(NewFileFor(image), image);
    } else if (fs::exists(image)) {
      KNASTER_ASSIGN_OR_RETURN(const auto target, File::Open(image, O_WRONLY));
      KNASTER_RETURN_IF_ERROR(target->Write(0, step.head()));
      KNASTER_RETURN_IF_ERROR(target->Sync());
    }
  }
  KNASTER_RETURN_IF_ERROR(images_folder_->Sync());
  fs::remove(path);
  return absl::OkStatus();
}

absl::StatusOr<DataDirectory::Found> DataDirectory::ReadImage(const fs::path& path) const {
  KNASTER_ASSIGN_OR_RETURN(const auto file, File::Open(path, O_RDONLY));
  KNASTER_ASSIGN_OR_RETURN(Latest latest, ReadLatest(*file));
  if (PathOf(latest.summary) != path || !latest.summary.image().retention().durable()) {
    return Malformed("it was not written here under this name; use `knaster import` for it");
  }
  // A crash may have left the start of a change, which would take room until the next one.
  if (file->size() > latest.end) fs::resize_file(path, latest.end);
  return Found{std::move(latest.summary),
               std::unique_ptr<StoredImage>(new StoredImage(StoredImage::Kind::kDurable, path, latest.end))};
}

void DataDirectory::SetAside(const fs::path& path, const std::string& file_name, const absl::Status& cause) {
  observers_.on_damage(damaged_.Add(path, file_name).lexically_relative(images_.parent_path()), cause);
}

void DataDirectory::SetAside(const std::string& workspace, const std::string& name, const StoredImage& file,
                             const absl::Status& cause) {
  SetAside(file.path_, FileNameOf(workspace, name), cause);
}

std::optional<uint64_t> DataDirectory::VersionOfLost(const std::string& workspace, const std::string& name) const {
  return damaged_.any_lost() ? damaged_.VersionOfLost(FileNameOf(workspace, name)) : std::nullopt;
}

absl::Status DataDirectory::ResolveLoss(const std::string& workspace, const std::string& name) {
  return damaged_.Resolve(FileNameOf(workspace, name));
}

}  // namespace knaster::storage
