#include "kernels/rules/run/explore.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/store/journal.h"
#include "kernels/rules/run/explore_round.h"
#include "kernels/rules/run/host_calls.h"

namespace knaster::rules {
namespace {

// The frames of a group. Results depend on it, so it is no setting.
constexpr uint64_t kMostFrames = 1 << 16;
// Of one group, and of the batches of all scans of a rule together.
constexpr uint64_t kMostWords = 1 << 20;
constexpr uint64_t kMostWordsInAll = 1 << 24;

// What Grow allocates.
template <typename T>
uint64_t BytesToGrow(const Buffer<T>& buffer, uint64_t size) {
  return size <= buffer.size() ? 0 : Max(size + size / 16, buffer.size() + buffer.size() / 2) * sizeof(T);
}

// A small hash-cons grows faster, since its memory matters less than the time to fill it again.
uint64_t RowsToHashFor(uint64_t rows) {
  constexpr uint64_t kFewRows = 1 << 20;
  return rows + Max(rows / 2, Min(2 * rows, kFewRows));
}

template <typename Device>
std::vector<HostCall> FetchHostCalls(Device& device, Frames frames, const uint32_t* paused, uint64_t count) {
  std::vector<HostCall> calls =
      device.Download(Collect<HostCall>(device, count, count, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
        const Instruction& step = *frames.At(paused[i]);
        if (step.code != Code::kHostCall) return;
        HostCall call{paused[i], static_cast<Primitive>(step.As<CallFields>().primitive), {}, {}};
        for (uint32_t j = 0; j < step.count; ++j) call.arguments[j] = ValueOf(frames[paused[i]], step.Operands()[j]);
        out.Put(call);
      }));
  if (!device.ok()) return {};
  std::sort(calls.begin(), calls.end(), [](const HostCall& a, const HostCall& b) { return a.frame < b.frame; });
  return calls;
}

template <typename Device>
void GiveAnswers(Device& device, Frames frames, const std::vector<HostCall>& calls) {
  const Buffer<HostCall> uploaded = device.Upload(std::span(calls));
  const HostCall* answers = uploaded.data();
  device.ForEach(uploaded.size(), [=] KNASTER_KERNEL(uint64_t i) {
    uint32_t* frame = frames[answers[i].frame];
    const Instruction& step = *frames.At(answers[i].frame);
    SetValue(frame, step.As<CallFields>().result, answers[i].arguments[0]);
    frame[kAddressWord] += Instruction::kWords + step.count;
  });
}

// Lets the forest of pending unions cover every class that the array has room for.
template <typename Device>
void CoverClasses(Device& device, EGraph& egraph) {
  const uint64_t covered = egraph.pending_parents.size();
  if (covered >= egraph.classes.size()) return;
  Buffer<ClassIndex> larger = device.template Allocate<ClassIndex>(egraph.classes.size());
  const ClassIndex* from = egraph.pending_parents.data();
  ClassIndex* to = larger.data();
  device.ForEach(larger.size(), [=] KNASTER_KERNEL(uint64_t i) { to[i] = i < covered ? from[i] : ClassIndex(i); });
  if (device.ok()) egraph.pending_parents = std::move(larger);
}

template <typename Device>
class Explorer {
 public:
  Explorer(Device& device, EGraph& egraph, const Job& job, Scratch& scratch)
      : device_(device), egraph_(egraph), job_(job), scratch_(scratch), round_(FirstRound()) {}

  Explored Run(const FrameCounts& earlier, const Position& from) {
    Exploration start{earlier, from};
    start.sizes = SizesOf(egraph_.extent);
    start.slots_used = egraph_.status.slots_used;
    round_.PlanNext(start);
    device_.Grow(scratch_.progress, 0, DivideUp(sizeof start, sizeof(uint64_t)));
    round_.progress = reinterpret_cast<Exploration*>(scratch_.progress.data());
    Stage(start);
    if (job_.writes) {
      BeginRevision(egraph_);
      ReserveArrays(device_, egraph_, {.roots = job_.needs.growth.roots});
    }
    Exploration done = RunRoundsFrom(device_, round_, start, [&](const Exploration& now) { return Prepare(now); });
    if (!device_.ok()) return {};
    Adopt(done);
    if (job_.found != nullptr) job_.found->count = done.found;
    if (cut_ == Cut::kNone && done.facts > 0) HandOverFacts(done);
    if (cut_ != Cut::kNone) return {done, cut_, cut_ == Cut::kRows};
    Explored explored{done, done.refused > 0 ? Cut::kRows : Cut::kNone,
                      done.refused > 0 && done.matches > round_.most_cut_matches, done.queued, done};
    if (explored.has_stray_unions) explored.counts.fault = UINT64_MAX;
    return explored;
  }

