// One team's turn at a join. A team is a thread of a CPU or a block of a GPU.
//
// It takes a task, and searches its tree of partial matches depth first, a batch at a time. A batch that comes to a
// scan becomes a level, whose candidates fill the next batches. All of that is in the team's memory, so a turn can end
// after any batch. The host then makes room, or gives idle teams a share of each level of a busy one. That is why a hub
// does not cost one thread's time.
#pragma once

#include "kernels/rules/join/steps.h"

namespace knaster::rules {

template <typename Team>
class Walker {
 public:
  KNASTER_IN_KERNEL Walker(const JoinParts& parts, Team& team, uint64_t number, uint64_t* word)
      : parts_(parts),
        team_(team),
        word_(word),
        place_(parts.places[number]),
        levels_(parts.levels + number * parts.layout.depth),
        head_(parts.memory + number * parts.layout.words()) {}

  // Returns where it has stopped.
  KNASTER_IN_KERNEL TeamPlace TakeTurn() {
    for (bool goes_on = true; goes_on;) {
      if (place_.job == kNone) {
        goes_on = TakeTask();
      } else if (place_.address != kNone) {
        goes_on = RunBatch();
      } else if (place_.depth == 0) {
        place_.job = kNone;
      } else {
        JoinLevel level = levels_[place_.depth - 1];
        goes_on = level.taken < level.end ? Expand(level) : BeginPass(level);
      }
    }
    team_.Once([&] { atomic::Add(place_.job == kNone ? parts_.progress->idle : parts_.progress->paused, 1); });
    return place_;
  }

 private:
  // A scan for a witness takes so many candidates of each lane first, and then so many times more in each pass.
  static constexpr uint64_t kFirstWindow = 4;
  static constexpr uint64_t kWindowGrowth = 16;
  // The window of a level that has had no pass yet.
  static constexpr uint64_t kNoWindow = UINT64_MAX;

  // The candidates of a level. Those of segment s are numbered from `firsts[s]` on.
  struct Segments {
    uint64_t* firsts;
    // The address of the first one's entry or, in a range, its number.
    uint64_t* entries;
    Lane* lanes;
  };

  KNASTER_IN_KERNEL const JobView& job() const { return parts_.jobs[place_.job]; }
  KNASTER_IN_KERNEL const JoinStep& StepAt(uint32_t address) const { return parts_.steps[job().steps + address]; }
  KNASTER_IN_KERNEL JoinSteps<Team> StepsAt(uint32_t depth) const {
    return {parts_, job(), parts_.job_counts + place_.job, head_,
            head_ + parts_.layout.head() + depth * parts_.layout.frame()};
  }
  KNASTER_IN_KERNEL Lane* ListsOf(const JoinSteps<Team>& steps) const {
    return reinterpret_cast<Lane*>(steps.Column(parts_.layout.registers));
  }
  KNASTER_IN_KERNEL Batch<Team> BatchOf(const JoinSteps<Team>& steps, uint32_t list, uint32_t count) const {
    const uint32_t lanes = parts_.layout.lanes;
    return {team_, word_, ListsOf(steps) + list * lanes, ListsOf(steps) + (1 - list) * lanes, count};
  }
  KNASTER_IN_KERNEL Segments SegmentsOf(const JoinSteps<Team>& steps) const {
    uint64_t* firsts = steps.Column(parts_.layout.registers + 1);
    const uint64_t most = parts_.layout.segments() + 1;
    return {firsts, firsts + most, reinterpret_cast<Lane*>(firsts + 2 * most)};
  }
  KNASTER_IN_KERNEL Batch<Team> NoLanes() const { return {team_, word_, nullptr, nullptr, 0}; }

  KNASTER_IN_KERNEL void Store(const JoinLevel& level) {
    team_.Once([&] { levels_[place_.depth - 1] = level; });
  }

