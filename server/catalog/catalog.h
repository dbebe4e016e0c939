// The images of all workspaces, by name: who may touch each, and where it is. Thread-safe.
//
// A Lease reads an image, and keeps it alive through a delete or a replacement. A Claim is the sole right to change
// what a name stands for. A request never asks for a Claim while it has a Lease, so they cannot deadlock.
//
// An image is on one device or else only stored, and a lease brings it to the requester's. Whoever loads, saves or
// evicts an image has its Move, without the mutex, and meanwhile waits for no lease, claim or other image's Move.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <set>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/notification.h"
#include "server/catalog/quotas.h"
#include "server/catalog/request_history.h"
#include "server/catalog/version.h"
#include "server/scheduler/stop.h"
#include "server/storage/data_directory.h"

namespace knaster::server {

struct Requester {
  std::reference_wrapper<AnyDevice> device;
  const Stop& stop;
  RequestStamp request;
  // Runs when only the disk can still refuse a change, so that its work is not done again.
  std::function<void()> on_commit = [] {};
  uint32_t images_loaded = 0;
};

// What a claim is for.
enum class Intent : uint8_t {
  // The next version is made from the current one, and is kept as that is. If there is none, it is a new image.
  kEdit,
  // A new image, whatever the name had.
  kReplace,
  kDelete,
};

class Catalog {
  struct Entry;

 public:
  static constexpr size_t kMostImages = size_t{1} << 20;

  struct Settings {
    // Every back end, with its id.
    std::map<const Backend*, std::string> devices;
    Backend& host;
    // May be null.
    storage::DataDirectory* directory = nullptr;
    QuotaOptions quotas;
    // How often the file of a durable image that is in memory is read whole, as far as time allows.
    std::chrono::nanoseconds check_interval = std::chrono::minutes(10);
    std::function<void(const ImageKey&)> on_expiry = [](const ImageKey&) {};
    // Each of these gets the cause.
    using Report = std::function<void(const ImageKey&, const absl::Status&)>;
    Report on_failed_eviction = [](const auto&, const auto&) {};
    Report on_mend = [](const auto&, const auto&) {};
    Report on_failed_mend = [](const auto&, const auto&) {};
  };

  struct Whereabouts {
    // The device that the image is on, or was on last. Null if it has been on none since the start.
    const Backend* home;
    v1::ImageInfo info;
  };

  class Claim {
   public:
    // At version 0 when the name is free. A lease gives the contents.
    const v1::ImageInfo& current() const { return current_; }
    uint64_t next_version() const { return next_version_; }
    // Whether the next version will be.
    bool durable() const { return retention_.durable(); }

    // Refuses early what Publish would: an image of the kind `next` in the place of one of another.
    absl::Status CheckKind(v1::ImageInfo::KindCase next) const;

    // The current image for the caller alone, to change in place. Readers that come later wait until the claim ends.
    // If earlier ones stay for long, it is a copy instead, and nobody waits. NOT_FOUND if there is no image.
    absl::StatusOr<Version> Exclude();
    bool has_copy() const { return has_copy_; }

    // Whether a reader waits for the excluded image, or another call for the claim.
    bool IsAwaited(bool by_claimants_too) const {
      return entry_->waiting_readers > 0 || (by_claimants_too && entry_->waiting_claimants > 0);
    }

    // Lets readers go on with an equal of the image that was excluded, which the caller then has to itself.
    void HandOver(Image equal);

    // After the excluded image has taken or freed memory. Returns its size.
    uint64_t Remeasure();

    // Whether `bytes` is the current buffer and the caller alone holds it beside the catalog. If so, readers wait until
    // the claim ends, and it may be changed in place. Never waits.
    bool ExcludeIfUnshared(const std::shared_ptr<const Buffer<uint8_t>>& bytes);

    // The next version will be no lower. Refuses one that leaves too little room for later changes.
    absl::Status SkipToVersion(uint64_t version);

    // Makes `image`, which is on the requester's device, the next version. An error, such as of a quota or of the disk,
    // changes nothing. `changes` is for a durable e-graph that was changed in place.
    absl::StatusOr<v1::ImageInfo> Publish(Image image, const egglog::Changes* changes = nullptr);

    // Publishes the current image again, with the claim's retention. `same` is the requester's lease of it.
    absl::StatusOr<v1::ImageInfo> Republish(const Lease& same);

