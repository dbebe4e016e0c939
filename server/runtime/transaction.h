// One call's change to an e-graph, by an edit or by rules. It is whole or absent.
//
// A change begins in place, with readers held back, and a journal that can undo it. If readers have waited for long,
// it gives the catalog a copy of the original and goes on by itself. So a small change costs what it touches, and a
// long one holds up nobody.
#pragma once

#include <memory>
#include <optional>

#include "server/egglog/run/history.h"
#include "server/runtime/call.h"

namespace knaster::server {

class Transaction {
 public:
  enum class Work : uint8_t { kEdit, kRules };

  // On the claimed e-graph. Takes the call's turn. Without `keeps`, it is a dry run, and the claim ends as soon as
  // another call has waited for it.
  static absl::StatusOr<std::unique_ptr<Transaction>> InPlace(Call& call, Catalog::Claim claim, Work work, bool keeps);

  // On an e-graph that is the caller's own. With a claim, it becomes that name's next version.
  static std::unique_ptr<Transaction> OnOwn(Call& call, EGraphImage image, std::optional<Catalog::Claim> claim);

  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  // Undoes what was not committed.
  ~Transaction();

  // It has a state, even if the e-graph is plain.
  EGraphImage& image() { return image_; }
  egglog::History& history() { return history_; }
  bool is_kept() const { return keeps_; }

  // As its readers will have it.
  EGraphImage Result() const;

  // The last step, after a Consolidate of the history. Publishes the result if it is to be kept, and describes it
  // either way.
  absl::StatusOr<v1::ImageInfo> Commit();

 private:
  Transaction(Call& call, EGraphImage image, std::optional<Catalog::Claim> claim, bool keeps);

  void AttendToReaders();
  // False if memory is too short.
  absl::StatusOr<bool> HandOver();

  Call& call_;
  std::optional<Catalog::Claim> claim_;
  const bool keeps_;
  EGraphImage image_;
  egglog::History history_;
  // Whether the catalog has these very arrays.
  bool is_in_place_ = false;
  // How many names each table had.
  std::array<size_t, 4> name_counts_ = {};
  absl::Time next_hand_over_;
  Hold chore_;
};

}  // namespace knaster::server