 private:
  ExploreRound FirstRound() const {
    const Needs& needs = job_.needs;
    const BackendTraits& traits = device_.traits();
    const uint64_t words = Max(needs.words, needs.sets + needs.removals + needs.unions + needs.facts);
    const uint64_t group = std::clamp<uint64_t>(kMostWords / words, 1, kMostFrames);
    const uint64_t narrow_limit = traits.narrow_limit / 4;
    // A CPU's batches stay within its caches, and those of one thread are all narrow.
    const uint64_t on_cpu = traits.processors == 1 ? narrow_limit : 2 * traits.narrow_limit;
    // Strings are numbered as the host meets them, and facts are sorted by those numbers.
    const uint64_t suited = traits.kind == BackendKind::kCpu && !needs.calls_host ? on_cpu : kMostFrames;
    const egraph::Extent& extent = egraph_.extent;
    const uint64_t rows = Min(job_.limits.rows, egraph::kMostRows);
    return {.parts = {.hash_cons = HashCons(egraph_),
                      .writer = egraph::RowWriter(egraph_),
                      .stamps = extent.keeps_time() ? egraph_.stamps.data() : nullptr,
                      .visible_rows = job_.merged != nullptr ? kNone : Low(Min(extent.rows, job_.first_unseen_row)),
                      .deletes = needs.deletes,
                      .sources = job_.sources,
                      .runs = job_.runs,
                      .tables = job_.tables,
                      .rules = job_.rules,
                      .step_tallies = job_.step_tallies,
                      .counted_matches = job_.only_counts ? job_.matches : nullptr,
                      .substitutes = job_.substitutes,
                      .merge_values = job_.merge_values,
                      .merged = job_.merged,
                      .returned = job_.returned,
                      .frames = {job_.code, nullptr, needs.words}},
            .needs = job_.writes ? needs : Needs{.words = needs.words, .scans = needs.scans},
            .seeds = job_.seeds,
            .seed_count = job_.seed_count,
            .seed_words = job_.seed_words,
            .adds_rows = job_.writes,
            .is_search = job_.found != nullptr,
            .defers = job_.most_deferred > 0,
            .batch = std::clamp<uint64_t>(kMostWordsInAll / (needs.scans + 1) / words, 1, Min(group, suited)),
            .group = Max(group, job_.most_deferred),
            .narrow_limit = narrow_limit,
            .most_rows = job_.limits.rows > rows ? UINT64_MAX : rows + extent.rows - extent.live_rows,
            .most_cut_matches = MostCutMatches(rows),
            .most_found = job_.most_found,
            .found_width = job_.found_width,
            .rule_matches = job_.matches,
            .rule_rows = job_.examined};
  }

  void Stage(const Exploration& state) { device_.Write(std::span(&state, 1), round_.progress); }

  void Adopt(const Exploration& now) {
    if (!job_.writes) return;
    egraph::Extent& extent = egraph_.extent;
    const uint64_t next_id = extent.next_class_id;
    if (now.sizes.rows > extent.rows) extent.op_bound = Max(extent.op_bound, job_.needs.op_bound);
    egraph::Adopt(extent, now.sizes);
    egraph_.status.slots_used = now.slots_used;
    if (extent.next_class_id > Max<uint64_t>(next_id, kNone)) {
      device_.Fail(absl::ResourceExhaustedError(absl::StrCat("new classes take ids above ", next_id - 1,
                                                             ", the greatest in use, and too few of those are left")));
    }
  }

