// The e-graph that a request of rules names or brings, and a session on it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "knaster/v1/egraph.pb.h"
#include "server/egglog/run/session.h"
#include "server/runtime/transaction.h"

namespace knaster::server {

class Workbench {
 public:
  enum class Purpose : uint8_t {
    // With these two, a request may ask to make the image.
    kKeep,
    kDryRun,
    // The session only reads. So it works under a lease, unless the e-graph has yet to be made congruent.
    kRead,
  };

  struct Origin {
    // May be empty.
    const std::string& name;
    const v1::Change& change;
    // The request's `egraph`, or null to start from the image.
    const v1::EGraph* egraph;
    Purpose purpose;

    bool StartsAnew() const {
      return egraph != nullptr || (change.has_expected_version() && change.expected_version() == 0);
    }
  };

  // Takes the call's turn on the device.
  static absl::StatusOr<std::unique_ptr<Workbench>> Open(Call& call, const Origin& origin);

  // On a copy that is not kept, of `source` or, if that is null, of an empty e-graph.
  static absl::StatusOr<std::unique_ptr<Workbench>> OpenScratch(Call& call, const Version* source);

  // Until EndSession.
  egglog::Session& session() { return *session_; }
  // When the turn began.
  absl::Time start() const { return start_; }
  // Describes the e-graph as it was before the session.
  const v1::ImageInfo& original() const { return original_; }
  EGraphImage image() const { return transaction_ != nullptr ? transaction_->Result() : leased_; }

  // Between two iterations. Null unless the call has moved to a GPU, where the session must then follow.
  absl::StatusOr<AnyDevice*> MoveIfOutgrown(uint64_t rows);

  // Frees the session's scratch. Kernels may then read the image.
  absl::Status EndSession();

  bool is_kept() const { return transaction_ != nullptr && transaction_->is_kept(); }

  // After EndSession. Publishes the result if it is to be kept, and describes it either way.
  absl::StatusOr<v1::ImageInfo> Commit() { return transaction_ != nullptr ? transaction_->Commit() : original_; }

 private:
  explicit Workbench(Call& call) : call_(call) {}

  absl::Status Find(const Origin& origin);
  absl::Status ChangeInPlace(Catalog::Claim claim, bool keeps);
  absl::Status Read(Lease lease);
  absl::Status Copy(const Version& source);
  absl::Status Make(const v1::EGraph* packed, std::optional<Catalog::Claim> claim);
  absl::Status OpenSession();

  Call& call_;
  absl::Time start_;
  v1::ImageInfo original_;
  // It has either a lease or a transaction.
  Hold lease_;
  EGraphImage leased_;
  std::optional<egglog::State> plain_state_;
  std::unique_ptr<Transaction> transaction_;
  std::unique_ptr<egglog::OpNames> op_names_;
  std::unique_ptr<egglog::RuleCache> rules_;
  std::unique_ptr<egglog::Session> session_;
};

}  // namespace knaster::server
