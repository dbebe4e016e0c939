#include "kernels/rules/join/runner.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/egraph/facts/runs.h"
#include "kernels/egraph/index/table_logs.h"
#include "kernels/rules/join/launch.h"

namespace knaster::rules {
namespace {

// In batches. A long turn is some milliseconds, after which the host looks for a stop.
constexpr uint64_t kLongestTurn = 1024;
constexpr uint64_t kShortestTurn = 16;
constexpr uint64_t kTasksPerTeam = 8;

bool IsCpu(const AnyDevice& device) { return device.traits().kind == BackendKind::kCpu; }

// A multiprocessor has the registers for two blocks.
uint64_t MostTeams(const AnyDevice& device) { return uint64_t{device.traits().processors} * (IsCpu(device) ? 1 : 2); }

// A CPU's batch stays in its nearest caches. Small tables get small batches, which take little memory.
uint32_t LanesFor(const AnyDevice& device, uint64_t rows) {
  const uint64_t most = Min<uint64_t>(uint64_t{4} * device.traits().block_size, IsCpu(device) ? 512 : 1 << kLaneBits);
  return Min(most, Max<uint64_t>(std::bit_ceil(rows), 64));
}

egraph::Scan ScanOf(const JoinQuery& query, const Pipeline::Access& access) {
  const Atom& atom = query.atoms[access.atom];
  const Epoch since = atom.age == Age::kNew ? query.since : egraph::kNever;
  if (atom.facts == nullptr) return {PatternOf(atom, access.columns), since};
  return {.facts = atom.facts,
          .columns = access.columns,
          .first = since != egraph::kNever ? atom.facts->FirstAfter(since) : 0};
}

uint64_t StartRowsOf(const JoinJob& job) {
  return job.pipeline->start.has_value() ? job.query->atoms[job.pipeline->start.value_or(0)].rows : 0;
}

// A team never learns of the witnesses that another has found, and would search on. So a search for one is shared only
// once it has long been in vain.
uint64_t CandidatesToShare(const JoinJob& job, const JoinLevel& level) {
  constexpr uint64_t kLeastSharedWindow = 1024;
  const bool seeks_witness = job.pipeline->steps[level.address].origin != kNone;
  return job.samples > 0 || (seeks_witness && level.window < kLeastSharedWindow) ? 0 : level.end - level.taken;
}

}  // namespace

uint64_t JoinRunner::MissingEntries(const JoinQuery& query, const Pipeline& pipeline) const {
  uint64_t missing = 0;
  for (const Pipeline::Access& access : pipeline.accesses) {
    const Atom& atom = query.atoms[access.atom];
    if (access.is_lookup) {
      if (atom.facts != nullptr) missing += atom.facts->size() - atom.facts->indexes.hashed;
    } else if (const egraph::Scan scan = ScanOf(query, access); atom.facts != nullptr) {
      missing += BytesToIndex(scan) / egraph::kBytesPerEntry;
    } else {
      const auto runs = egraph_.indexes->patterns.find(scan.pattern);
      const bool is_kept =
          atom.age != Age::kNew && runs != egraph_.indexes->patterns.end() && !runs->second.parts.empty();
      missing += is_kept ? 0 : atom.rows;
    }
  }
  return missing;
}

bool JoinRunner::FindAccesses() {
  AnyDevice& device = *setting_->device;
  scans_.clear();
  place_of_scan_.clear();
  accesses_.clear();
  sinks_.clear();
  place_of_sink_.clear();
  for (const JoinJob& job : jobs_) {
    for (const Pipeline::Access& access : job.pipeline->accesses) {
      const Atom& atom = job.query->atoms[access.atom];
      TableAccess& own = accesses_.emplace_back();
      if (!access.is_lookup) {
        const auto [place, is_new] = place_of_scan_.try_emplace(ScanOf(*job.query, access), scans_.size());
        if (is_new) scans_.push_back(place->first);
        own.source.first = place->second;
      } else if (atom.facts != nullptr) {
        atom.step == kNone ? lookups_.WantKnown(*atom.facts) : lookups_.WantHashSet(*atom.facts);
      }
    }
    for (Pending* sink : job.sinks) {
      if (!place_of_sink_.try_emplace(sink, sinks_.size()).second) continue;
      sinks_.push_back(sink);
      if (sink->table->size() > 0) lookups_.WantKnown(*sink->table);
    }
  }
  std::optional<egraph::IndexLock> lock;
  if (setting_->is_reader && !lock.emplace(device, egraph_)) return true;
  if (!lookups_.Prepare(device, egraph_, setting_->room())) return false;
  if (!On(device, [&](auto& own) { return FindSources(own, egraph_, scans_, setting_->room(), sources_); }))
    return false;
  auto own = accesses_.begin();
  for (const JoinJob& job : jobs_) {
    for (const Pipeline::Access& access : job.pipeline->accesses) {
      if (!device.ok()) return true;
      const Atom& atom = job.query->atoms[access.atom];
      own->flags = (atom.age == Age::kOld   ? TableAccess::kOldRows
                    : atom.age == Age::kNew ? TableAccess::kNewRows
                                            : 0) |
                   (job.query->rule->matches_subsumed ? TableAccess::kSeesSubsumed : 0) |
                   (job.pipeline->sinks.empty() ? 0 : TableAccess::kOnce);
      if (!access.is_lookup) own->source = sources_.of_scans[own->source.first];
      if (atom.facts == nullptr) {
        own->pattern = PatternOf(atom, access.is_lookup ? 0 : access.columns);
        own->since = job.query->since;
      } else {
        own->flags |= TableAccess::kHasFacts;
        own->facts = FactView(*atom.facts);
        if (access.is_lookup) own->facts.WithHashSet(*atom.facts);
        if (access.is_lookup && atom.step == kNone) own->facts.WithMatrix(*atom.facts);
        own->columns = access.columns;
        own->since = atom.age != Age::kAny ? atom.facts->FirstAfter(job.query->since) : 0;
      }
      ++own;
    }
  }
  return true;
}

void JoinRunner::Load() {
  const AnyDevice& device = *setting_->device;
  layout_ = {};
  JobView all{};
  uint64_t most_rows = 0;
  for (const JoinJob& job : jobs_) {
    layout_.registers = Max(layout_.registers, job.pipeline->registers);
    layout_.depth = Max(layout_.depth, job.pipeline->depth);
    for (const Atom& atom : job.query->atoms) most_rows = Max(most_rows, atom.rows);
    all.steps += job.pipeline->steps.size();
    all.operands += job.pipeline->operands.size();
    all.sinks += job.sinks.size();
  }
  for (const egraph::Source& source : sources_.of_scans) layout_.runs = Max(layout_.runs, source.runs);
  layout_.lanes = LanesFor(device, most_rows);
  const auto parts_of = [&](const JoinJob& job) -> uint32_t {
    const uint64_t most = job.samples > 0 || MostTeams(device) == 1 ? 1 : kTasksPerTeam * MostTeams(device);
    return std::clamp<uint64_t>(StartRowsOf(job) / layout_.lanes, 1, most);
  };
  task_count_ = 0;
  for (const JoinJob& job : jobs_) task_count_ += parts_of(job);

  size_t words = sizeof(JoinProgress) / sizeof(uint64_t);
  const auto take = [&](size_t count, size_t bytes) {
    return std::exchange(words, words + DivideUp(count * bytes, sizeof(uint64_t)));
  };
  at_ = {take(jobs_.size(), sizeof(JobCounts)),
         take(sinks_.size(), sizeof(SinkCounts)),
         take(setting_->wants_tallies ? all.steps : 0, 2 * sizeof(uint64_t)),
         take(sinks_.size(), sizeof(SinkView)),
         take(jobs_.size(), sizeof(JobView)),
         take(task_count_, sizeof(uint64_t)),
         take(all.steps, sizeof(JoinStep)),
         take(all.operands, sizeof(uint32_t)),
         take(accesses_.size(), sizeof(TableAccess)),
         take(sources_.runs.size(), sizeof(egraph::RunView)),
         take(all.sinks, sizeof(uint32_t))};
  staged_.assign(words, 0);
  *Staged<JoinProgress>(0) = {};
  std::ranges::copy(accesses_, Staged<TableAccess>(at_.accesses));
  std::ranges::copy(sources_.runs, Staged<egraph::RunView>(at_.runs));
  uint64_t* task = Staged<uint64_t>(at_.tasks);
  JobView next{};
  for (uint32_t i = 0; i < jobs_.size(); ++i) {
    const JoinJob& job = jobs_[i];
    Staged<JobView>(at_.jobs)[i] = {next.steps,    next.operands, next.accesses, next.sinks, job.rule,
                                    job.first_set, parts_of(job), job.samples,   job.budget};
    for (uint32_t part = 0; part < parts_of(job); ++part) *task++ = Pack(i, part);
    std::ranges::copy(job.pipeline->steps, Staged<JoinStep>(at_.steps) + next.steps);
    std::ranges::copy(job.pipeline->operands, Staged<uint32_t>(at_.operands) + next.operands);
    for (const Pending* sink : job.sinks) Staged<uint32_t>(at_.sinks)[next.sinks++] = place_of_sink_[sink];
    next.steps += job.pipeline->steps.size();
    next.operands += job.pipeline->operands.size();
    next.accesses += job.pipeline->accesses.size();
  }
  for (size_t i = 0; i < sinks_.size(); ++i) Staged<SinkCounts>(at_.sink_counts)[i].size = sinks_[i]->tuples.size;
}

JoinParts JoinRunner::Parts() {
  const uint64_t batches = IsCpu(*setting_->device) ? kLongestTurn : kLongestTurn / 2;
  return {.hash_cons = egraph::HashCons(egraph_),
          .values = egraph_.values.data(),
          .roots = egraph_.roots.data(),
          .stamps = egraph_.stamps.data(),
          .rows = Low(egraph_.extent.rows),
          .steps = Loaded<JoinStep>(at_.steps),
          .operands = Loaded<uint32_t>(at_.operands),
          .accesses = Loaded<TableAccess>(at_.accesses),
          .runs = Loaded<egraph::RunView>(at_.runs),
          .jobs = Loaded<JobView>(at_.jobs),
          .tasks = loaded_.data() + at_.tasks,
          .task_count = task_count_,
          .sinks = Loaded<uint32_t>(at_.sinks),
          .sink_views = Loaded<SinkView>(at_.sink_views),
          .progress = Loaded<JoinProgress>(0),
          .job_counts = Loaded<JobCounts>(at_.job_counts),
          .sink_counts = Loaded<SinkCounts>(at_.sink_counts),
          .tallies = setting_->wants_tallies ? loaded_.data() + at_.tallies : nullptr,
          .places = places_.data(),
          .levels = levels_.data(),
          .memory = memory_.data(),
          .layout = layout_,
          .longest_turn = batches * layout_.lanes,
          .shortest_turn = kShortestTurn * layout_.lanes};
}

bool JoinRunner::Fits(uint64_t bytes) const { return bytes == 0 || bytes <= setting_->room(); }

// As far as the limit on memory allows. False if that leaves none.
bool JoinRunner::EnlistTeams(uint64_t count) {
  AnyDevice& device = *setting_->device;
  count = Min(count, MostTeams(device));
  while (count > teams_ && count * layout_.words() > memory_.size() &&
         !Fits(2 * count * layout_.words() * sizeof(uint64_t)))
    count /= 2;
  if (count <= teams_) return teams_ > 0;
  device.Grow(memory_, teams_ * layout_.words(), count * layout_.words());
  device.Grow(levels_, teams_ * layout_.depth, count * layout_.depth);
  device.Grow(places_, teams_, count);
  host_places_.assign(count - teams_, {});
  device.Write(std::span<const TeamPlace>(host_places_), places_.data() + teams_);
  teams_ = count;
  return true;
}

// Does what teams have waited for, and stages the sinks as they are then. False if the limit on memory forbids it.
bool JoinRunner::ServeSinks() {
  constexpr uint64_t kLeastRoom = 64;
  AnyDevice& device = *setting_->device;
  for (size_t i = 0; i < sinks_.size() && device.ok(); ++i) {
    Pending& sink = *sinks_[i];
    TupleList& tuples = sink.tuples;
    SinkCounts& counts = Staged<SinkCounts>(at_.sink_counts)[i];
    // A list, its condensed copy and the keys of their sort.
    if ((counts.misfits | counts.is_full) != 0 && !Fits(3 * tuples.words.allocated_bytes())) return false;
    if (counts.misfits != 0) On(device, [&](auto& own) { Widen(own, tuples, counts.misfits); });
    if (counts.is_full) {
      const auto feeds = [&](const JoinJob& job) { return std::ranges::count(job.sinks, &sink) > 0; };
      const bool overflows = CondenseAndCompare(device, sink, std::ranges::find_if(jobs_, feeds)->most_tuples);
      for (size_t job = 0; job < jobs_.size() && overflows; ++job) {
        if (feeds(jobs_[job])) Staged<JobCounts>(at_.job_counts)[job].has_ended = jobs_[job].has_overflowed = true;
      }
      tuples.Reserve(device, (overflows ? 0 : tuples.size) + 2 * teams_ * layout_.lanes);
    } else if (tuples.words.empty()) {
      tuples.Reserve(device, kLeastRoom);
    }
    counts = {tuples.size, tuples.size};
    const SinkView view{tuples.view(), tuples.capacity(), KnownOf(sink, setting_->deletes)};
    sink.table->indexes.has_pending_bits |= view.known.view.matrix != nullptr;
    Staged<SinkView>(at_.sink_views)[i] = view;
  }
  return true;
}

// Each busy team's levels are cut into equal shares, in a number that follows its candidates.
void JoinRunner::ShareOut() {
  AnyDevice& device = *setting_->device;
  const JoinProgress& progress = *Staged<JoinProgress>(0);
  const uint64_t tasks_left = task_count_ - Min(progress.next_task, task_count_);
  if (tasks_left > 0 || progress.paused == MostTeams(device)) {
    EnlistTeams(progress.paused + tasks_left);
    return;
  }
  const uint32_t depth = layout_.depth;
  std::vector<TeamPlace> places(teams_);
  std::vector<JoinLevel> levels(teams_ * depth);
  device.Read(places_.data(), std::span(places));
  device.Read(levels_.data(), std::span(levels));
  if (!device.ok()) return;
  std::vector<uint64_t> left(teams_);
  for (size_t i = 0; i < teams_; ++i) {
    if (places[i].job == kNone) continue;
    for (const JoinLevel& level : std::span(levels).subspan(i * depth, places[i].depth))
      left[i] += CandidatesToShare(jobs_[places[i].job], level);
  }
  uint64_t total = std::reduce(left.begin(), left.end());
  const uint64_t wanted = total / (2 * uint64_t{layout_.lanes});
  if (wanted == 0 || !device.ok() || !EnlistTeams(progress.paused + wanted)) return;
  places.resize(teams_);
  levels.resize(teams_ * depth);
  std::vector<uint32_t> idle;
  for (uint32_t i = 0; i < teams_ && idle.size() < wanted; ++i) {
    if (places[i].job == kNone) idle.push_back(i);
  }
  std::vector<uint64_t> copies;
  for (size_t busy = 0; busy < left.size() && !idle.empty(); total -= left[busy++]) {
    if (left[busy] == 0) continue;
    const double share = static_cast<double>(left[busy]) / static_cast<double>(total);
    const uint64_t helpers = std::llround(share * static_cast<double>(idle.size()));
    // The busy team keeps the first share, so it is cut last.
    for (uint64_t part = helpers + 1; part-- > 0 && helpers > 0;) {
      const uint32_t team = part == 0 ? busy : idle[idle.size() - part];
      if (part > 0) places[team] = {.job = places[busy].job, .depth = places[busy].depth};
      if (part > 0) copies.push_back(Pack(busy, team));
      for (uint32_t i = 0; i < places[busy].depth; ++i) {
        JoinLevel level = levels[busy * depth + i];
        const uint64_t count = CandidatesToShare(jobs_[places[busy].job], level);
        if (count > 0 || part > 0) level.end = level.taken + count * (part + 1) / (helpers + 1);
        level.taken += count * part / (helpers + 1);
        level.is_share |= part > 0;
        levels[size_t{team} * depth + i] = level;
      }
    }
    idle.resize(idle.size() - helpers);
  }
  device.Write(std::span<const TeamPlace>(places), places_.data());
  device.Write(std::span<const JoinLevel>(levels), levels_.data());
  On(device, [&](auto& own) { CopyTeams(own, Parts(), copies); });
}

void JoinRunner::ReadResults() {
  fault_ = Min(fault_, Staged<JoinProgress>(0)->fault);
  const uint64_t* tallies = Staged<uint64_t>(at_.tallies);
  for (size_t i = 0; i < jobs_.size(); ++i) {
    jobs_[i].counts = Staged<JobCounts>(at_.job_counts)[i];
    if (!setting_->wants_tallies) continue;
    jobs_[i].tallies.assign(tallies, tallies + 2 * jobs_[i].pipeline->steps.size());
    tallies += jobs_[i].tallies.size();
  }
}

Cut JoinRunner::Run(const JoinSetting& setting, std::span<JoinJob> jobs) {
  // Fewer rows than these do not pay for waking the other threads.
  constexpr uint64_t kLeastSharedRows = 2048;
  setting_ = &setting;
  jobs_ = jobs;
  AnyDevice& device = *setting.device;
  if (jobs.empty()) return Cut::kNone;
  if (!FindAccesses()) return Cut::kMemory;
  if (!device.ok()) return Cut::kNone;
  Load();
  uint64_t rows = 0;
  for (const JoinJob& job : jobs)
    rows += Max<uint64_t>(job.samples > 0 ? uint64_t{job.samples} * 4 : StartRowsOf(job), 32);
  teams_ = 0;
  device.Grow(loaded_, 0, staged_.size());
  Cut cut = EnlistTeams(IsCpu(device) && rows < kLeastSharedRows ? 1 : task_count_) ? Cut::kNone : Cut::kMemory;
  JoinProgress& progress = *Staged<JoinProgress>(0);
  for (size_t changed = staged_.size(); cut == Cut::kNone && device.ok(); changed = at_.jobs) {
    if (!ServeSinks()) cut = Cut::kMemory;
    if (cut != Cut::kNone || !device.ok()) break;
    progress = {.next_task = progress.next_task, .idle = MostTeams(device) - teams_, .fault = progress.fault};
    device.Write(std::span<const uint64_t>(staged_).first(changed), loaded_.data());
    On(device, [&](auto& own) { TakeJoinTurn(own, Parts(), teams_); });
    device.Read(loaded_.data(), std::span(staged_).first(at_.sink_views));
    for (size_t i = 0; i < sinks_.size(); ++i) sinks_[i]->tuples.size = Staged<SinkCounts>(at_.sink_counts)[i].size;
    if (progress.paused == 0) break;
    if (setting.limits.IsLate()) cut = Cut::kTime;
    if (cut == Cut::kNone && device.ok()) ShareOut();
  }
  ReadResults();
  sources_.held.clear();
  return cut;
}

uint64_t JoinRunner::allocated_bytes() const {
  return loaded_.allocated_bytes() + levels_.allocated_bytes() + memory_.allocated_bytes() +
         sources_.few_changes.allocated_bytes();
}

void JoinRunner::Reset() {
  sources_ = {};
  loaded_ = {};
  places_ = {};
  levels_ = {};
  memory_ = {};
}

}  // namespace knaster::rules
