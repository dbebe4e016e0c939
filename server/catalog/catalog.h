// The images of all workspaces, by name: who may touch each, and where it is. Thread-safe.
//
// A Lease reads an image, and keeps it alive through a delete or a replacement. A Claim is the sole right to change
// what a name stands for. A request never asks for a Claim while it has a Lease, so they cannot deadlock.
//
// An image is on one device or else only stored, and a lease brings it to the requester's. Whoever loads, saves or
// evicts an image has its Move, without the mutex, and meanwhile waits for no lease, claim or other image's Move.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/notification.h"
#include "kernels/egraph/touched.h"
#include "server/catalog/quotas.h"
#include "server/catalog/version.h"
#include "server/scheduler/stop.h"
#include "server/storage/data_directory.h"

namespace knaster::server {

struct Requester {
  std::reference_wrapper<AnyDevice> device;
  const Stop& stop;
  // Of its change, or empty.
  std::string request_id;
  uint32_t images_loaded = 0;
};

class Catalog {
  struct Entry;

 public:
  static constexpr size_t kMostImages = size_t{1} << 20;
  // Of each durable image.
  static constexpr size_t kMostRequestIds = 256;
  // Of those that were deleted, or are durable no more.
  static constexpr size_t kMostRetiredIds = size_t{1} << 16;

  struct Settings {
    // Every back end, with its id.
    std::map<const Backend*, std::string> devices;
    Backend& host;
    // May be null.
    storage::DataDirectory* directory = nullptr;
    QuotaOptions quotas;
    std::function<void(const ImageKey&)> on_expiry = [](const ImageKey&) {};
    std::function<void(const ImageKey&, const absl::Status&)> on_failed_eviction = [](const auto&, const auto&) {};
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
    // Whether the next version will be.
    bool durable() const { return retention_.durable(); }

    // The current image, once its readers have left. New ones wait until the claim ends. NOT_FOUND if there is none.
    absl::StatusOr<Version> Exclude();

    // Whether `bytes` is the current buffer and the caller alone holds it beside the catalog. If so, readers wait until
    // the claim ends, and it may be changed in place. Never waits.
    bool ExcludeIfUnshared(const std::shared_ptr<const Buffer<uint8_t>>& bytes);

    // The next version will be no lower. Refuses one that leaves too little room for later changes.
    absl::Status SkipToVersion(uint64_t version);

    // Makes `image`, which is on the requester's device, the next version. An error, such as of a quota or of the disk,
    // changes nothing. `touched` is for an e-graph that was edited in place.
    absl::StatusOr<v1::ImageInfo> Publish(Image image, const egraph::ListTouched& touched = nullptr);

    // Publishes the current image again, with the claim's retention. `same` is the requester's lease of it.
    absl::StatusOr<v1::ImageInfo> Republish(const Lease& same);

    absl::Status Remove();

   private:
    friend class Catalog;
    Claim(Catalog& catalog, std::shared_ptr<Entry> entry, Requester& requester, v1::Retention retention);

    Catalog* catalog_;
    std::shared_ptr<Entry> entry_;
    Requester* requester_;
    v1::ImageInfo current_;
    v1::Retention retention_;
    uint64_t next_version_;
    Hold hold_;
  };

  struct Update {
    Claim* claim;
    Image image;
    const egraph::Touched* touched = nullptr;
    // Its tables may have readers, even if the image has since moved to another device.
    bool was_published = false;
  };

  // `found` is what the directory had at the start.
  Catalog(Settings settings, std::vector<storage::DataDirectory::Found> found);
  ~Catalog();

  absl::StatusOr<Lease> Read(const ImageKey& key, Requester& requester);

  // ABORTED unless the image is at the expected version, and ALREADY_EXISTS when a durable image has had a change with
  // the requester's id. The requester must outlive the claim.
  absl::StatusOr<Claim> ClaimName(const ImageKey& key, const v1::Change& change, Requester& requester);

  // Like Claim::Publish, for claims of one requester and workspace. All are made or none, across a crash too.
  // Each claim's current() then describes its new version.
  static absl::Status PublishTogether(std::span<const Update> updates);

  // Moves the idle image that was used least recently out of the back end's memory. False when none can go.
  bool MakeRoom(Backend& backend);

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
    std::vector<uint64_t> request_ids;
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
    // Of the current tables. Leases of earlier ones hold up no edit.
    std::shared_ptr<int> readers = std::make_shared<int>(0);
    bool claimed = false;
    bool exclusive = false;
    bool moving = false;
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
  void RetireRequestIds(const Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool WasMade(const ImageKey& key, const Contents& contents, std::string_view request_id) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // The holds that these return take the mutex when they end.
  Hold BeginMove(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Hold BeginLease(Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Lease> Acquire(const ImageKey& key, Requester& requester, bool by_claimant);

  // In publication.cc.
  absl::Status Publish(std::span<const Update> updates);
  absl::Status Save(std::span<const Update> updates, std::span<const Contents> previous, std::span<Contents> next);

  // In residence.cc. The caller has the entry's Move.
  absl::StatusOr<Image> Load(Entry& entry, const Contents& contents, AnyDevice& device);
  absl::StatusOr<Stored> StoreElsewhere(const ImageKey& key, const Contents& contents, Backend& from) const;
  absl::Status Evict(Entry& entry, const Contents& contents, Backend& from);
  void ExpireUntilClosed();
  std::optional<Claim> ClaimExpired(Requester& requester);

  static uint64_t DigestOfRequestId(std::string_view request_id);
  static storage::Summary SummaryOf(const ImageKey& key, const Contents& contents);

  const Settings settings_;
  mutable absl::Mutex mutex_;
  std::map<ImageKey, std::shared_ptr<Entry>> entries_ ABSL_GUARDED_BY(mutex_);
  std::map<const Backend*, Shelf> shelves_;
  Timeline by_expiry_ ABSL_GUARDED_BY(mutex_);
  Quotas quotas_ ABSL_GUARDED_BY(mutex_);
  v1::StorageInfo totals_ ABSL_GUARDED_BY(mutex_);
  // Hashes of a key and an id. Nothing else remembers those from before the start.
  absl::flat_hash_set<size_t> retired_ids_ ABSL_GUARDED_BY(mutex_);
  std::deque<size_t> retired_ids_by_age_ ABSL_GUARDED_BY(mutex_);
  absl::Notification closing_;
  std::jthread expirer_;
};

}  // namespace knaster::server