  NextRound Prepare(const Exploration& now) {
    Adopt(now);
    if (job_.limits.IsLate()) return Stop(Cut::kTime);
    if (now.host_calls > 0) return AnswerHostCalls(now);
    if (now.facts * job_.needs.fact_words >= kMostWords) {
      Exploration emptied = now;
      HandOverFacts(emptied);
      Stage(emptied);
      return cut_ == Cut::kNone ? NextRound::kDone : NextRound::kStop;
    }
    const ExploreRoom needed = round_.RoomFor(now);
    const Growth growth = round_.GrowthOf(now);
    if (needed.sets >= kNone) device_.Fail(absl::ResourceExhaustedError("an iteration has more than 4294967294 sets"));
    if (job_.limits.bytes != UINT64_MAX && BytesFor(needed, growth) > RoomLeft(egraph_, job_, scratch_, needed.sets)) {
      return Stop(Cut::kMemory);
    }
    GrowScratch(now, needed);
    bool has_rehashed = false;
    if (growth.rows > 0) {
      ReserveArrays(device_, egraph_,
                    {growth.rows, growth.classes, job_.needs.growth.literals, growth.children, growth.wide_children});
      has_rehashed = !SlotsSuffice(egraph_, growth.rows);
      if (has_rehashed) Rehash(device_, egraph_, RowsToHashFor(needed.rows), 0);
    }
    if (round_.needs.unions > 0) CoverClasses(device_, egraph_);
    PointAtBuffers();
    if (!has_rehashed) return NextRound::kRun;
    Exploration rehashed = now;
    rehashed.slots_used = egraph_.status.slots_used;
    Stage(rehashed);
    return NextRound::kDone;
  }

  void HandOverFacts(Exploration& state) {
    if (!job_.receiver->Receive(device_, {scratch_.facts.data(), job_.needs.fact_words}, std::exchange(state.facts, 0)))
      cut_ = Cut::kRows;
  }

  NextRound Stop(Cut cut) {
    cut_ = cut;
    return NextRound::kStop;
  }

  uint64_t BytesFor(const ExploreRoom& needed, const Growth& growth) const {
    uint64_t bytes = BytesToGrow(scratch_.lanes, Lanes::WordsFor(needed.lanes)) +
                     BytesToGrow(scratch_.arena, needed.arena) + BytesToGrow(scratch_.queue, needed.queue) +
                     BytesToGrow(scratch_.losers, needed.losers) + BytesToGrow(scratch_.sets, needed.sets) +
                     BytesToGrow(scratch_.placements, needed.placements) +
                     BytesToGrow(scratch_.removals, needed.removals) + BytesToGrow(scratch_.facts, needed.facts) +
                     BytesToGrow(egraph_.rows, needed.rows) + BytesToGrow(egraph_.classes, needed.classes) +
                     BytesToGrow(egraph_.wide_children, needed.wide_children) +
                     CommitBytes(growth.rows, growth.children, growth.classes);
    if (job_.found != nullptr) bytes += BytesToGrow(job_.found->values, needed.found);
    if (egraph_.extent.has_costs) bytes += BytesToGrow(egraph_.costs, needed.rows);
    if (growth.literals > 0) bytes += BytesToGrow(egraph_.values, needed.classes);
    if (round_.needs.unions > 0)
      bytes += BytesToGrow(egraph_.pending_parents, Max(needed.classes, egraph_.classes.size()));
    if (growth.rows > 0 && !SlotsSuffice(egraph_, growth.rows)) {
      bytes += HashCons::SlotsFor(RowsToHashFor(needed.rows)) * sizeof(uint32_t);
    }
    return bytes;
  }

