#include "server/catalog/version.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/status_macros.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

constexpr size_t kLongestName = 255;

const char* NounFor(v1::ImageInfo::KindCase kind) {
  if (kind == v1::ImageInfo::kEgraph) return EGraphImage::kNoun;
  if (kind == v1::ImageInfo::kGraph) return GraphImage::kNoun;
  if (kind == v1::ImageInfo::kBuffer) return BufferImage::kNoun;
  if (kind == v1::ImageInfo::kProgram) return ProgramImage::kNoun;
  return kind == v1::ImageInfo::kRegions ? RegionsImage::kNoun : DataflowImage::kNoun;
}

}  // namespace

absl::Status Version::WrongKind(const v1::ImageInfo& info, const char* wanted) {
  return absl::FailedPreconditionError(
      absl::StrCat("image ", Quote(info.name()), " is ", NounFor(info.kind_case()), ", not ", wanted));
}

absl::Status Version::Invalid() const {
  return absl::FailedPreconditionError(absl::StrCat(
      "buffer ", Quote(info.name()), " is invalid, since a dispatch failed while it wrote there in place; replace it"));
}

absl::Status CheckVersion(const ImageKey& key, uint64_t actual, std::optional<uint64_t> expected) {
  if (expected.value_or(actual) == actual) return absl::OkStatus();
  const auto state = [](uint64_t version) { return version == 0 ? "absent" : absl::StrCat("at version ", version); };
  return absl::AbortedError(absl::StrCat("image ", Quote(key.name), " is ", state(actual),
                                         ", but the change expects it to be ", state(expected.value_or(0))));
}

absl::Status CheckName(const std::string& name) {
  if (!name.empty() && name.size() <= kLongestName && std::ranges::none_of(name, absl::ascii_iscntrl)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(name), " cannot name an image: use 1 to ", kLongestName, " bytes without control characters"));
}

absl::Status Missing(const ImageKey& key) {
  KNASTER_RETURN_IF_ERROR(CheckName(key.name));
  return absl::NotFoundError(absl::StrCat("workspace ", key.workspace, " has no image named ", Quote(key.name)));
}

absl::Status Lost(const ImageKey& key) {
  return absl::DataLossError(absl::StrCat("the file of image ", Quote(key.name), " in workspace ", key.workspace,
                                          " is damaged, and has been set aside; delete or replace the image"));
}

absl::Status CheckSameKind(const v1::ImageInfo& current, v1::ImageInfo::KindCase next) {
  if (current.version() == 0 || current.kind_case() == next) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("image ", Quote(current.name()), " is ",
                                                    NounFor(current.kind_case()), ", and this would replace it by ",
                                                    NounFor(next), "; delete it first, or set replace (--replace)"));
}

absl::Status IdInUse(const std::string& name) {
  return absl::InvalidArgumentError(absl::StrCat("change.request_id was already used for a different ",
                                                 name.empty() ? "change" : "change to image " + Quote(name),
                                                 "; give each change its own"));
}

absl::Status AlreadyMade(const std::string& name) {
  return absl::AlreadyExistsError(absl::StrCat("the change with this request id was already made",
                                               name.empty() ? "" : " to image " + Quote(name),
                                               ", and its result is no longer held"));
}

}  // namespace knaster::server
