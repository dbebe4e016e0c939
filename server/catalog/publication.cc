// Making a change count: against the quota, on the disk, and then for readers.
#include <cstring>

#include "base/status_macros.h"
#include "server/catalog/catalog.h"
#include "server/codec/codec.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

const egraph::EGraph* TablesOf(const std::optional<Image>& image) {
  const auto* egraph = image.has_value() ? std::get_if<EGraphImage>(&*image) : nullptr;
  return egraph != nullptr ? egraph->tables.get() : nullptr;
}

absl::Status NotSaved(const ImageKey& key, const absl::Status& cause) {
  return {cause.code(), absl::StrCat("image ", Quote(key.name), " is unchanged: ", cause.message())};
}

}  // namespace

uint64_t Catalog::DigestOfRequestId(std::string_view request_id) {
  uint64_t digest = 0;
  std::memcpy(&digest, storage::DigestOf(request_id).data(), sizeof digest);
  return digest;
}

storage::Summary Catalog::SummaryOf(const ImageKey& key, const Contents& contents) {
  storage::Summary summary;
  summary.set_workspace(key.workspace);
  *summary.mutable_image() = contents.info;
  summary.mutable_request_ids()->Assign(contents.request_ids.begin(), contents.request_ids.end());
  return summary;
}

absl::StatusOr<v1::ImageInfo> Catalog::Claim::Publish(Image image, const egraph::ListTouched& touched) {
  Update update{this, std::move(image)};
  egraph::Touched entries;
  if (touched && durable() && current_.retention().durable()) {
    KNASTER_ASSIGN_OR_RETURN(entries, touched());
    update.touched = &entries;
  }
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
    v1::ImageInfo& info =
        next.emplace_back(Describe(update.image), update.image, &requester.device.get().backend()).info;
    info.set_name(update.claim->entry_->key.name);
    info.set_version(update.claim->next_version_);
    if (update.claim->retention_.ByteSizeLong() > 0) *info.mutable_retention() = update.claim->retention_;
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
  KNASTER_RETURN_IF_ERROR(Save(updates, previous, next));

  const absl::MutexLock lock(mutex_);
  quotas_.Release(workspace, std::exchange(growth, {}));
  for (size_t i = 0; i < updates.size(); ++i) {
    Claim& claim = *updates[i].claim;
    Entry& entry = *claim.entry_;
    if (!updates[i].was_published && TablesOf(next[i].image) != TablesOf(entry.contents.image)) {
      entry.readers = std::make_shared<int>(0);
    }
    Exchange(entry, next[i]);
    claim.current_ = InfoOf(entry);
    ++claim.next_version_;
  }
  return absl::OkStatus();
}

absl::Status Catalog::Save(std::span<const Update> updates, std::span<const Contents> previous,
                           std::span<Contents> next) {
  const Requester& requester = *updates.front().claim->requester_;
  std::vector<std::unique_ptr<storage::DataDirectory::Draft>> drafts;
  std::vector<Contents*> drafted;
  for (size_t i = 0; i < updates.size(); ++i) {
    const Update& update = updates[i];
    const storage::StoredImage* file = previous[i].info.retention().durable() ? previous[i].stored.get() : nullptr;
    if (!update.claim->durable()) {
      if (file == nullptr) continue;
      if (updates.size() == 1) return settings_.directory->Remove(*file);
      return absl::InvalidArgumentError("a change to several images cannot end the durability of one");
    }
    std::vector<uint64_t>& ids = next[i].request_ids = previous[i].request_ids;
    if (!requester.request_id.empty()) ids.push_back(DigestOfRequestId(requester.request_id));
    if (ids.size() > kMostRequestIds) ids.erase(ids.begin());
    const ImageKey& key = update.claim->entry_->key;
    auto draft = settings_.directory->Prepare(
        SummaryOf(key, next[i]), file, update.touched != nullptr,
        [&](storage::SectionWriter& writer) { return Encode(requester.device, update.image, update.touched, writer); });
    KNASTER_RETURN_IF_ERROR(requester.device.get().Wait());
    if (!draft.ok()) return NotSaved(key, draft.status());
    drafts.push_back(*std::move(draft));
    drafted.push_back(&next[i]);
  }
  if (drafts.empty()) return absl::OkStatus();
  const absl::Status committed = settings_.directory->Commit(drafts);
  if (!committed.ok()) return NotSaved(updates.front().claim->entry_->key, committed);
  for (size_t i = 0; i < drafts.size(); ++i) drafted[i]->stored = drafts[i]->TakeFile();
  return absl::OkStatus();
}

absl::Status Catalog::Claim::Remove() {
  Hold move;
  Stored file;
  {
    const absl::MutexLock lock(catalog_->mutex_);
    KNASTER_RETURN_IF_ERROR(requester_->stop.Await(catalog_->mutex_, [&] { return !entry_->moving; }));
    if (!entry_->exists()) return Missing(entry_->key);
    if (entry_->contents.info.retention().durable()) file = entry_->contents.stored;
    move = catalog_->BeginMove(*entry_);
  }
  if (file != nullptr) KNASTER_RETURN_IF_ERROR(catalog_->settings_.directory->Remove(*file));
  Contents removed;
  const absl::MutexLock lock(catalog_->mutex_);
  catalog_->Exchange(*entry_, removed);
  current_.Clear();
  return absl::OkStatus();
}

}  // namespace knaster::server
