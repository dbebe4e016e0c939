// Names, leases and claims.
#include "server/catalog/catalog.h"

#include <algorithm>
#include <atomic>

#include "base/status_macros.h"
#include "kernels/egraph/index/indexes.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using Kind = storage::StoredImage::Kind;

// An edit holds new readers back for this long, while it waits for the earlier ones to leave.
constexpr absl::Duration kWaitForReaders = absl::Milliseconds(20);

v1::Retention Merge(v1::Retention retention, const v1::Retention& change) {
  retention.MergeFrom(change);
  if (!retention.durable()) retention.clear_durable();
  if (!retention.pinned()) retention.clear_pinned();
  if (retention.expiry_seconds() == 0) retention.clear_expiry_seconds();
  retention.DiscardUnknownFields();
  return retention;
}

}  // namespace

Catalog::Catalog(Settings settings, std::vector<storage::DataDirectory::Found> found)
    : settings_(std::move(settings)), quotas_(settings_.quotas) {
  const absl::MutexLock lock(mutex_);
  for (const auto& [backend, id] : settings_.devices) shelves_.try_emplace(backend);
  const auto note_requests = [&](const std::string& workspace, const RequestHistory& history) {
    for (const RequestStamp& stamp : history.stamps()) earlier_requests_[absl::HashOf(workspace, stamp.id)] = stamp;
  };
  for (auto& [summary, file] : found) {
    const auto entry = std::make_shared<Entry>();
    entry->key = {summary.workspace(), summary.image().name()};
    entry->last_use = Clock::now();
    Contents contents{.info = summary.image(), .stored = std::move(file), .history = RequestHistory::From(summary)};
    entries_.emplace(entry->key, entry);
    note_requests(summary.workspace(), contents.history);
    Exchange(*entry, contents);
  }
  retired_.ForEach([&](const storage::Retired& record) {
    // Beside a file, a record is out of date, or of a delete that a crash cut off.
    const ImageKey key{record.workspace(), record.name()};
    if (!entries_.contains(key) && !VersionOfLost(key)) note_requests(key.workspace, RequestHistory::From(record));
  });
  expirer_ = std::jthread([this] { ExpireUntilClosed(); });
  if (can_store()) checker_ = std::jthread([this] { CheckFilesUntilClosed(); });
}

Catalog::~Catalog() { closing_.Notify(); }

Catalog::Claim::Claim(Catalog& catalog, std::shared_ptr<Entry> entry, Requester& requester, Intent intent,
                      const v1::Change& change)
    : catalog_(&catalog),
      entry_(std::move(entry)),
      requester_(&requester),
      intent_(intent),
      may_change_kind_(change.replace()),
      current_(catalog.InfoOf(*entry_)),
      retention_(current_.retention()),
      history_(entry_->contents.history),
      next_version_(current_.version() + 1),
      hold_([&catalog, entry = entry_] {
        const absl::MutexLock lock(catalog.mutex_);
        entry->claimed = entry->exclusive = false;
        catalog.Touch(*entry);
        if (!entry->exists()) catalog.entries_.erase(entry->key);
      }) {
  entry_->claimed = true;
  if (!entry_->exists()) {
    const storage::Retired past = catalog.retired_.Find(entry_->key.workspace, entry_->key.name);
    const std::optional<uint64_t> lost_version = catalog.VersionOfLost(entry_->key);
    lost_ = lost_version.has_value();
    history_ = RequestHistory::From(past);
    next_version_ = std::max(past.version(), lost_version.value_or(0)) + 1;
  }
  if (!entry_->exists() || intent == Intent::kReplace) {
    retention_.set_durable(catalog.can_store());
    retention_.clear_expiry_seconds();
  }
  retention_ = Merge(retention_, change.retention());
}

absl::Status Catalog::Claim::CheckKind(v1::ImageInfo::KindCase next) const {
  return may_change_kind_ ? absl::OkStatus() : CheckSameKind(current_, next);
}

absl::StatusOr<Version> Catalog::Claim::Exclude() {
  const auto alone = [&] { return *entry_->readers == 0 && !entry_->moving; };
  bool excluded = false;
  {
    const absl::MutexLock lock(catalog_->mutex_);
    entry_->exclusive = true;
    excluded = entry_->exclusive = catalog_->mutex_.AwaitWithTimeout(absl::Condition(&alone), kWaitForReaders);
  }
  if (!excluded) {
    KNASTER_ASSIGN_OR_RETURN(std::optional<Version> copy, Copy());
    has_copy_ = copy.has_value();
    if (copy.has_value()) return *std::move(copy);
    const absl::MutexLock lock(catalog_->mutex_);
    KNASTER_RETURN_IF_ERROR(requester_->stop.Await(catalog_->mutex_, alone));
    entry_->exclusive = true;
  }
  KNASTER_ASSIGN_OR_RETURN(Lease lease, catalog_->Acquire(entry_->key, *requester_, /*by_claimant=*/true));
  return Version{std::move(lease.image), std::move(lease.info)};
}

