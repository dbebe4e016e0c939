// The images of all workspaces, by name, and who may touch each. Thread-safe.
//
// A Lease reads an image, and keeps it alive through a delete or a replacement. A Claim is the sole right to change
// what a name stands for. A request never asks for a Claim while it has a Lease, so they cannot deadlock.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/catalog/image.h"
#include "server/scheduler/hold.h"
#include "server/scheduler/stop.h"

namespace knaster::server {

struct ImageKey {
  std::string workspace;
  std::string name;

  auto operator<=>(const ImageKey&) const = default;
};

// One version of an image.
struct Version {
  // FAILED_PRECONDITION when the image is of another kind, or an invalid buffer.
  template <typename Kind>
  absl::StatusOr<Kind> As() const {
    const Kind* kind = std::get_if<Kind>(&image);
    if (kind == nullptr) return WrongKind(Kind::kNoun);
    if (info.buffer().invalid()) return Invalid();
    return *kind;
  }

  absl::Status WrongKind(const char* wanted) const;
  absl::Status Invalid() const;

  Image image;
  v1::ImageInfo info;
};

struct Lease : Version {
  Hold hold;
};

// ABORTED unless the image, which is at version `actual`, is as expected. 0 means absent.
absl::Status CheckVersion(const ImageKey& key, uint64_t actual, std::optional<uint64_t> expected);

class Catalog {
 public:
  static constexpr size_t kLongestName = 255;
  static constexpr size_t kMostImages = size_t{1} << 20;

  class Claim {
   public:
    // Empty when the name is free.
    const std::optional<Version>& current() const { return current_; }

    // The current image, once its readers have left. New ones wait until the claim ends. NOT_FOUND if there is none.
    absl::StatusOr<Version> Exclude(const Stop& stop);

    // Whether `bytes` is the current buffer and the caller alone holds it beside the catalog. If so, readers wait until
    // the claim ends, and it may be changed in place. Never waits.
    bool ExcludeIfUnshared(const std::shared_ptr<const Buffer<uint8_t>>& bytes);

    // Makes `image` the next version.
    v1::ImageInfo Publish(Image image);

    absl::Status Remove();

   private:
    friend class Catalog;
    Claim(Catalog& catalog, ImageKey key, std::optional<Version> current);

    Catalog* catalog_;
    ImageKey key_;
    std::optional<Version> current_;
    Hold hold_;
  };

  absl::StatusOr<Lease> Read(const ImageKey& key, const Stop& stop);

  // ABORTED unless the image is at `expected_version`, where 0 means absent.
  absl::StatusOr<Claim> ClaimName(const ImageKey& key, std::optional<uint64_t> expected_version, const Stop& stop);

  // These two never wait for a change.
  absl::StatusOr<v1::ImageInfo> Get(const ImageKey& key) const;
  // The first `limit` images of the workspace whose names begin with `prefix` and come after `after`.
  std::vector<v1::ImageInfo> List(const std::string& workspace, const std::string& prefix, const std::string& after,
                                  size_t limit) const;

 private:
  // It exists while it has a version or is claimed.
  struct Entry {
    std::optional<Version> version;
    // Shared with the leases, which may outlive the entry.
    std::shared_ptr<int> readers = std::make_shared<int>(0);
    bool claimed = false;
    bool exclusive = false;
  };

  const Entry* Find(const ImageKey& key) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  std::map<ImageKey, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace knaster::server
