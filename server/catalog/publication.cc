// Making a change count: against the quota, on the disk, and then for readers.
#include "base/status_macros.h"
#include "server/catalog/catalog.h"
#include "server/codec/codec.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using Survives = storage::RetiredNames::Survives;

// An image that is not durable ends with the process, so the directory is told of its versions ahead, this many at
// once.
constexpr uint64_t kVersionsAhead = 1000;

// As ImageInfo names the field of its kind.
std::string_view KindNameOf(const v1::ImageInfo& info) {
  return v1::ImageInfo::descriptor()->FindFieldByNumber(info.kind_case())->name();
}

const egraph::EGraph* ArraysOf(const std::optional<Image>& image) {
  const auto* egraph = image.has_value() ? std::get_if<EGraphImage>(&*image) : nullptr;
  return egraph != nullptr ? egraph->arrays.get() : nullptr;
}

absl::Status NotSaved(const ImageKey& key, const absl::Status& cause) {
  return {cause.code(), absl::StrCat("image ", Quote(key.name), " is unchanged: ", cause.message())};
}

}  // namespace

storage::Summary Catalog::SummaryOf(const ImageKey& key, const Contents& contents) {
  storage::Summary summary;
  summary.set_workspace(key.workspace);
  *summary.mutable_image() = contents.info;
  contents.history.WriteTo(summary);
  return summary;
}

absl::StatusOr<v1::ImageInfo> Catalog::Claim::Publish(Image image, const egglog::Changes* changes) {
  const Update update{this, std::move(image), changes};
  KNASTER_RETURN_IF_ERROR(catalog_->Publish({&update, 1}));
  return current_;
}

absl::StatusOr<v1::ImageInfo> Catalog::Claim::Republish(const Lease& same) {
  const Update update{.claim = this, .image = same.image, .was_published = true};
  KNASTER_RETURN_IF_ERROR(catalog_->Publish({&update, 1}));
  return current_;
}

absl::Status Catalog::Claim::SkipToVersion(uint64_t version) {
  // Half of what the stored format allows.
  constexpr uint64_t kHighest = uint64_t{1} << 62;
  if (version > kHighest) {
    return absl::InvalidArgumentError(
        absl::StrCat("version ", version, " is too high to keep; the most is ", kHighest));
  }
  next_version_ = std::max(next_version_, version);
  return absl::OkStatus();
}

absl::Status Catalog::PublishTogether(std::span<const Update> updates) {
  if (updates.empty()) return absl::OkStatus();
  return updates.front().claim->catalog_->Publish(updates);
}

absl::Status Catalog::Publish(std::span<const Update> updates) {
  Requester& requester = *updates.front().claim->requester_;
  const std::string& workspace = updates.front().claim->entry_->key.workspace;
  KNASTER_RETURN_IF_ERROR(requester.device.get().Wait());
  std::vector<Contents> next;
  for (const Update& update : updates) {
    const Claim& claim = *update.claim;
    Contents& contents = next.emplace_back(Describe(update.image), update.image, &requester.device.get().backend());
    KNASTER_RETURN_IF_ERROR(claim.CheckKind(contents.info.kind_case()));
    contents.info.set_name(claim.entry_->key.name);
    contents.info.set_version(claim.next_version_);
    if (claim.retention_.ByteSizeLong() > 0) *contents.info.mutable_retention() = claim.retention_;
    contents.history = claim.history_;
    contents.history.Add(requester.request);
  }

  std::vector<Contents> previous;
  std::vector<Hold> moves;
  Hold room;
  Quotas::Use growth;
  {
    const absl::MutexLock lock(mutex_);
    KNASTER_RETURN_IF_ERROR(requester.stop.Await(mutex_, [&] {
      return std::ranges::none_of(updates, [](const Update& update) { return update.claim->entry_->moving; });
    }));
    moves.reserve(updates.size());
    for (size_t i = 0; i < updates.size(); ++i) {
      Entry& entry = *updates[i].claim->entry_;
      previous.push_back(entry.contents);
      // A reader may have found the damage since the claim began.
      updates[i].claim->lost_ = !entry.exists() && VersionOfLost(entry.key).has_value();
      moves.push_back(BeginMove(entry));
      growth.images += entry.exists() ? 0 : 1;
      growth.bytes += static_cast<int64_t>(next[i].info.size_bytes() - entry.contents.info.size_bytes());
    }
    KNASTER_RETURN_IF_ERROR(quotas_.Reserve(workspace, growth));
    room = Hold([&] {
      const absl::MutexLock lock(mutex_);
      quotas_.Release(workspace, growth);
    });
  }
  requester.on_commit();
  KNASTER_RETURN_IF_ERROR(Save(updates, previous, next));
  for (const Update& update : updates) {
    // Its new file counts at the next start, whatever becomes of the damaged one.
    if (update.claim->lost_) settings_.directory->ResolveLoss(workspace, update.claim->entry_->key.name).IgnoreError();
  }

  const absl::MutexLock lock(mutex_);
  quotas_.Release(workspace, std::exchange(growth, {}));
  for (size_t i = 0; i < updates.size(); ++i) {
    Claim& claim = *updates[i].claim;
    Entry& entry = *claim.entry_;
    if (!updates[i].was_published && ArraysOf(next[i].image) != ArraysOf(entry.contents.image)) {
      entry.readers = std::make_shared<int>(0);
    }
    Exchange(entry, next[i]);
    entry.damage = absl::OkStatus();
    claim.current_ = InfoOf(entry);
    if (std::exchange(claim.lost_, false)) {
      claim.current_.set_replaced_kind("damaged");
    } else if (claim.intent_ == Intent::kReplace && previous[i].info.version() > 0) {
      claim.current_.set_replaced_version(previous[i].info.version());
      claim.current_.set_replaced_kind(KindNameOf(previous[i].info));
    }
    ++claim.next_version_;
  }
  return absl::OkStatus();
}

