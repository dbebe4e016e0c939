// Images come to a device, leave it, and expire.
#include "base/status_macros.h"
#include "server/catalog/catalog.h"
#include "server/codec/codec.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using storage::StoredImage;

constexpr absl::Duration kExpiryInterval = absl::Milliseconds(250);

}  // namespace

absl::StatusOr<Image> Catalog::Load(Entry& entry, const Contents& contents, AnyDevice& device) {
  Stored stored = contents.stored;
  if (contents.image.has_value()) {
    const std::unique_ptr<AnyDevice> source = contents.home->NewDevice(nullptr);
    KNASTER_ASSIGN_OR_RETURN(
        stored,
        StoredImage::WriteToHost(settings_.host, SummaryOf(entry.key, contents), [&](storage::SectionWriter& writer) {
          return Encode(*source, *contents.image, nullptr, writer);
        }));
  }
  Image image;
  const absl::Status status = stored->Read([&](const storage::Summary&, const storage::SectionReader& reader) {
    KNASTER_ASSIGN_OR_RETURN(image, Decode(device, settings_.host.budget(), contents.info.kind_case(), reader));
    return absl::OkStatus();
  });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  if (status.ok()) return image;
  if (!absl::IsDataLoss(status) || stored->kind() == StoredImage::Kind::kOnHost) {
    return absl::Status(status.code(),
                        absl::StrCat("cannot load image ", Quote(entry.key.name), ": ", status.message()));
  }

  absl::Status loss = absl::DataLossError(absl::StrCat(Lost(entry.key).message(), " (", status.message(), ")"));
  // The file may no longer tell its version.
  Retire(entry.key, contents.info.version(), {}, nullptr).IgnoreError();
  settings_.directory->SetAside(entry.key.workspace, entry.key.name, *stored, loss);
  Contents removed;
  const absl::MutexLock lock(mutex_);
  Exchange(entry, removed);
  if (!entry.claimed) entries_.erase(entry.key);
  return loss;
}

absl::StatusOr<bool> Catalog::MakeRoom(Backend& backend, const std::string* workspace) {
  if (&backend == &settings_.host && !can_store()) return false;
  Shelf& shelf = shelves_.at(&backend);
  const uint64_t evictions = shelf.evictions;
  const absl::MutexLock sole_evictor(shelf.evicting);
  if (shelf.evictions != evictions) return true;
  // After one image found no room elsewhere, only those that should need none are tried, each once.
  absl::Status failure;
  for (std::set<const Entry*> tried;;) {
    std::shared_ptr<Entry> entry;
    Hold move;
    Contents contents;
    {
      const absl::MutexLock lock(mutex_);
      const auto oldest = std::ranges::find_if(shelf.by_last_use, [&](const auto& use) {
        const Entry& candidate = *use.second;
        return candidate.idle() && (workspace == nullptr || candidate.key.workspace == *workspace) &&
               (failure.ok() || (candidate.contents.info.retention().durable() && !tried.contains(&candidate)));
      });
      if (oldest == shelf.by_last_use.end()) return failure.ok() ? absl::StatusOr<bool>(false) : failure;
      entry = oldest->second->shared_from_this();
      contents = entry->contents;
      move = BeginMove(*entry);
    }
    failure = Evict(*entry, contents, backend);
    if (failure.ok()) break;
    tried.insert(entry.get());
    settings_.on_failed_eviction(entry->key, failure);
  }
  ++shelf.evictions;
  return true;
}

absl::Status Catalog::Evict(Entry& entry, const Contents& contents, Backend& from) {
  Contents evicted{.info = contents.info, .home = contents.home, .history = contents.history};
  KNASTER_ASSIGN_OR_RETURN(evicted.stored, StoreElsewhere(entry, contents, from));
  const absl::MutexLock lock(mutex_);
  // A reader came meanwhile, so the memory would stay in use.
  if (*entry.readers > 0) return absl::OkStatus();
  evicted.stored->ForgetLayout();
  Exchange(entry, evicted);
  totals_.set_evictions(totals_.evictions() + 1);
  return absl::OkStatus();
}

absl::StatusOr<Catalog::Stored> Catalog::StoreElsewhere(Entry& entry, const Contents& contents, Backend& from) {
  const ImageKey& key = entry.key;
  if (contents.info.retention().durable()) {
    const absl::Status damage = DamageOf(entry, contents, Scrutiny::kAlways);
    return damage.ok() ? contents.stored : Mend(entry, contents, damage);
  }
  if (!contents.image.has_value()) return settings_.directory->Evict(*contents.stored);
  const std::unique_ptr<AnyDevice> device = from.NewDevice(nullptr);
  const auto write = [&](storage::SectionWriter& writer) { return Encode(*device, *contents.image, nullptr, writer); };
  if (&from != &settings_.host) {
    auto on_host = StoredImage::WriteToHost(settings_.host, SummaryOf(key, contents), write);
    if (!absl::IsResourceExhausted(on_host.status()) || !can_store()) return on_host;
  }
  return settings_.directory->Evict(SummaryOf(key, contents), write);
}

void Catalog::ExpireUntilClosed() {
  const Stop never;
  while (!closing_.WaitForNotificationWithTimeout(kExpiryInterval)) {
    const std::unique_ptr<AnyDevice> device = settings_.host.NewDevice(nullptr);
    Requester requester{*device, never};
    while (std::optional<Claim> claim = ClaimExpired(requester)) {
      // The end of a claim counts as a use, so one that cannot be removed gets another term.
      if (!claim->Remove().ok()) continue;
      settings_.on_expiry(claim->entry_->key);
      const absl::MutexLock lock(mutex_);
      totals_.set_expirations(totals_.expirations() + 1);
    }
  }
}

std::optional<Catalog::Claim> Catalog::ClaimExpired(Requester& requester) {
  const Clock::time_point now = Clock::now();
  const absl::MutexLock lock(mutex_);
  for (const auto& [expiry, entry] : by_expiry_) {
    if (expiry > now) break;
    if (!entry->idle()) continue;
    entry->exclusive = true;
    return Claim(*this, entry->shared_from_this(), requester, Intent::kDelete, {});
  }
  return std::nullopt;
}

}  // namespace knaster::server