    absl::Status Remove();

   private:
    friend class Catalog;
    Claim(Catalog& catalog, std::shared_ptr<Entry> entry, Requester& requester, Intent intent, const v1::Change& change)
        ABSL_EXCLUSIVE_LOCKS_REQUIRED(catalog.mutex_);

    // Empty if there is no memory for it.
    absl::StatusOr<std::optional<Version>> Copy();

    Catalog* catalog_;
    std::shared_ptr<Entry> entry_;
    Requester* requester_;
    Intent intent_;
    bool may_change_kind_;
    // The name's image is lost to damage.
    bool lost_ = false;
    bool has_copy_ = false;
    v1::ImageInfo current_;
    v1::Retention retention_;
    RequestHistory history_;
    uint64_t next_version_;
    Hold hold_;
  };

  struct Update {
    Claim* claim;
    Image image;
    const egglog::Changes* changes = nullptr;
    // Its arrays may have readers, even if the image has since moved to another device.
    bool was_published = false;
  };

  // `found` is what the directory had at the start.
  Catalog(Settings settings, std::vector<storage::DataDirectory::Found> found);
  ~Catalog();

  absl::StatusOr<Lease> Read(const ImageKey& key, Requester& requester);

  // ABORTED unless the image is at the expected version, and what RequestHistory says of the requester's request.
  // DATA_LOSS for a lost image, unless it is to be deleted or replaced whatever its version. The requester must outlive
  // the claim.
  absl::StatusOr<Claim> ClaimName(const ImageKey& key, Intent intent, const v1::Change& change, Requester& requester);

  // For a dry run, which will publish nothing. Empty unless there is an e-graph that nobody else is using.
  std::optional<Claim> TryBorrow(const ImageKey& key, Requester& requester);

  // Like Claim::Publish, for claims of one requester and workspace. All are made or none, across a crash too.
  // Each claim's current() then describes its new version.
  static absl::Status PublishTogether(std::span<const Update> updates);

  // Moves the idle image that was used least recently out of the back end's memory, and with a `workspace` only one of
  // those. False when there is none, and an error when none found room elsewhere.
  absl::StatusOr<bool> MakeRoom(Backend& backend, const std::string* workspace = nullptr);

  // Counts as a use of the image, if there is one.
  void Renew(const ImageKey& key);

  // These never wait for a change.
  absl::StatusOr<v1::ImageInfo> Get(const ImageKey& key) const;
  // The first `limit` images of the workspace whose names begin with `prefix` and come after `after`.
  std::vector<v1::ImageInfo> List(const std::string& workspace, const std::string& prefix, const std::string& after,
                                  size_t limit) const;
  // Empty if there is no such image.
  std::optional<Whereabouts> Locate(const ImageKey& key) const;
  v1::WorkspaceInfo DescribeWorkspace(const std::string& workspace) const;
  std::vector<v1::WorkspaceInfo> ListWorkspaces(const std::string& after, size_t limit) const;
  v1::StorageInfo DescribeStorage() const;
  bool can_store() const { return settings_.directory != nullptr; }

 private:
  using Clock = std::chrono::steady_clock;
  using Timeline = std::set<std::pair<Clock::time_point, Entry*>>;
  using Stored = std::shared_ptr<storage::StoredImage>;

  // An image is freed when its Contents are, which should not be under the mutex.
  struct Contents {
    // At version 0 when there is no image.
    v1::ImageInfo info;
    std::optional<Image> image;
    Backend* home = nullptr;
    // A durable image always has it, and another only while it is on no device.
    Stored stored;
    RequestHistory history;
  };

  // It is listed while it has an image or is claimed. All of it is guarded by the mutex.
  struct Entry : std::enable_shared_from_this<Entry> {
    bool exists() const { return contents.info.version() > 0; }
    bool idle() const { return !claimed && !moving && *readers == 0; }
    // The image, if a request on that back end can use it where it is.
    const Image* On(const Backend& backend) const;

    ImageKey key;
    Contents contents;
    Clock::time_point last_use;
    Clock::time_point last_check = Clock::now();
    // What is wrong with its file, until that has been written anew.
    absl::Status damage;
    // Of the current arrays. Leases of earlier ones hold up no edit.
    std::shared_ptr<int> readers = std::make_shared<int>(0);
    bool claimed = false;
    bool exclusive = false;
    bool moving = false;
    // A change reads these two without the mutex.
    std::atomic<int> waiting_readers = 0;
    std::atomic<int> waiting_claimants = 0;
  };