  KNASTER_IN_KERNEL bool TakeTask() {
    const uint64_t task = NoLanes().Agree([&] { return atomic::Add(parts_.progress->next_task, 1); });
    if (task >= parts_.task_count) return false;
    place_ = {.job = High(parts_.tasks[task]), .part = Low(parts_.tasks[task]), .address = 0, .lanes = 1};
    team_.Once([&] { ListsOf(StepsAt(0))[0] = 0; });
    return true;
  }

  // Takes the batch in hand to a scan or to its end. False if it must wait for the host.
  KNASTER_IN_KERNEL bool RunBatch() {
    const JoinSteps<Team> steps = StepsAt(place_.depth);
    Batch<Team> batch = BatchOf(steps, place_.list, place_.lanes);
    for (uint32_t address = atomic::Replace(place_.address, kNone); batch.count > 0; ++address) {
      const JoinStep& step = StepAt(address);
      const uint32_t before = batch.count;
      if (step.code == JoinCode::kEnd) {
        if (step.flags & JoinStep::kEndsJob) team_.Once([&] { atomic::Store(steps.counts->has_ended, 1); });
        break;
      }
      if (step.code == JoinCode::kScan) {
        ++place_.depth;
        Store({.window = kNoWindow,
               .weight = place_.weight,
               .address = address,
               .lanes = batch.count,
               .list = batch.list > batch.spare});
        break;
      }
      if (step.code != JoinCode::kInsert) {
        steps.Run(step, place_.weight, batch);
      } else if (job().samples == 0) {
        Batch<Team> own = batch.CopyTo(steps.spare_lists(), parts_.layout.lanes);
        if (steps.Insert(step, own)) continue;
        place_.address = address;
        place_.lanes = batch.count;
        place_.list = batch.list > batch.spare;
        return false;
      }
      // All the parts of a job take the steps before its first scan.
      if (parts_.tallies == nullptr || (place_.depth == 0 && place_.part > 0)) continue;
      team_.Once([&] {
        atomic::Add(parts_.tallies[2 * (job().steps + address)], before);
        atomic::Add(parts_.tallies[2 * (job().steps + address) + 1], batch.count);
      });
    }
    return true;
  }

  // Or leaves the level, after its last pass.
  KNASTER_IN_KERNEL bool BeginPass(JoinLevel& level) {
    if (level.window == kNoWindow) {
      level.window = 0;
    } else if (level.has_next_window && !level.is_share) {
      level.window = Max(kFirstWindow, level.window * kWindowGrowth);
    } else if (StepAt(level.address).otherwise != kNone && !level.is_share) {
      level.address = StepAt(level.address).otherwise;
      level.window = 0;
    } else {
      --place_.depth;
      return true;
    }
    const JoinStep& scan = StepAt(level.address);
    const JoinSteps<Team> steps = StepsAt(place_.depth - 1);
    Batch<Team> batch = BatchOf(steps, level.list, level.lanes).CopyTo(steps.spare_lists(), parts_.layout.lanes);
    if (scan.result != kNone) {
      batch.Keep(
          [least = steps.Column(scan.result), rival = scan.extra](Lane lane) { return Low(least[lane]) == rival; });
    }
    if (scan.origin != kNone) {
      batch.Keep(
          [done = steps.satisfied(), origin = steps.Column(scan.origin)](Lane lane) { return !done[origin[lane]]; });
    }
    const uint64_t total = ListSegments(scan, steps, batch, level);
    const uint64_t parts = place_.depth == 1 ? job().parts : 1;
    const uint64_t part = place_.depth == 1 ? place_.part : 0;
    level.taken = total * part / parts;
    level.end = total * (part + 1) / parts;
    Store(level);
    return true;
  }