absl::StatusOr<std::optional<Version>> Catalog::Claim::Copy() {
  KNASTER_ASSIGN_OR_RETURN(const Lease lease, catalog_->Acquire(entry_->key, *requester_, /*by_claimant=*/true));
  // A device of its own, since the requester's would remember a lack of memory.
  const std::unique_ptr<AnyDevice> device =
      requester_->device.get().backend().NewDevice([&] { return requester_->stop.Check(); });
  absl::StatusOr<Image> copy = Fork(*device, lease.image);
  if (absl::IsResourceExhausted(copy.status())) return std::nullopt;
  KNASTER_RETURN_IF_ERROR(copy.status());
  return Version{*std::move(copy), lease.info};
}

void Catalog::Claim::HandOver(Image equal) {
  Contents contents;
  const absl::MutexLock lock(catalog_->mutex_);
  contents = entry_->contents;
  contents.image = std::move(equal);
  catalog_->Exchange(*entry_, contents);
  entry_->exclusive = false;
}

uint64_t Catalog::Claim::Remeasure() {
  Contents contents;
  const absl::MutexLock lock(catalog_->mutex_);
  const Contents& current = entry_->contents;
  const uint64_t bytes = current.image.has_value() ? Describe(*current.image).size_bytes() : current.info.size_bytes();
  if (bytes != current.info.size_bytes()) {
    contents = current;
    contents.info.set_size_bytes(bytes);
    catalog_->Exchange(*entry_, contents);
  }
  return catalog_->InfoOf(*entry_).size_bytes();
}

std::optional<Catalog::Claim> Catalog::TryBorrow(const ImageKey& key, Requester& requester) {
  const absl::MutexLock lock(mutex_);
  Entry* entry = Find(key);
  if (entry == nullptr || !entry->contents.info.has_egraph() || !entry->idle()) return std::nullopt;
  return Claim(*this, entry->shared_from_this(), requester, Intent::kEdit, {});
}

bool Catalog::Claim::ExcludeIfUnshared(const std::shared_ptr<const Buffer<uint8_t>>& bytes) {
  // The catalog's entry and the caller.
  constexpr int kHolders = 2;
  const absl::MutexLock lock(catalog_->mutex_);
  const auto* buffer = std::get_if<BufferImage>(entry_->On(requester_->device.get().backend()));
  if (buffer == nullptr || buffer->bytes != bytes || bytes.use_count() != kHolders || entry_->moving) return false;
  // Orders the last reads of those who have let go before the caller's writes.
  std::atomic_thread_fence(std::memory_order_acquire);
  entry_->exclusive = true;
  return true;
}