  // The images that take a back end's memory and may be made to leave it.
  struct Shelf {
    // Comes before the catalog's mutex, and a GPU's before the host's.
    absl::Mutex evicting;
    std::atomic<uint64_t> evictions = 0;
    Timeline by_last_use;
  };

  // In catalog.cc.
  Entry* Find(const ImageKey& key) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  v1::ImageInfo InfoOf(const Entry& entry) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Every change of `contents` or `last_use` is one of these two, which keep the indexes and the totals.
  void Exchange(Entry& entry, Contents& contents) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Touch(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Schedule(Entry& entry, bool add) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Count(const Entry& entry, int sign) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // NOT_FOUND or DATA_LOSS.
  absl::Status Absence(const ImageKey& key) const;
  std::optional<uint64_t> VersionOfLost(const ImageKey& key) const;
  // The holds that these return take the mutex when they end.
  Hold BeginMove(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Hold BeginLease(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Until the name has no entry, or one that is ready. The caller counts among those who are `waiting` meanwhile.
  absl::Status AwaitEntry(const ImageKey& key, Requester& requester, std::atomic<int> Entry::* waiting,
                          absl::FunctionRef<bool(const Entry&)> is_ready) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Claim> TakeClaim(const ImageKey& key, Intent intent, const v1::Change& change, Requester& requester);
  absl::StatusOr<Lease> Acquire(const ImageKey& key, Requester& requester, bool by_claimant);

  // In publication.cc.
  absl::Status Publish(std::span<const Update> updates);
  absl::Status Save(std::span<const Update> updates, std::span<const Contents> previous, std::span<Contents> next);
  absl::Status SaveAsNotDurable(const Claim& claim, const Contents& previous);
  absl::Status Retire(const ImageKey& key, uint64_t version, const RequestHistory& history,
                      const storage::StoredImage* durable_file);

  // In residence.cc. The caller has the entry's Move.
  absl::StatusOr<Image> Load(Entry& entry, const Contents& contents, AnyDevice& device);
  absl::StatusOr<Stored> StoreElsewhere(Entry& entry, const Contents& contents, Backend& from);
  absl::Status Evict(Entry& entry, const Contents& contents, Backend& from);
  void ExpireUntilClosed();
  std::optional<Claim> ClaimExpired(Requester& requester);

  // In file_checks.cc. When to read a file whole.
  enum class Scrutiny : uint8_t { kIfTouched, kIfDue, kAlways };
  void CheckFilesUntilClosed();
  // From the first again, once there is none after `key`.
  std::vector<std::shared_ptr<Entry>> EntriesAfter(const ImageKey& key, size_t most) const;
  void CheckFile(Entry& entry, Scrutiny scrutiny);
  // For these three the caller has the Move of an entry that is durable.
  absl::Status DamageOf(const Entry& entry, const Contents& contents, Scrutiny scrutiny) const;
  absl::StatusOr<Stored> Mend(Entry& entry, Contents contents, const absl::Status& damage);
  void NoteMend(Entry& entry, const absl::Status& damage);

  static storage::Summary SummaryOf(const ImageKey& key, const Contents& contents);

  const Settings settings_;
  mutable absl::Mutex mutex_;
  std::map<ImageKey, std::shared_ptr<Entry>> entries_ ABSL_GUARDED_BY(mutex_);
  std::map<const Backend*, Shelf> shelves_;
  Timeline by_expiry_ ABSL_GUARDED_BY(mutex_);
  Quotas quotas_ ABSL_GUARDED_BY(mutex_);
  v1::StorageInfo totals_ ABSL_GUARDED_BY(mutex_);
  storage::RetiredNames retired_without_directory_;
  storage::RetiredNames& retired_ = can_store() ? settings_.directory->retired() : retired_without_directory_;
  // The requests in every name's history at the start, by a hash of their workspace and id. Later ones are also in the
  // ledger, which likewise knows an id whichever name it comes with.
  absl::flat_hash_map<size_t, RequestStamp> earlier_requests_;
  absl::Notification closing_;
  std::jthread expirer_;
  std::jthread checker_;
};

}  // namespace knaster::server