  // The least sizes let a small iteration run without a return to the host.
  void GrowScratch(const Exploration& now, const ExploreRoom& needed) {
    constexpr uint64_t kLeastFrames = 64;
    constexpr uint64_t kLeastWords = 1024;
    const auto grow = [&](auto& buffer, uint64_t keep, uint64_t size, uint64_t least) {
      if (size > buffer.size()) device_.Grow(buffer, Min<uint64_t>(keep, buffer.size()), Max(size, least));
    };
    // More lanes are needed only when a batch or a group begins.
    grow(scratch_.lanes, 0, Lanes::WordsFor(needed.lanes), Lanes::WordsFor(kLeastFrames));
    grow(scratch_.arena, now.top.end, needed.arena, kLeastWords);
    grow(scratch_.queue, now.queued * job_.needs.words, needed.queue, kLeastWords);
    grow(scratch_.losers, now.losers, needed.losers, kLeastFrames);
    grow(scratch_.sets, now.sets, needed.sets, kLeastFrames);
    grow(scratch_.placements, now.placements, needed.placements, kLeastFrames);
    grow(scratch_.removals, now.removals, needed.removals, kLeastFrames);
    grow(scratch_.facts, now.facts * job_.needs.fact_words, needed.facts, kLeastWords);
    if (job_.found != nullptr) grow(job_.found->values, now.found * job_.found_width, needed.found, 0);
  }

  void PointAtBuffers() {
    MachineParts& parts = round_.parts;
    parts.hash_cons = HashCons(egraph_);
    parts.writer = egraph::RowWriter(egraph_);
    parts.roots = egraph_.roots.data();
    parts.effects = {
        {egraph_.pending_parents.data()}, scratch_.losers.data(),   scratch_.sets.data(),
        scratch_.placements.data(),       scratch_.removals.data(), {scratch_.facts.data(), job_.needs.fact_words}};
    round_.lanes = {scratch_.lanes.data(), scratch_.lanes.empty() ? 0 : (scratch_.lanes.size() - 2) / 4};
    round_.arena = scratch_.arena.data();
    round_.queue = scratch_.queue.data();
    round_.found = job_.found != nullptr ? job_.found->values.data() : nullptr;
    const size_t rows = egraph_.rows.size();
    const size_t classes = egraph_.classes.size();
    round_.room = {.lanes = round_.lanes.size,
                   .arena = scratch_.arena.size(),
                   .queue = scratch_.queue.size(),
                   .losers = scratch_.losers.size(),
                   .sets = scratch_.sets.size(),
                   .placements = scratch_.placements.size(),
                   .removals = scratch_.removals.size(),
                   .facts = scratch_.facts.size(),
                   .found = job_.found != nullptr ? job_.found->values.size() : 0,
                   .rows = egraph_.extent.has_costs ? Min(rows, egraph_.costs.size()) : rows,
                   .classes = job_.needs.growth.literals > 0 ? Min(classes, egraph_.values.size()) : classes,
                   .wide_children = egraph_.wide_children.size(),
                   .slots = parts.hash_cons.Room()};
  }

  NextRound AnswerHostCalls(Exploration now) {
    const Frames frames = round_.FramesAt(now.in_group ? round_.queue : round_.arena + now.top.end);
    std::vector<HostCall> calls = FetchHostCalls(device_, frames, round_.lanes.paused(now.paused_list), now.paused);
    Strings& strings = *job_.strings;
    const uint64_t most_bytes = strings.size_bytes() + Min<uint64_t>(RoomLeft(egraph_, job_, scratch_), INT64_MAX);
    for (HostCall& call : calls) {
      const absl::StatusOr<uint64_t> answer = Answer(call, strings);
      device_.Fail(answer.status());
      device_.Fail(device_.PollStop());
      if (!device_.ok()) return NextRound::kStop;
      if (strings.size_bytes() > most_bytes) return Stop(Cut::kMemory);
      if (job_.limits.IsLate()) return Stop(Cut::kTime);
      call.arguments[0] = *answer;
    }
    GiveAnswers(device_, frames, calls);
    now.host_calls = 0;
    Stage(now);
    return NextRound::kDone;
  }

  Device& device_;
  EGraph& egraph_;
  const Job& job_;
  Scratch& scratch_;
  ExploreRound round_;
  Cut cut_ = Cut::kNone;
};

}  // namespace

template <typename Device>
Explored Explore(Device& device, EGraph& egraph, const Job& job, Scratch& scratch, const FrameCounts& earlier,
                 const Position& from) {
  return Explorer<Device>(device, egraph, job, scratch).Run(earlier, from);
}
KNASTER_INSTANTIATE(Explore);

}  // namespace knaster::rules