absl::Status Catalog::AwaitEntry(const ImageKey& key, Requester& requester, std::atomic<int> Entry::* waiting,
                                 absl::FunctionRef<bool(const Entry&)> is_ready) {
  for (Entry* found = Find(key); found != nullptr && !is_ready(*found); found = Find(key)) {
    const std::shared_ptr<Entry> entry = found->shared_from_this();
    ++(found->*waiting);
    const absl::Status status = requester.stop.Await(mutex_, [&] { return Find(key) != found || is_ready(*found); });
    --(found->*waiting);
    KNASTER_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::StatusOr<Lease> Catalog::Read(const ImageKey& key, Requester& requester) {
  return Acquire(key, requester, /*by_claimant=*/false);
}

absl::StatusOr<Lease> Catalog::Acquire(const ImageKey& key, Requester& requester, bool by_claimant) {
  Backend& backend = requester.device.get().backend();
  std::shared_ptr<Entry> entry;
  Hold move;
  Contents contents;
  {
    const absl::MutexLock lock(mutex_);
    KNASTER_RETURN_IF_ERROR(AwaitEntry(key, requester, &Entry::waiting_readers, [&](const Entry& found) {
      return (by_claimant || !found.exclusive) && (found.On(backend) || !found.moving);
    }));
    Entry* found = Find(key);
    if (found == nullptr || !found->exists()) return Absence(key);
    if (const Image* image = found->On(backend)) return Lease{{*image, InfoOf(*found)}, BeginLease(*found)};
    entry = found->shared_from_this();
    contents = entry->contents;
    move = BeginMove(*entry);
  }
  KNASTER_ASSIGN_OR_RETURN(const Image image, Load(*entry, contents, requester.device));
  ++requester.images_loaded;
  Contents loaded{contents.info, image, &backend, contents.info.retention().durable() ? contents.stored : nullptr,
                  contents.history};
  const absl::MutexLock lock(mutex_);
  Exchange(*entry, loaded);
  totals_.set_loads(totals_.loads() + 1);
  return Lease{{image, InfoOf(*entry)}, BeginLease(*entry)};
}

absl::StatusOr<Catalog::Claim> Catalog::ClaimName(const ImageKey& key, Intent intent, const v1::Change& change,
                                                  Requester& requester) {
  KNASTER_RETURN_IF_ERROR(CheckName(key.name));
  if (change.retention().durable() && !can_store()) {
    return absl::FailedPreconditionError(
        absl::StrCat("image ", Quote(key.name), " cannot be durable: the daemon was started without --data-dir"));
  }
  KNASTER_ASSIGN_OR_RETURN(Claim claim, TakeClaim(key, intent, change, requester));
  if (claim.lost_) {
    // A retry is made again, since what it did the first time is gone.
    if (intent == Intent::kEdit || change.has_expected_version()) return Lost(key);
    return claim;
  }
  KNASTER_RETURN_IF_ERROR(claim.history_.CheckNew(requester.request, key.name));
  const auto earlier = earlier_requests_.find(absl::HashOf(key.workspace, requester.request.id));
  if (earlier != earlier_requests_.end()) return requester.request.Repeats(earlier->second, "");
  KNASTER_RETURN_IF_ERROR(
      CheckVersion(key, claim.current_.version(),
                   change.has_expected_version() ? std::optional(change.expected_version()) : std::nullopt));
  return claim;
}

absl::StatusOr<Catalog::Claim> Catalog::TakeClaim(const ImageKey& key, Intent intent, const v1::Change& change,
                                                  Requester& requester) {
  const absl::MutexLock lock(mutex_);
  // An eviction that is under way must not find its image changed.
  KNASTER_RETURN_IF_ERROR(AwaitEntry(key, requester, &Entry::waiting_claimants,
                                     [](const Entry& found) { return !found.claimed && !found.moving; }));
  Entry* found = Find(key);
  const std::shared_ptr<Entry> entry = found != nullptr ? found->shared_from_this() : std::make_shared<Entry>();
  if (found == nullptr) {
    if (entries_.size() >= kMostImages) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the daemon holds its limit of ", kMostImages, " images; delete some"));
    }
    entry->key = key;
    entries_.emplace(key, entry);
  }
  return Claim(*this, entry, requester, intent, change);
}

void Catalog::Renew(const ImageKey& key) {
  const absl::MutexLock lock(mutex_);
  if (Entry* entry = Find(key)) Touch(*entry);
}

absl::StatusOr<v1::ImageInfo> Catalog::Get(const ImageKey& key) const {
  const absl::MutexLock lock(mutex_);
  const Entry* entry = Find(key);
  if (entry == nullptr || !entry->exists()) return Absence(key);
  return InfoOf(*entry);
}

std::vector<v1::ImageInfo> Catalog::List(const std::string& workspace, const std::string& prefix,
                                         const std::string& after, size_t limit) const {
  std::vector<v1::ImageInfo> images;
  const absl::MutexLock lock(mutex_);
  auto at = after < prefix ? entries_.lower_bound({workspace, prefix}) : entries_.upper_bound({workspace, after});
  for (; at != entries_.end() && images.size() < limit; ++at) {
    const auto& [key, entry] = *at;
    if (key.workspace != workspace || !key.name.starts_with(prefix)) break;
    if (entry->exists()) images.push_back(InfoOf(*entry));
  }
  return images;
}

std::optional<Catalog::Whereabouts> Catalog::Locate(const ImageKey& key) const {
  const absl::MutexLock lock(mutex_);
  const Entry* entry = Find(key);
  if (entry == nullptr || !entry->exists()) return std::nullopt;
  return Whereabouts{entry->contents.home, entry->contents.info};
}

v1::WorkspaceInfo Catalog::DescribeWorkspace(const std::string& workspace) const {
  const absl::MutexLock lock(mutex_);
  return quotas_.Describe(workspace);
}

std::vector<v1::WorkspaceInfo> Catalog::ListWorkspaces(const std::string& after, size_t limit) const {
  const absl::MutexLock lock(mutex_);
  return quotas_.List(after, limit);
}

v1::StorageInfo Catalog::DescribeStorage() const {
  const absl::MutexLock lock(mutex_);
  v1::StorageInfo info = totals_;
  if (can_store()) info.set_damaged_files(settings_.directory->damaged_files());
  return info;
}

// A program's definition is in host memory, and serves every device.
const Image* Catalog::Entry::On(const Backend& backend) const {
  const bool usable = contents.home == &backend || contents.info.has_program();
  return usable && contents.image.has_value() ? &*contents.image : nullptr;
}

Catalog::Entry* Catalog::Find(const ImageKey& key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? nullptr : entry->second.get();
}

v1::ImageInfo Catalog::InfoOf(const Entry& entry) const {
  const Contents& contents = entry.contents;
  v1::ImageInfo info = contents.info;
  if (contents.image.has_value()) {
    info.set_residence(v1::RESIDENCE_DEVICE);
    info.set_device_id(settings_.devices.at(contents.home));
    // A graph grows without a new version, when a search first needs something derived from it, and so does a dataflow
    // problem with its summaries.
    if (info.has_graph()) info.set_size_bytes(Describe(*contents.image).size_bytes());
    // So does an e-graph with its indexes. None of these counts towards a quota.
    if (const auto* egraph = std::get_if<EGraphImage>(&*contents.image)) {
      info.set_size_bytes(info.size_bytes() + egraph->arrays->indexes->bytes);
    }
    if (info.has_dataflow()) {
      info.clear_dataflow();
      info.MergeFrom(Describe(*contents.image));
    }
  } else if (contents.stored != nullptr) {
    info.set_residence(contents.stored->kind() == Kind::kOnHost ? v1::RESIDENCE_HOST : v1::RESIDENCE_DISK);
    if (info.has_dataflow()) info.mutable_dataflow()->clear_summarized_contexts();
  }
  return info;
}

void Catalog::Exchange(Entry& entry, Contents& contents) {
  Schedule(entry, /*add=*/false);
  Count(entry, -1);
  std::swap(entry.contents, contents);
  Count(entry, 1);
  Schedule(entry, /*add=*/true);
}

absl::Status Catalog::Absence(const ImageKey& key) const {
  return VersionOfLost(key).has_value() ? Lost(key) : Missing(key);
}

std::optional<uint64_t> Catalog::VersionOfLost(const ImageKey& key) const {
  return can_store() ? settings_.directory->VersionOfLost(key.workspace, key.name) : std::nullopt;
}

void Catalog::Touch(Entry& entry) {
  Schedule(entry, /*add=*/false);
  entry.last_use = Clock::now();
  Schedule(entry, /*add=*/true);
}

void Catalog::Schedule(Entry& entry, bool add) {
  if (!entry.exists()) return;
  const auto update = [&](Timeline& timeline, Clock::time_point time) {
    if (add) {
      timeline.emplace(time, &entry);
    } else {
      timeline.erase({time, &entry});
    }
  };
  const Contents& contents = entry.contents;
  const v1::Retention& retention = contents.info.retention();
  if (retention.has_expiry_seconds()) {
    update(by_expiry_, entry.last_use + std::chrono::seconds(retention.expiry_seconds()));
  }
  if (contents.image.has_value()) {
    if (!retention.pinned()) update(shelves_.at(contents.home).by_last_use, entry.last_use);
  } else if (contents.stored->kind() == Kind::kOnHost) {
    update(shelves_.at(&settings_.host).by_last_use, entry.last_use);
  }
}

void Catalog::Count(const Entry& entry, int sign) {
  if (!entry.exists()) return;
  const Contents& contents = entry.contents;
  quotas_.Add(entry.key.workspace, {sign, sign * static_cast<int64_t>(contents.info.size_bytes())});
  // Modulo 2^64.
  const auto one = static_cast<uint64_t>(sign);
  const uint64_t bytes = contents.stored != nullptr ? one * contents.stored->size() : 0;
  const bool durable = contents.info.retention().durable();
  if (durable) {
    totals_.set_durable_images(totals_.durable_images() + one);
    totals_.set_durable_bytes(totals_.durable_bytes() + bytes);
  }
  if (contents.image.has_value()) {
    totals_.set_images_on_device(totals_.images_on_device() + one);
  } else if (contents.stored->kind() == Kind::kOnHost) {
    totals_.set_images_on_host(totals_.images_on_host() + one);
    totals_.set_evicted_host_bytes(totals_.evicted_host_bytes() + bytes);
  } else {
    totals_.set_images_on_disk(totals_.images_on_disk() + one);
    if (!durable) totals_.set_evicted_disk_bytes(totals_.evicted_disk_bytes() + bytes);
  }
}

Hold Catalog::BeginMove(Entry& entry) {
  Hold move([this, entry = entry.shared_from_this()] {
    const absl::MutexLock lock(mutex_);
    entry->moving = false;
  });
  entry.moving = true;
  return move;
}

Hold Catalog::BeginLease(Entry& entry) {
  Hold lease([this, entry = entry.shared_from_this(), readers = entry.readers] {
    const absl::MutexLock lock(mutex_);
    --*readers;
    Touch(*entry);
  });
  ++*entry.readers;
  return lease;
}

}  // namespace knaster::server