  // Returns their candidates.
  KNASTER_IN_KERNEL uint64_t ListSegments(const JoinStep& scan, const JoinSteps<Team>& steps, const Batch<Team>& batch,
                                          JoinLevel& level) {
    const egraph::Source source = steps.AccessOf(scan).source;
    steps.HashForRuns(scan, source, batch);
    const Segments segments = SegmentsOf(steps);
    const uint64_t begin = level.window;
    const uint64_t end = scan.origin == kNone ? UINT64_MAX : Max(kFirstWindow, begin * kWindowGrowth);
    const uint32_t runs = Max(source.runs, 1U);
    // Gives the segment its entries, and returns their number in all windows.
    const auto find = [=, all = parts_.runs + source.first_run, hash = steps.hashes()](uint32_t segment, Lane lane,
                                                                                       uint32_t run) {
      segments.lanes[segment] = lane | run << kLaneBits;
      if (source.runs == 0) {
        segments.entries[segment] = source.first + begin;
        return uint64_t{source.count};
      }
      const egraph::EntryRange range = all[run].Find(High(hash[lane]));
      segments.entries[segment] = reinterpret_cast<uint64_t>(range.begin) + begin * sizeof(uint64_t);
      return uint64_t{range.size};
    };
    if constexpr (Team::kOneThread) {
      uint64_t total = 0, longest = 0;
      uint32_t count = 0;
      for (uint32_t i = 0; i < batch.count; ++i) {
        for (uint32_t run = 0; run < runs; ++run) {
          const uint64_t size = find(count, batch.list[i], run);
          segments.firsts[count] = total;
          total += Min(size, end) - Min(size, begin);
          count += size > begin;
          longest = Max(longest, size);
        }
      }
      segments.firsts[level.segments = count] = total;
      level.has_next_window = longest > end;
    } else {
      const uint32_t count = level.segments = batch.count * runs;
      batch.Agree([] { return 0; });
      team_.ForEach(
          count + 1,
          [=, list = batch.list](uint32_t i, auto& longest) {
            const uint64_t size = i < count ? find(i, list[i / runs], i % runs) : 0;
            segments.firsts[i] = Min(size, end) - Min(size, begin);
            longest.Put(size);
          },
          Greatest{word_});
      level.has_next_window = *word_ > end;
      team_.ExclusiveScan(segments.firsts, count + 1);
    }
    return segments.firsts[level.segments];
  }

  // Fills the next batch from the level's candidates. False if the turn is over.
  KNASTER_IN_KERNEL bool Expand(JoinLevel& level) {
    const JoinStep& scan = StepAt(level.address);
    const JoinSteps<Team> parents = StepsAt(place_.depth - 1);
    const JoinSteps<Team> children = StepsAt(place_.depth);
    const uint64_t left = level.end - level.taken;
    const uint32_t count =
        Min<uint64_t>(left, job().samples > 0 ? Min(job().samples, parts_.layout.lanes) : parts_.layout.lanes);
    const uint64_t spacing = job().samples > 0 ? left / count : 1;
    const Batch<Team> batch = BatchOf(children, 0, count);
    Lane* owners = parents.spare_lists();
    PickCandidates(level, spacing, parents.AccessOf(scan).source.runs == 0, parents, batch);
    for (uint32_t i = 0; i < scan.carried; ++i) {
      const uint32_t number = parts_.operands[job().operands + scan.first_carried + i];
      batch.Times(count, [=, from = parents.Column(number), to = children.Column(number)](uint32_t lane) {
        to[lane] = from[owners[lane] % (1U << kLaneBits)];
      });
    }
    const uint64_t taken = job().samples > 0 ? left : count;
    level.taken += taken;
    Store(level);
    place_.address = level.address + 1;
    place_.lanes = count;
    place_.list = 0;
    // So much is as good as infinite, and its sums cannot overflow.
    place_.weight = Min(level.weight * static_cast<double>(taken) / count, 0x1p40);
    return Account(batch, count);
  }

