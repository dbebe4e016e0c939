#include "kernels/device/crew/members.h"

#include <bit>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace knaster::crew {
namespace {

constexpr size_t kLeastBlockBytes = 256;
constexpr size_t kMostRoundedBytes = size_t{1} << 20;
constexpr uint64_t kMostIdleBytes = uint64_t{16} << 20;
// All members together leave at most this part of the memory limit idle.
constexpr uint64_t kIdleShare = 8;

size_t BlockBytes(size_t bytes) {
  return bytes > kMostRoundedBytes ? bytes : std::bit_ceil(std::max(bytes, kLeastBlockBytes));
}

}  // namespace

std::vector<std::jthread> Roster::Start(uint64_t count, const std::function<void()>& member) {
  std::vector<std::jthread> threads;
  try {
    while (threads.size() < count) threads.emplace_back(member);
  } catch (const std::system_error& error) {
    if (threads.empty()) {
      lead_.Fail(absl::ResourceExhaustedError(absl::StrCat("the system refused a thread: ", error.what())));
    }
  }
  return threads;
}

void Roster::Poll() {
  if (signal_ == Signal::kStop) return;
  signal_ = Signal::kWait;
  if (lead_.ok()) lead_.Fail(lead_.PollStop());
  reason_ = lead_.status();
  signal_ = lead_.ok() ? Signal::kGo : Signal::kStop;
  signal_.notify_all();
}

std::optional<uint64_t> Roster::TakeJob() {
  const uint64_t job = next_job_++;
  return job < jobs_ && Check().ok() ? std::optional(job) : std::nullopt;
}

absl::Status Roster::Check() const {
  signal_.wait(Signal::kWait);
  return signal_ == Signal::kStop ? reason_ : absl::OkStatus();
}

Recycler::Recycler(Backend& source, BackendTraits traits, uint64_t members, std::span<std::byte> slab)
    : Backend(std::move(traits), UINT64_MAX),
      source_(source),
      most_idle_bytes_(std::min(kMostIdleBytes, source.budget().limit() / kIdleShare / members) + slab.size()),
      slab_(slab) {}

absl::StatusOr<void*> Recycler::Allocate(size_t bytes) {
  bytes = BlockBytes(bytes);
  if (const auto idle = idle_.find(bytes); idle != idle_.end() && !idle->second.empty()) {
    void* data = idle->second.back();
    idle->second.pop_back();
    idle_bytes_ -= bytes;
    return data;
  }
  if (bytes <= std::min(slab_.size(), kMostRoundedBytes)) return std::exchange(slab_, slab_.subspan(bytes)).data();
  absl::StatusOr<Allocation> block = TakeFromSource(bytes);
  if (!block.ok()) return block.status();
  void* data = block->data();
  blocks_.emplace(data, *std::move(block));
  return data;
}

void Recycler::Free(void* data, size_t bytes) {
  idle_[BlockBytes(bytes)].push_back(data);
  idle_bytes_ += BlockBytes(bytes);
}

void Recycler::Trim() {
  if (idle_bytes_ <= most_idle_bytes_) return;
  // Those of the slab stay.
  for (auto& [bytes, blocks] : idle_) {
    idle_bytes_ -= bytes * std::erase_if(blocks, [&](void* data) { return blocks_.erase(data) > 0; });
  }
}

}  // namespace knaster::crew
