// A GPU's crew. Each member is a thread that runs a job as ever, on a device that only writes down what it is asked to
// do. Once all members wait for a result, the lead runs their scripts together, with one launch for all that have come
// to the same kernel.
#include <bit>
#include <condition_variable>
#include <mutex>

#include "kernels/device/crew/members.h"
#include "kernels/device/crew/script.h"
#include "kernels/device/cuda/cuda_device.cuh"

namespace knaster::crew {
namespace {

using gpu::kSmallStepThreads;
using gpu::Move;
using gpu::MoveStep;
using gpu::ScanStep;
using gpu::SortStep;

constexpr uint64_t kMostMembers = 256;
// The others go on without a member that has this much to do on the host, or that waits for a lock of theirs.
constexpr std::chrono::milliseconds kPatience(50);
// A larger copy is worth a call of its own.
constexpr size_t kMostSharedBytes = size_t{64} << 10;

// Hundreds of threads that call the driver's allocator hold up each other and the lead's launches. So each member
// begins with a slab of the lead's, out of a small part of the free memory.
constexpr uint64_t kMostSlabBytes = uint64_t{4} << 20;
constexpr uint64_t kFreeBytesPerSlabByte = 16;

// Where the members hand in their scripts.
class Meeting {
 public:
  explicit Meeting(uint64_t members) : working_(members), present_(members) {}

  // For a member. Returns when the script has run, or the lead has failed.
  void Attend(Script& script) {
    std::unique_lock lock(mutex_);
    waiting_.push_back(&script);
    const uint32_t round = rounds_begun_ + 1;
    if (--working_ == 0) all_waiting_.notify_one();
    lock.unlock();
    // Without the mutex, for which hundreds of members would queue as they wake.
    for (uint32_t ended = 0; static_cast<int32_t>((ended = rounds_ended_) - round) < 0;) rounds_ended_.wait(ended);
  }

  void Leave(uint64_t members) {
    const std::lock_guard lock(mutex_);
    present_ -= members;
    if ((working_ -= members) == 0) all_waiting_.notify_one();
  }

  // For the lead. Returns whether any member is left.
  bool HoldRound(absl::FunctionRef<void(std::span<Script* const>)> run) {
    std::unique_lock lock(mutex_);
    all_waiting_.wait_for(lock, kPatience, [&] { return working_ == 0; });
    const std::vector<Script*> scripts = std::exchange(waiting_, {});
    ++rounds_begun_;
    lock.unlock();
    run(scripts);
    lock.lock();
    working_ += scripts.size();
    const bool goes_on = present_ > 0;
    lock.unlock();
    ++rounds_ended_;
    rounds_ended_.notify_all();
    return goes_on;
  }

 private:
  std::mutex mutex_;
  std::condition_variable all_waiting_;
  std::vector<Script*> waiting_;
  uint64_t working_;
  uint64_t present_;
  uint32_t rounds_begun_ = 0;
  std::atomic<uint32_t> rounds_ended_ = 0;
};

class GpuMemory final : public Recycler {
 public:
  using Recycler::Recycler;

 private:
  // The block comes in the order of this thread's stream, and is used on the lead's.
  absl::StatusOr<Allocation> TakeFromSource(size_t bytes) override {
    absl::StatusOr<Allocation> block = Recycler::TakeFromSource(bytes);
    if (!block.ok()) return block;
    const absl::Status ready = gpu::ToStatus(cudaStreamSynchronize(gpu::ThisThreadsStream()));
    return ready.ok() ? std::move(block) : ready;
  }
};

class MemberDevice final : public CudaDevice {
 public:
  MemberDevice(Recycler& memory, const Roster& roster, Meeting& meeting)
      : CudaDevice(memory, [&roster] { return roster.Check(); }), meeting_(meeting) {}

  ~MemberDevice() override { Synchronize(); }

  void Sort(uint64_t* keys, uint64_t count) override { RunInPlace<SortStep>(keys, count, &AnyDevice::Sort); }
  void ExclusiveScan(uint64_t* values, uint64_t count) override {
    RunInPlace<ScanStep>(values, count, &AnyDevice::ExclusiveScan);
  }

 private:
  void InWaves(uint64_t count, uint64_t items_per_block, absl::FunctionRef<void(Segment, uint32_t)> launch) override {
    const uint64_t per_wave = items_per_block * traits().blocks_per_wave;
    for (uint64_t begin = 0; begin < count && KeepGoing(); begin += per_wave) {
      const uint64_t end = std::min(count, begin + per_wave);
      launch({begin, end}, DivideUp(end - begin, items_per_block));
      if (end < count) Synchronize();
    }
  }