  // Gives each lane its row, and in `spare_lists` its parent with the run.
  KNASTER_IN_KERNEL void PickCandidates(const JoinLevel& level, uint64_t spacing, bool is_range,
                                        const JoinSteps<Team>& steps, const Batch<Team>& batch) const {
    const Segments segments = SegmentsOf(steps);
    const auto pick = [=, list = batch.list, rows = steps.rows(), owners = steps.spare_lists()](
                          uint32_t lane, uint32_t segment, uint64_t candidate) {
      const uint64_t at = candidate - segments.firsts[segment];
      const uint64_t entries = segments.entries[segment];
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the same word holds the first number of a range.
      rows[lane] = Low(is_range ? entries + at : reinterpret_cast<const uint64_t*>(entries)[at]);
      owners[lane] = segments.lanes[segment];
      list[lane] = lane;
    };
    const uint64_t taken = level.taken;
    if (!Team::kOneThread || job().samples > 0) {
      const uint64_t rest = job().samples > 0 ? (level.end - taken) % batch.count : 0;
      return batch.Times(batch.count, [=, count = level.segments, lanes = batch.count](uint32_t lane) {
        const uint64_t candidate =
            taken + lane * spacing + lane * rest / lanes + MultiplyHigh(Scramble(lane + 1), spacing);
        pick(lane, LowerBound(segments.firsts, count, candidate + 1) - 1, candidate);
      });
    }
    // No segment is empty, so a lane is in the segment of the one before it, or begins the next.
    uint32_t segment = LowerBound(segments.firsts, level.segments, taken + 1) - 1;
    Lane* begins = batch.spare;
    memset(begins, 0, batch.count * sizeof(Lane));
    for (uint32_t next = segment + 1; segments.firsts[next] < taken + batch.count; ++next)
      begins[segments.firsts[next] - taken] = 1;
    for (uint32_t lane = 0, count = batch.count; lane < count; ++lane)
      pick(lane, segment += begins[lane], taken + lane);
  }

  // Counts the candidates of a batch, and drops the task if its job is over. False if the turn is.
  KNASTER_IN_KERNEL bool Account(const Batch<Team>& batch, uint32_t count) {
    enum Next : uint8_t { kGoOn, kDropTask, kEndTurn };
    // Even a batch of one takes a while.
    turn_ += Max(count, parts_.layout.lanes / 16);
    const uint64_t next = batch.Agree([&] {
      JobCounts& counts = parts_.job_counts[place_.job];
      const auto work = static_cast<uint64_t>(place_.weight * count);
      if (atomic::Add(counts.work, work) + work > job().budget || atomic::Load(counts.has_ended)) return kDropTask;
      const JoinProgress& progress = *parts_.progress;
      if (turn_ >= parts_.longest_turn || atomic::Load(progress.needs_host)) return kEndTurn;
      if (turn_ < parts_.shortest_turn || atomic::Load(progress.idle) == 0) return kGoOn;
      uint64_t left = 0;
      for (uint32_t i = 0; i < place_.depth && job().samples == 0; ++i) left += levels_[i].end - levels_[i].taken;
      return left >= uint64_t{4} * parts_.layout.lanes || atomic::Load(progress.next_task) < parts_.task_count
                 ? kEndTurn
                 : kGoOn;
    });
    if (next == kDropTask) place_ = {};
    return next != kEndTurn;
  }

  const JoinParts& parts_;
  Team& team_;
  uint64_t* const word_;
  // Each thread of the team has a copy of these two, and changes it alike.
  TeamPlace place_;
  uint64_t turn_ = 0;
  JoinLevel* const levels_;
  uint64_t* const head_;
};

struct JoinTurn {
  template <typename Team>
  KNASTER_IN_KERNEL void operator()(Team& team, uint64_t number) const {
    uint64_t word = 0;
    const TeamPlace place = Walker<Team>(parts, team, number, team.Borrow(&word)).TakeTurn();
    team.Once([&] { parts.places[number] = place; });
  }

  JoinParts parts;
};

}  // namespace knaster::rules
