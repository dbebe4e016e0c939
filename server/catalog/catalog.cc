#include "server/catalog/catalog.h"

#include <algorithm>
#include <atomic>

#include "absl/strings/ascii.h"
#include "base/status_macros.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

absl::Status CheckName(const std::string& name) {
  if (!name.empty() && name.size() <= Catalog::kLongestName && std::ranges::none_of(name, absl::ascii_iscntrl)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(Quote(name), " cannot name an image: use 1 to ", Catalog::kLongestName,
                                                 " bytes without control characters"));
}

absl::Status Missing(const ImageKey& key) {
  KNASTER_RETURN_IF_ERROR(CheckName(key.name));
  return absl::NotFoundError(absl::StrCat("workspace ", key.workspace, " has no image named ", Quote(key.name)));
}

// A graph grows without a new version, when a search first needs something derived from it, and so does a dataflow
// problem with its summaries.
v1::ImageInfo CurrentInfo(const Version& version) {
  v1::ImageInfo info = version.info;
  if (info.has_graph()) info.set_size_bytes(Describe(version.image).size_bytes());
  if (info.has_dataflow()) {
    info.clear_dataflow();
    info.MergeFrom(Describe(version.image));
  }
  return info;
}

}  // namespace

absl::Status CheckVersion(const ImageKey& key, uint64_t actual, std::optional<uint64_t> expected) {
  if (expected.value_or(actual) == actual) return absl::OkStatus();
  const auto state = [](uint64_t version) { return version == 0 ? "absent" : absl::StrCat("at version ", version); };
  return absl::AbortedError(absl::StrCat("image ", Quote(key.name), " is ", state(actual),
                                         ", but the change expects it to be ", state(expected.value_or(0))));
}

absl::Status Version::WrongKind(const char* wanted) const {
  const char* actual = std::visit([](const auto& kind) -> const char* { return kind.kNoun; }, image);
  return absl::FailedPreconditionError(absl::StrCat("image ", Quote(info.name()), " is ", actual, ", not ", wanted));
}

absl::Status Version::Invalid() const {
  return absl::FailedPreconditionError(absl::StrCat(
      "buffer ", Quote(info.name()), " is invalid, since a dispatch failed while it wrote there in place; replace it"));
}

Catalog::Claim::Claim(Catalog& catalog, ImageKey key, std::optional<Version> current)
    : catalog_(&catalog), key_(std::move(key)), current_(std::move(current)), hold_([&catalog, key = key_] {
        const absl::MutexLock lock(catalog.mutex_);
        Entry& entry = catalog.entries_.at(key);
        entry.claimed = entry.exclusive = false;
        if (!entry.version.has_value()) catalog.entries_.erase(key);
      }) {}

absl::StatusOr<Version> Catalog::Claim::Exclude(const Stop& stop) {
  if (!current_.has_value()) return Missing(key_);
  const absl::MutexLock lock(catalog_->mutex_);
  Entry& entry = catalog_->entries_.at(key_);
  entry.exclusive = true;
  KNASTER_RETURN_IF_ERROR(stop.Await(catalog_->mutex_, [&] { return *entry.readers == 0; }));
  return *current_;
}

bool Catalog::Claim::ExcludeIfUnshared(const std::shared_ptr<const Buffer<uint8_t>>& bytes) {
  // The catalog's entry, this claim and the caller.
  constexpr int kHolders = 3;
  const auto* buffer = current_.has_value() ? std::get_if<BufferImage>(&current_->image) : nullptr;
  const absl::MutexLock lock(catalog_->mutex_);
  if (buffer == nullptr || buffer->bytes != bytes || bytes.use_count() != kHolders) return false;
  // Orders the last reads of those who have let go before the caller's writes.
  std::atomic_thread_fence(std::memory_order_acquire);
  catalog_->entries_.at(key_).exclusive = true;
  return true;
}

// Here and in Remove, `current_` lets go of the old image last, so that its memory is not freed under the mutex.
v1::ImageInfo Catalog::Claim::Publish(Image image) {
  v1::ImageInfo info = Describe(image);
  info.set_name(key_.name);
  info.set_version(current_.has_value() ? current_->info.version() + 1 : 1);
  Version next{std::move(image), info};
  {
    const absl::MutexLock lock(catalog_->mutex_);
    Entry& entry = catalog_->entries_.at(key_);
    entry.version = next;
    entry.readers = std::make_shared<int>(0);
  }
  current_ = std::move(next);
  return info;
}

absl::Status Catalog::Claim::Remove() {
  if (!current_.has_value()) return Missing(key_);
  {
    const absl::MutexLock lock(catalog_->mutex_);
    catalog_->entries_.at(key_).version.reset();
  }
  current_.reset();
  return absl::OkStatus();
}

absl::StatusOr<Lease> Catalog::Read(const ImageKey& key, const Stop& stop) {
  const absl::MutexLock lock(mutex_);
  KNASTER_RETURN_IF_ERROR(stop.Await(mutex_, [&] { return Find(key) == nullptr || !Find(key)->exclusive; }));
  const Entry* entry = Find(key);
  if (entry == nullptr || !entry->version.has_value()) return Missing(key);
  ++*entry->readers;
  return Lease{*entry->version, Hold([this, readers = entry->readers] {
                 const absl::MutexLock lock(mutex_);
                 --*readers;
               })};
}

absl::StatusOr<Catalog::Claim> Catalog::ClaimName(const ImageKey& key, std::optional<uint64_t> expected_version,
                                                  const Stop& stop) {
  KNASTER_RETURN_IF_ERROR(CheckName(key.name));
  const absl::MutexLock lock(mutex_);
  KNASTER_RETURN_IF_ERROR(stop.Await(mutex_, [&] { return Find(key) == nullptr || !Find(key)->claimed; }));
  const Entry* found = Find(key);
  const uint64_t version = found != nullptr && found->version.has_value() ? found->version->info.version() : 0;
  KNASTER_RETURN_IF_ERROR(CheckVersion(key, version, expected_version));
  if (found == nullptr && entries_.size() >= kMostImages) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the daemon holds its limit of ", kMostImages, " images; delete some"));
  }
  Entry& entry = entries_[key];
  entry.claimed = true;
  return Claim(*this, key, entry.version);
}

absl::StatusOr<v1::ImageInfo> Catalog::Get(const ImageKey& key) const {
  const absl::MutexLock lock(mutex_);
  const Entry* entry = Find(key);
  if (entry == nullptr || !entry->version.has_value()) return Missing(key);
  return CurrentInfo(*entry->version);
}

std::vector<v1::ImageInfo> Catalog::List(const std::string& workspace, const std::string& prefix,
                                         const std::string& after, size_t limit) const {
  std::vector<v1::ImageInfo> images;
  const absl::MutexLock lock(mutex_);
  auto at = after < prefix ? entries_.lower_bound({workspace, prefix}) : entries_.upper_bound({workspace, after});
  for (; at != entries_.end() && images.size() < limit; ++at) {
    const auto& [key, entry] = *at;
    if (key.workspace != workspace || !key.name.starts_with(prefix)) break;
    if (entry.version.has_value()) images.push_back(CurrentInfo(*entry.version));
  }
  return images;
}

const Catalog::Entry* Catalog::Find(const ImageKey& key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? nullptr : &entry->second;
}

}  // namespace knaster::server
