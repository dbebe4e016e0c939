#include "server/runtime/transaction.h"

#include "base/status_macros.h"
#include "kernels/rules/reclaim.h"

namespace knaster::server {
namespace {

// A shorter change ends sooner than a copy would.
constexpr absl::Duration kLongestInPlace = absl::Milliseconds(20);
constexpr absl::Duration kPauseAfterShortage = absl::Milliseconds(200);

EGraphImage WithState(EGraphImage image, MemoryBudget& budget) {
  if (image.egglog == nullptr) image.egglog = std::make_shared<egglog::State>(budget);
  return image;
}

// Such an e-graph is as good as an uploaded one.
EGraphImage WithoutEmptyState(EGraphImage image) {
  if (image.egglog->plain() && image.arrays->extent.literals == 0) image.egglog = nullptr;
  return image;
}

}  // namespace

Transaction::Transaction(Call& call, EGraphImage image, std::optional<Catalog::Claim> claim, bool keeps)
    : call_(call),
      claim_(std::move(claim)),
      keeps_(keeps),
      image_(WithState(std::move(image), call.state().host.budget())),
      history_(*image_.arrays, *image_.egglog) {
  std::ranges::transform(image_.name_tables(), name_counts_.begin(),
                         [](const auto* table) { return (*table)->size(); });
}

std::unique_ptr<Transaction> Transaction::OnOwn(Call& call, EGraphImage image, std::optional<Catalog::Claim> claim) {
  const bool keeps = claim.has_value();
  return absl::WrapUnique(new Transaction(call, std::move(image), std::move(claim), keeps));
}

absl::StatusOr<std::unique_ptr<Transaction>> Transaction::InPlace(Call& call, Catalog::Claim claim, Work work,
                                                                  bool keeps) {
  KNASTER_ASSIGN_OR_RETURN(EGraphImage image, call.Exclude(claim));
  const bool is_in_place = !claim.has_copy();
  std::optional<Catalog::Claim> held;
  if (is_in_place || keeps) held = std::move(claim);
  auto transaction = absl::WrapUnique(new Transaction(call, std::move(image), std::move(held), keeps));
  Transaction* const own = transaction.get();
  own->is_in_place_ = is_in_place;
  own->next_hand_over_ = absl::Now() + kLongestInPlace;
  own->chore_ = call.stop().SetChore([own] { own->AttendToReaders(); });
  KNASTER_RETURN_IF_ERROR(call.TakeTurn());
  KNASTER_RETURN_IF_ERROR(own->history_.Begin(call.device(), work == Work::kRules, [own] { return own->HandOver(); }));
  return transaction;
}

Transaction::~Transaction() {
  chore_ = {};
  if (!is_in_place_) return;
  history_.RollBack(call_.device());
  for (size_t i = 0; i < name_counts_.size(); ++i) (*image_.name_tables()[i])->Truncate(name_counts_[i]);
  if (claim_.has_value()) claim_->Remeasure();
}

void Transaction::AttendToReaders() {
  if (!is_in_place_ || !claim_.has_value() || !claim_->IsAwaited(/*by_claimants_too=*/!keeps_)) return;
  if (absl::Now() < next_hand_over_) return;
  // If it fails they wait on, unless this is a dry run. A stop reaches the call at its next poll.
  const absl::StatusOr<bool> has_handed_over = HandOver();
  if (!keeps_ && has_handed_over.ok() && !*has_handed_over) call_.stop().GiveWay();
  next_hand_over_ = absl::Now() + kPauseAfterShortage;
}

absl::StatusOr<bool> Transaction::HandOver() {
  if (!is_in_place_ || !claim_.has_value()) return true;
  // A device of its own, since the call's would remember a lack of memory.
  const std::unique_ptr<AnyDevice> device = call_.device().backend().NewDevice([&] { return call_.stop().Check(); });
  // A dry run asks for the memory as for any other, since it ends without it.
  if (keeps_ && !MakeRoomForCopies(*device, *image_.arrays, 1)) return false;
  const Hold no_scratch = call_.activity().account.BringImage();
  absl::StatusOr<egglog::History::Copy> original = history_.CopyOriginal(*device);
  if (absl::IsResourceExhausted(original.status())) return false;
  KNASTER_RETURN_IF_ERROR(original.status());
  EGraphImage copy = image_;
  copy.arrays = std::make_shared<egraph::EGraph>(std::move(original->egraph));
  copy.egglog = std::make_shared<egglog::State>(std::move(original->state));
  for (size_t i = 0; i < name_counts_.size(); ++i) {
    std::shared_ptr<NameTable>& table = *copy.name_tables()[i];
    KNASTER_ASSIGN_OR_RETURN(table, table->Clone());
    table->Truncate(name_counts_[i]);
  }
  claim_->HandOver(WithoutEmptyState(std::move(copy)));
  is_in_place_ = false;
  if (!keeps_) claim_.reset();
  return true;
}

EGraphImage Transaction::Result() const { return WithoutEmptyState(image_); }

absl::StatusOr<v1::ImageInfo> Transaction::Commit() {
  chore_ = {};
  AnyDevice& device = call_.device();
  KNASTER_RETURN_IF_ERROR(device.Wait());
  KNASTER_RETURN_IF_ERROR(call_.stop().Check());
  if (!keeps_ || !claim_.has_value()) return Describe(Result());
  std::optional<egglog::Changes> changes;
  if (claim_->durable() && claim_->current().retention().durable()) {
    KNASTER_ASSIGN_OR_RETURN(changes, history_.ListChanges(device));
  }
  if (!is_in_place_) {
    // Readers may come as soon as it is published.
    history_.Keep(device);
    image_.arrays->status.rewritten = false;
    return claim_->Publish(Result(), changes ? &*changes : nullptr);
  }
  CountIndexBytes(*image_.arrays);
  KNASTER_ASSIGN_OR_RETURN(v1::ImageInfo info, claim_->Publish(Result(), changes ? &*changes : nullptr));
  is_in_place_ = false;
  image_.arrays->status.rewritten = false;
  history_.Keep(device);
  info.set_size_bytes(claim_->Remeasure());
  return info;
}

}  // namespace knaster::server
