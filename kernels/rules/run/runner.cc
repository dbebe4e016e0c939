#include "kernels/rules/run/runner.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "kernels/egraph/egraph.h"
#include "kernels/rules/run/host_calls.h"

namespace knaster::rules {
namespace {

// Of one batch, and of the batches of all scans of a rule together.
constexpr uint64_t kMostWords = 1 << 21;
constexpr uint64_t kMostWordsInAll = 1 << 24;

// The most that a commit allocates: for stamps, uses and a rebuild's lists, and for sorting sets.
constexpr uint64_t kCommitBytesPerRow = 36;
constexpr uint64_t kCommitBytesPerChild = 8;
constexpr uint64_t kCommitBytesPerClass = 32;
constexpr uint64_t kCommitBytesPerSet = 72;
// For the lists of waiting frames and of yields, and for an election.
constexpr uint64_t kListBytesPerFrame = 56;

// What Grow allocates.
template <typename T>
uint64_t BytesToGrow(const Buffer<T>& buffer, uint64_t size) {
  return size <= buffer.size() ? 0 : Max(size, buffer.size() + buffer.size() / 2) * sizeof(T);
}

uint64_t CommitBytes(uint64_t rows, uint64_t children, uint64_t classes) {
  return rows * kCommitBytesPerRow + children * kCommitBytesPerChild + classes * kCommitBytesPerClass;
}

uint64_t BytesToAdd(const EGraph& egraph, const Database& database, const Growth& growth) {
  const egraph::Extent& extent = egraph.extent;
  const uint64_t rows = extent.rows + growth.rows;
  const uint64_t classes = extent.classes + growth.classes;
  return BytesToGrow(egraph.rows, rows) + BytesToGrow(egraph.classes, classes) +
         BytesToGrow(egraph.wide_children, extent.wide_children + growth.wide_children) +
         (extent.has_costs ? BytesToGrow(egraph.costs, rows) : 0) +
         (growth.literals > 0 ? BytesToGrow(database.literals, classes) : 0) +
         (SlotsSuffice(egraph, growth.rows) ? 0 : HashCons::SlotsFor(rows + rows / 2) * sizeof(uint32_t)) +
         CommitBytes(growth.rows, growth.children, growth.classes);
}

bool IsLate(const Limits& limits) {
  return limits.deadline != absl::InfiniteFuture() && absl::Now() >= limits.deadline;
}

}  // namespace

Runner::Runner(AnyDevice& device, EGraph& egraph, Database& database)
    : device_(&device), egraph_(egraph), database_(database) {
  effects_.counters = device.UploadOne(effects_.seen);
}

uint64_t Runner::BatchSize(const Needs& needs) {
  const uint64_t words = Min(kMostWords, kMostWordsInAll / (needs.scans + 1));
  return std::clamp<uint64_t>(words / Max(needs.words, needs.sets + needs.marks + needs.unions), 1, kMostFrames);
}

uint64_t Runner::RoomLeft(const Job& job) const {
  if (job.limits.bytes == UINT64_MAX) return UINT64_MAX;
  const egraph::Extent& extent = egraph_.extent;
  uint64_t used = job.other_bytes + AllocatedBytes(egraph_) + AllocatedBytes(database_) +
                  CommitBytes(extent.rows, extent.children, extent.classes) + effects_.seen.sets * kCommitBytesPerSet +
                  effects_.parents.allocated_bytes() + effects_.losers.allocated_bytes() +
                  effects_.sets.allocated_bytes() + effects_.marks.allocated_bytes() +
                  Max(waiting_.size(), resumed_.size()) * kListBytesPerFrame +
                  (job.found != nullptr ? job.found->values.allocated_bytes() : 0);
  for (const Level& level : levels_) {
    used += level.words.allocated_bytes() + level.yields.allocated_bytes() + level.offsets.allocated_bytes();
  }
  return job.limits.bytes - Min(used, job.limits.bytes);
}

bool Runner::ReserveLists(const Job& job, uint64_t count) {
  const Counters& seen = effects_.seen;
  const Growth growth = job.alone.value_or(Growth{});
  const uint64_t classes = job.needs.unions == 0 ? 0 : egraph_.extent.classes + growth.classes;
  const uint64_t losers = Min(seen.losers + count * job.needs.unions, classes);
  const uint64_t sets = seen.sets + count * (job.needs.sets + (job.needs.deletes != 0 ? job.needs.unions : 0));
  const uint64_t marks = seen.marks + count * job.needs.marks;
  if (sets >= kNone) device_->Fail(absl::ResourceExhaustedError("an iteration has more than 4294967294 sets"));
  const uint64_t bytes = BytesToGrow(effects_.parents, classes) + BytesToGrow(effects_.losers, losers) +
                         BytesToGrow(effects_.sets, sets) + (sets - seen.sets) * kCommitBytesPerSet +
                         BytesToGrow(effects_.marks, marks) + BytesToGrow(waiting_, count) * kListBytesPerFrame / 4;
  if (bytes > RoomLeft(job)) return false;
  device_->Grow(effects_.parents, effects_.covered, classes);
  if (classes > effects_.covered && device_->ok()) {
    device_->FillBytes(effects_.parents.data() + effects_.covered, classes - effects_.covered, 0xFF);
    effects_.covered = classes;
  }
  device_->Grow(effects_.losers, seen.losers, losers);
  device_->Grow(effects_.sets, seen.sets, sets);
  effects_.has_placements |= job.needs.deletes != 0 && job.needs.unions > 0;
  device_->Grow(effects_.marks, seen.marks, marks);
  device_->Grow(waiting_, 0, count);
  return true;
}

Cut Runner::AnswerWaiting(const Job& job, const Waiting& waiting, Election& election) {
  if (effects_.seen.host_calls > 0) {
    std::vector<HostCall> calls =
        On(*device_, [&](auto& device) { return FetchHostCalls(device, waiting.frames, waiting.list, waiting.count); });
    const uint64_t most_bytes = database_.strings->size_bytes() + Min<uint64_t>(RoomLeft(job), INT64_MAX);
    for (HostCall& call : calls) {
      const absl::StatusOr<uint64_t> answer = Answer(call, *database_.strings);
      device_->Fail(answer.status());
      device_->Fail(device_->PollStop());
      if (!device_->ok()) return Cut::kNone;
      if (database_.strings->size_bytes() > most_bytes) return Cut::kMemory;
      if (IsLate(job.limits)) return Cut::kTime;
      call.arguments[0] = *answer;
    }
    On(*device_, [&](auto& device) { AnswerHostCalls(device, waiting.frames, calls); });
  }
  if (job.alone || effects_.seen.host_calls == waiting.count) return Cut::kNone;

  const uint64_t rows = egraph_.extent.live_rows - database_.counts.literals;
  election = {};
  return On(*device_, [&](auto& device) {
    election = ElectMakers(device, waiting, job.limits.rows - Min(rows, job.limits.rows));
    if (BytesToAdd(egraph_, database_, election.growth) > RoomLeft(job)) return Cut::kMemory;
    ReserveRows(device, egraph_, database_, election.growth);
    MakeRows(device, Store(egraph_, database_), waiting, election);
    AdoptRows(device, egraph_, database_, election.growth);
    return election.cut ? Cut::kRows : Cut::kNone;
  });
}

Cut Runner::Settle(const Job& job, Frames frames, uint64_t count, Origin origin) {
  Counters& seen = effects_.seen;
  const uint64_t batch = count;
  seen.yields = 0;
  device_->Grow(yields_, 0, batch);
  if (job.alone) On(*device_, [&](auto& device) { ReserveRows(device, egraph_, database_, *job.alone); });
  Election election;
  while (device_->ok()) {
    if (IsLate(job.limits)) return Cut::kTime;
    if (!ReserveLists(job, count)) return Cut::kMemory;
    seen.waiting = seen.host_calls = seen.wide_rank = 0;
    seen.growth = {};
    device_->Write(std::span<const Counters>(&seen, 1), effects_.counters.data());
    const Machine machine{.store = Store(egraph_, database_),
                          .frames = frames,
                          .origin = origin,
                          .index = job.index,
                          .rules = job.rules,
                          .merge_values = job.merge_values,
                          .unions = {effects_.parents.data()},
                          .marks = effects_.marks.data(),
                          .counters = effects_.counters.data(),
                          .counts = job.only_counts ? job.matches : nullptr,
                          .visible_rows = job.visible_rows,
                          .alone = job.alone.has_value(),
                          .deletes = job.needs.deletes};
    const Lists lists{waiting_.data(),      yields_.data(), effects_.losers.data(),
                      effects_.sets.data(), job.matches,    job.examined};
    On(*device_, [&](auto& device) { RunFrames(device, machine, count, lists); });
    seen = device_->Read(effects_.counters.data());
    if (job.alone) On(*device_, [&](auto& device) { AdoptRows(device, egraph_, database_, seen.growth); });
    // Merges go on past a fault, so that every other row gets its value.
    if (seen.waiting == 0 || (faulted() && job.merge_values == nullptr)) break;

    count = seen.waiting;
    std::swap(waiting_, resumed_);
    if (const Cut cut = AnswerWaiting(job, {frames, batch, resumed_.data(), count}, election); cut != Cut::kNone) {
      return cut;
    }
    origin = {.waiting = resumed_.data(), .made_rows = election.outcomes.data()};
  }
  return Cut::kNone;
}

Buffer<uint64_t> Runner::TakeYields() {
  Buffer<uint64_t> yields = device_->Allocate<uint64_t>(effects_.seen.yields);
  device_->Copy(yields_.data(), yields.size(), yields.data());
  return yields;
}

// Runs the next batch at `depth`: of seeds, or of the rows that the level above has yielded.
Cut Runner::Descend(const Job& job, size_t depth, uint64_t count, const uint64_t* seeds) {
  if (depth == levels_.size()) levels_.emplace_back();
  Level& level = levels_[depth];
  level.next = level.end = 0;
  const uint64_t outputs = job.found != nullptr ? (job.found->count + Min(count, job.most)) * job.width : 0;
  if (BytesToGrow(level.words, count * job.needs.words) + (outputs > 0 ? BytesToGrow(job.found->values, outputs) : 0) >
      RoomLeft(job)) {
    return Cut::kMemory;
  }
  device_->Grow(level.words, 0, count * job.needs.words);
  const Frames frames{job.code, level.words.data(), job.needs.words};
  Origin origin;
  if (depth == 0) {
    On(*device_, [&](auto& device) { SeedFrames(device, frames, seeds, count); });
  } else {
    Level& above = levels_[depth - 1];
    device_->Grow(owners_, 0, count);
    On(*device_, [&](auto& device) { FindOwners(device, above.offsets, above.next, count, owners_.data()); });
    origin = {.owners = owners_.data(),
              .parents = {job.code, above.words.data(), job.needs.words},
              .yields = above.yields.data(),
              .offsets = above.offsets.data(),
              .first = above.next};
    above.next += count;
  }
  const Cut cut = Settle(job, frames, count, origin);
  if (cut != Cut::kNone || effects_.seen.yields == 0 || !device_->ok()) return cut;
  level.yields = TakeYields();
  On(*device_, [&](auto& device) {
    level.offsets = OrderYields(device, level.yields);
    if (job.found == nullptr) return;
    AppendOutputs(device, egraph_, frames, level.yields, job.width, job.most, job.found->values, job.found->count);
  });
  if (device_->ok()) level.end = device_->Read(level.offsets.data() + level.yields.size());
  return Cut::kNone;
}

Cut Runner::Explore(const Job& job, std::span<const uint64_t> seeds) {
  const Buffer<uint64_t> uploaded = device_->Upload(seeds);
  const uint64_t batch = BatchSize(job.needs);
  uint64_t next_seed = 0;
  for (size_t depth = 0; device_->ok() && !faulted() && (job.found == nullptr || job.found->count < job.most);) {
    const uint64_t left = depth == 0 ? seeds.size() - next_seed : levels_[depth - 1].end - levels_[depth - 1].next;
    if (left == 0) {
      if (depth-- == 0) break;
      continue;
    }
    const uint64_t count = Min(left, batch);
    if (const Cut cut = Descend(job, depth, count, uploaded.data() + next_seed); cut != Cut::kNone) return cut;
    if (depth++ == 0) next_seed += count;
  }
  return Cut::kNone;
}

void Runner::ReleaseFrames() {
  levels_.clear();
  owners_ = {};
  waiting_ = {};
  resumed_ = {};
  yields_ = {};
}

void Runner::MoveTo(AnyDevice& device) {
  ReleaseFrames();
  device_ = &device;
  device.TakeOver(effects_.counters, effects_.parents, effects_.losers, effects_.sets, effects_.marks);
}

}  // namespace knaster::rules