absl::Status Catalog::Save(std::span<const Update> updates, std::span<const Contents> previous,
                           std::span<Contents> next) {
  const Requester& requester = *updates.front().claim->requester_;
  std::vector<std::unique_ptr<storage::DataDirectory::Draft>> drafts;
  std::vector<Contents*> drafted;
  std::vector<std::pair<Entry*, absl::Status>> mended;
  for (size_t i = 0; i < updates.size(); ++i) {
    const Update& update = updates[i];
    const storage::StoredImage* file = previous[i].info.retention().durable() ? previous[i].stored.get() : nullptr;
    if (!update.claim->durable()) {
      if (file != nullptr && updates.size() > 1) {
        return absl::InvalidArgumentError("a change to several images cannot end the durability of one");
      }
      KNASTER_RETURN_IF_ERROR(SaveAsNotDurable(*update.claim, previous[i]));
      continue;
    }
    Entry& entry = *update.claim->entry_;
    // An append keeps the file's old pages, so it must not build on damaged ones.
    if (file != nullptr && previous[i].image.has_value()) {
      if (absl::Status damage = DamageOf(entry, previous[i], Scrutiny::kIfTouched); !damage.ok()) {
        mended.emplace_back(&entry, std::move(damage));
        file = nullptr;
      }
    }
    const ImageKey& key = entry.key;
    auto draft = settings_.directory->Prepare(
        SummaryOf(key, next[i]), file, update.changes != nullptr,
        [&](storage::SectionWriter& writer) { return Encode(requester.device, update.image, update.changes, writer); });
    KNASTER_RETURN_IF_ERROR(requester.device.get().Wait());
    if (!draft.ok()) return NotSaved(key, draft.status());
    drafts.push_back(*std::move(draft));
    drafted.push_back(&next[i]);
  }
  if (drafts.empty()) return absl::OkStatus();
  const absl::Status committed = settings_.directory->Commit(drafts);
  if (!committed.ok()) return NotSaved(updates.front().claim->entry_->key, committed);
  for (size_t i = 0; i < drafts.size(); ++i) drafted[i]->stored = drafts[i]->TakeFile();
  for (const auto& [entry, damage] : mended) NoteMend(*entry, damage);
  return absl::OkStatus();
}

// Its own request is left out of the record: after a restart its effect is gone, and a retry should be made again.
absl::Status Catalog::SaveAsNotDurable(const Claim& claim, const Contents& previous) {
  if (!can_store()) return absl::OkStatus();
  const ImageKey& key = claim.entry_->key;
  const uint64_t ahead = claim.next_version_ + kVersionsAhead;
  if (previous.info.retention().durable()) return Retire(key, ahead, previous.history, previous.stored.get());
  const storage::Retired past = retired_.Find(key.workspace, key.name);
  if (claim.next_version_ <= past.version()) return absl::OkStatus();
  return Retire(key, ahead, RequestHistory::From(past), nullptr);
}

// The record comes first, since a start that finds the file too goes by the file.
absl::Status Catalog::Retire(const ImageKey& key, uint64_t version, const RequestHistory& history,
                             const storage::StoredImage* durable_file) {
  storage::Retired record;
  record.set_workspace(key.workspace);
  record.set_name(key.name);
  record.set_version(version);
  history.WriteTo(record);
  const bool on_disk = durable_file != nullptr || VersionOfLost(key).has_value();
  const absl::Status recorded = retired_.Add(record, on_disk ? Survives::kLossOfPower : Survives::kKill);
  if (durable_file != nullptr) KNASTER_RETURN_IF_ERROR(settings_.directory->Remove(*durable_file));
  // A full disk must not stand in the way of the delete that makes room on it.
  if (!recorded.ok() && on_disk) retired_.Add(record, Survives::kLossOfPower).IgnoreError();
  return absl::OkStatus();
}

absl::Status Catalog::Claim::Remove() {
  const ImageKey& key = entry_->key;
  Hold move;
  Stored file;
  {
    const absl::MutexLock lock(catalog_->mutex_);
    KNASTER_RETURN_IF_ERROR(requester_->stop.Await(catalog_->mutex_, [&] { return !entry_->moving; }));
    // A reader may have found the damage since the claim began.
    lost_ = !entry_->exists() && catalog_->VersionOfLost(key).has_value();
    if (!entry_->exists() && !lost_) return Missing(key);
    if (entry_->contents.info.retention().durable()) file = entry_->contents.stored;
    move = catalog_->BeginMove(*entry_);
  }
  requester_->on_commit();
  history_.Add(requester_->request);
  KNASTER_RETURN_IF_ERROR(catalog_->Retire(key, next_version_ - 1, history_, file.get()));
  if (lost_) KNASTER_RETURN_IF_ERROR(catalog_->settings_.directory->ResolveLoss(key.workspace, key.name));
  Contents removed;
  const absl::MutexLock lock(catalog_->mutex_);
  catalog_->Exchange(*entry_, removed);
  current_.Clear();
  return absl::OkStatus();
}

}  // namespace knaster::server
