// An e-graph that belongs to one call, and a session on it. A session cannot undo its work, so it never gets the image
// itself: the copy takes the image's place once everything has succeeded, and until then readers go on with the image.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "knaster/v1/egraph.pb.h"
#include "server/egglog/run/session.h"
#include "server/runtime/call.h"

namespace knaster::server {

class WorkingCopy {
 public:
  enum class Purpose : uint8_t {
    // With these two, a request may ask to make the image.
    kKeep,
    kDryRun,
    kRead,
  };

  struct Origin {
    // May be empty.
    const std::string& name;
    const v1::Change& change;
    // The request's `egraph`, or null to start from the image.
    const v1::EGraph* egraph;
    Purpose purpose;
  };

  // Takes the call's turn on the device.
  static absl::StatusOr<std::unique_ptr<WorkingCopy>> Open(Call& call, const Origin& origin);

  // A copy that is not kept, of `source` or, if that is null, of an empty e-graph.
  static absl::StatusOr<std::unique_ptr<WorkingCopy>> OpenScratch(Call& call, const Version* source);

  // Until EndSession.
  egglog::Session& session() { return *session_; }
  // When the turn began.
  absl::Time start() const { return start_; }
  // Describes the e-graph as it was before the session.
  const v1::ImageInfo& original() const { return original_; }
  const EGraphImage& image() const { return image_; }

  // Frees the session's scratch. Kernels may then read the image.
  absl::Status EndSession();

  bool is_kept() const { return claim_.has_value(); }

  // After EndSession. Publishes the result if it is to be kept, and describes it either way.
  absl::StatusOr<v1::ImageInfo> Commit();

 private:
  explicit WorkingCopy(Call& call) : call_(call) {}

  absl::StatusOr<std::optional<Lease>> FindImage(const Origin& origin);
  absl::Status Copy(const Origin& origin);
  absl::Status Copy(const Version* source, const v1::EGraph* packed);
  absl::Status OpenSession();

  Call& call_;
  std::optional<Catalog::Claim> claim_;
  absl::Time start_;
  v1::ImageInfo original_;
  EGraphImage image_;
  std::unique_ptr<egglog::OpNames> op_names_;
  std::unique_ptr<egglog::RuleCache> rules_;
  std::unique_ptr<egglog::Session> session_;
};

}  // namespace knaster::server