  void Record(const gpu::SharedLaunch& launch, std::span<const std::byte> arguments) override {
    ++counters_.launches;
    script_.commands.push_back({.launch = launch, .at = script_.Append(arguments), .size = arguments.size()});
  }

  void RecordAlone(std::function<void(AnyDevice&)> work) { script_.commands.push_back({.alone = std::move(work)}); }

  // Returns the Move's place in the script.
  size_t RecordMove(const Move& move) {
    constexpr uint64_t kBytesPerBlock = kSmallStepThreads * 16;
    Share<MoveStep>(Min<uint64_t>(DivideUp(move.bytes, kBytesPerBlock), UINT16_MAX), kSmallStepThreads, move);
    return script_.commands.back().at;
  }

  template <typename Step>
  void RunInPlace(uint64_t* items, uint64_t count, void (AnyDevice::*large)(uint64_t*, uint64_t)) {
    if (count == 0 || !KeepGoing()) return;
    if (count <= Step::kMostItems) return InOneBlock<Step>(kSmallStepThreads, items, count);
    RecordAlone([=](AnyDevice& lead) { (lead.*large)(items, count); });
  }

  void Synchronize() override {
    if (script_.commands.empty()) return;
    meeting_.Attend(script_);
    script_.commands.clear();
    script_.transfers.clear();
    script_.bytes.clear();
    Fail(PollStop());
    backend().Trim();
  }

  void CopyToDevice(const void* source, size_t bytes, void* target) override {
    const std::span data(static_cast<const std::byte*>(source), bytes);
    if (bytes > kMostSharedBytes) {
      RecordAlone([=](AnyDevice& lead) { lead.Write(data, static_cast<std::byte*>(target)); });
      return Synchronize();
    }
    const size_t move_at = RecordMove({nullptr, target, bytes, 0});
    script_.transfers.push_back({move_at + offsetof(Move, source), script_.Append(data), nullptr, bytes});
  }

  void CopyToHost(const void* source, size_t bytes, void* target) override {
    if (bytes > kMostSharedBytes) {
      const std::span items(static_cast<std::byte*>(target), bytes);
      RecordAlone([=](AnyDevice& lead) { lead.Read(static_cast<const std::byte*>(source), items); });
    } else {
      script_.transfers.push_back({RecordMove({source, nullptr, bytes, 0}) + offsetof(Move, target), 0, target, bytes});
    }
    Synchronize();
  }

  void CopyOnDevice(const void* source, size_t bytes, void* target) override { RecordMove({source, target, bytes, 0}); }
  void FillOnDevice(void* target, size_t bytes, uint8_t byte) override { RecordMove({nullptr, target, bytes, byte}); }

  Meeting& meeting_;
  Script script_;
};

}  // namespace

void RunOnCuda(AnyDevice& lead, uint64_t jobs, CrewWork work) {
  const uint64_t members = std::min(jobs, kMostMembers);
  const MemoryBudget& budget = lead.backend().budget();
  const uint64_t free_bytes = budget.limit() - budget.used();
  const uint64_t slab =
      std::min(kMostSlabBytes, std::bit_floor(free_bytes / kFreeBytesPerSlabByte / Max<uint64_t>(members, 1)));
  Buffer<std::byte> slabs = lead.Allocate<std::byte>(members * slab);
  if (!lead.ok()) return;
  std::atomic<uint64_t> slabs_taken = 0;
  Roster roster(lead, jobs);
  Meeting meeting(members);
  const std::vector<std::jthread> threads = roster.Start(members, [&] {
    GpuMemory memory(lead.backend(), lead.traits(), members, {slabs.data() + slab * slabs_taken++, slab});
    while (const std::optional<uint64_t> job = roster.TakeJob()) {
      MemberDevice device(memory, roster, meeting);
      work(device, *job);
    }
    meeting.Leave(1);
  });
  meeting.Leave(members - threads.size());
  Conductor conductor(AsCudaDevice(lead));
  // The poll tells the members of a failure before they wake.
  while (meeting.HoldRound([&](std::span<Script* const> scripts) {
    if (!scripts.empty()) conductor.Run(scripts);
    roster.Poll();
  })) {
  }
}

}  // namespace knaster::crew
