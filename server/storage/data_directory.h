// The files of durable and of evicted images, which docs/storage.md lists. Thread-safe, for one change at a time to
// each image.
//
// A change has two steps. Prepare does all that needs room or time, where no later start would see it. Commit makes it
// count, by one write of a head or one rename.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "server/storage/damaged_files.h"
#include "server/storage/retired_names.h"
#include "server/storage/stored_image.h"

namespace knaster::storage {

class DataDirectory {
 public:
  struct Observers {
    // `file` is where it now is, within the directory.
    std::function<void(const std::string& file, const absl::Status& cause)> on_damage;
    // The disk failed within a commit, so only a new start can tell what it holds. It must end the process.
    std::function<void(const absl::Status& cause)> on_fault;
  };

  struct Found {
    Summary summary;
    std::unique_ptr<StoredImage> file;
  };

  // A prepared change. Unless it is committed, its destruction takes it back.
  class Draft {
   public:
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    // After the commit, it stands for the image in place of the previous one.
    std::unique_ptr<StoredImage> TakeFile() { return std::move(next_); }

   private:
    friend class DataDirectory;
    Draft() = default;

    std::unique_ptr<StoredImage> next_;
    std::unique_ptr<File> file_;
    // Empty when `file_` is a new one. Otherwise it was appended to, from `old_end_` on.
    std::string head_;
    uint64_t old_end_ = 0;
    bool committed_ = false;
  };

  // Locks the directory, finishes what a crash interrupted, and reads the summary of each image into `found`.
  static absl::StatusOr<std::unique_ptr<DataDirectory>> Open(const std::filesystem::path& root, Observers observers,
                                                             std::vector<Found>& found);

  // `previous` may be null. `in_place` is as in Base. `write` may be called twice.
  absl::StatusOr<std::unique_ptr<Draft>> Prepare(const Summary& summary, const StoredImage* previous, bool in_place,
                                                 WriteSections write);
  // All of them or, with an error, none.
  absl::Status Commit(std::span<const std::unique_ptr<Draft>> drafts);
  absl::Status Remove(const StoredImage& file);

  // Into a file that no later start sees.
  absl::StatusOr<std::unique_ptr<StoredImage>> Evict(Summary summary, WriteSections write);
  absl::StatusOr<std::unique_ptr<StoredImage>> Evict(const StoredImage& on_host);

  // The image of that name, which `file` held, is lost from now on, across restarts too.
  void SetAside(const std::string& workspace, const std::string& name, const StoredImage& file,
                const absl::Status& cause);
  // As in DamagedFiles.
  std::optional<uint64_t> VersionOfLost(const std::string& workspace, const std::string& name) const;
  absl::Status ResolveLoss(const std::string& workspace, const std::string& name);
  uint64_t damaged_files() const { return damaged_.count(); }

  RetiredNames& retired() { return retired_; }
  // For files without a name.
  const std::filesystem::path& spool_folder() const { return evicted_; }

 private:
  static constexpr char kImage[] = ".image";
  static constexpr char kIntent[] = ".intent";
  static constexpr char kNew[] = ".new";

  DataDirectory(const std::filesystem::path& root, Observers observers)
      : images_(root / "images"),
        evicted_(root / "evicted"),
        damaged_(root / "damaged"),
        observers_(std::move(observers)) {}

  static std::filesystem::path NewFileFor(std::filesystem::path path) { return path += kNew; }
  static std::string FileNameOf(const std::string& workspace, const std::string& name);
  std::filesystem::path PathOf(const Summary& summary) const;

  // In recovery.cc.
  absl::Status Lock(const std::filesystem::path& root);
  absl::Status Recover(std::vector<Found>& found);
  absl::Status FinishIntent(const std::filesystem::path& path);
  absl::StatusOr<Found> ReadImage(const std::filesystem::path& path) const;
  void SetAside(const std::filesystem::path& path, const std::string& file_name, const absl::Status& cause);

  absl::StatusOr<std::unique_ptr<Draft>> Rewrite(const Summary& summary, WriteSections write) const;
  static absl::StatusOr<std::unique_ptr<Draft>> Append(const Summary& summary, const StoredImage& previous,
                                                       const Base& base, WriteSections write);
  absl::Status CommitOne(Draft& draft) const;
  absl::StatusOr<std::filesystem::path> WriteIntent(std::span<const std::unique_ptr<Draft>> drafts);
  absl::StatusOr<std::unique_ptr<StoredImage>> EvictWith(absl::FunctionRef<absl::Status(File&)> write);
  void MustSucceed(const absl::Status& status) const;

  const std::filesystem::path images_;
  const std::filesystem::path evicted_;
  DamagedFiles damaged_;
  RetiredNames retired_;
  const Observers observers_;
  std::unique_ptr<File> lock_;
  std::unique_ptr<File> images_folder_;
  std::atomic<uint64_t> next_number_ = 0;
};

}  // namespace knaster::storage
