// What the catalog is asked for, and what it gives.
#pragma once

#include <optional>
#include <string>

#include "server/catalog/image.h"
#include "server/scheduler/hold.h"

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
    if (kind == nullptr) return WrongKind(info, Kind::kNoun);
    if (info.buffer().invalid()) return Invalid();
    return *kind;
  }

  static absl::Status WrongKind(const v1::ImageInfo& info, const char* wanted);
  absl::Status Invalid() const;

  Image image;
  v1::ImageInfo info;
};

struct Lease : Version {
  Hold hold;
};

// ABORTED unless the image, which is at version `actual`, is as expected. 0 means absent.
absl::Status CheckVersion(const ImageKey& key, uint64_t actual, std::optional<uint64_t> expected);

absl::Status CheckName(const std::string& name);

// NOT_FOUND, or INVALID_ARGUMENT when no image could have the name.
absl::Status Missing(const ImageKey& key);

// DATA_LOSS, for an image whose file has been set aside.
absl::Status Lost(const ImageKey& key);

// For a replacement that was not allowed to change the kind.
absl::Status CheckSameKind(const v1::ImageInfo& current, v1::ImageInfo::KindCase next);

// The answer to a retry whose result is gone.
absl::Status AlreadyMade(const std::string& name);

// The answer to another request with the id of an earlier one, which changed that image or, with no name, any.
absl::Status IdInUse(const std::string& name);

}  // namespace knaster::server
