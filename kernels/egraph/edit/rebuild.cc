// The host's side of the rounds of rebuild_round.h: it chooses how a repair finds its rows, and makes room.
#include "kernels/egraph/edit/rebuild.h"

#include "kernels/egraph/edit/insert.h"
#include "kernels/egraph/edit/rebuild_round.h"
#include "kernels/egraph/edit/weights.h"

namespace knaster::egraph {
namespace {

// Up to this length a list is copied when it grows. A longer one is remapped on a CPU.
constexpr uint64_t kShortList = 1 << 19;
// About as costly as building the lists of uses.
constexpr uint64_t kMostPasses = 16;
// Losers that weigh one for so many rows have paid for building those lists again after an undo.
constexpr uint64_t kRowsPerSplicedWeight = 8;

template <typename Device>
void RecordBits(Device& device, const Journal& journal, Field field, const Buffer<uint32_t>& bits) {
  const uint32_t* words = bits.data();
  device.ForEach(
      bits.size(),
      [=] KNASTER_KERNEL(uint64_t i, auto& log) {
        if (words[i] != 0) log.Put({static_cast<uint32_t>(field), Low(i * kWordBits), words[i]});
      },
      journal.sink);
}

// Gives the journal the next round's merges or deaths as a bitset, and says whether it has. It does so if they are more
// than a narrow round has, and than that bitset's words.
template <typename Device>
bool RecordInBulk(Device& device, const RebuildRound& round, const RebuildCounts& now) {
  const uint64_t few = device.traits().narrow_limit;
  if (now.unrepaired() > Max(few, WordsFor(round.classes))) {
    const Merge* merges = round.merges + now.repaired;
    RecordBits(
        device, round.journal, Field::kLosers,
        BitsAt(device, round.classes, now.unrepaired(), [=] KNASTER_KERNEL(uint64_t i) { return merges[i].loser; }));
    return true;
  }
  if (now.unrepaired() + now.pairs > 0 || now.duplicates <= Max(few, WordsFor(round.rows))) return false;
  const RowIndex* duplicates = round.duplicates;
  RecordBits(device, round.journal, Field::kDyingRows,
             BitsAt(device, round.rows, now.duplicates, [=] KNASTER_KERNEL(uint64_t i) { return duplicates[i]; }));
  return true;
}

template <typename Device>
class Rebuilder {
 public:
  Rebuilder(Device& device, EGraph& egraph, uint64_t pairs, uint64_t max_rounds)
      : device_(device),
        egraph_(egraph),
        work_(egraph.work),
        uses_(egraph.indexes->uses),
        max_rounds_(max_rounds),
        most_passes_(IsWide(egraph.extent.rows - egraph.extent.refreshed_rows + pairs, egraph.extent) ? kMostPasses
                                                                                                      : 0),
        adopted_{.pairs = pairs,
                 .merges = work_.merge_count,
                 .duplicates = egraph.extent.duplicates,
                 .altered = work_.altered_count,
                 .repaired = work_.merge_count} {}

  uint64_t Run() {
    AccountForAssignments(device_, egraph_);
    Weigh(device_, egraph_);
    ExtendLists(device_, egraph_, ListKind::kUses);
    ReserveJournal(device_, egraph_, 0);
    Stage();
    RebuildRound round = RoundWith(Finder::kNone);
    const RebuildCounts done =
        RunRoundsFrom(device_, round, adopted_, [&](const RebuildCounts& now) { return Prepare(now, round); });
    if (device_.ok()) Adopt(done);
    return done.rounds;
  }

 private:
  // Takes over what the host has changed.
  void Stage() {
    adopted_.duplicates = egraph_.extent.duplicates;
    adopted_.slots_used = egraph_.status.slots_used;
    adopted_.nodes = uses_.reach.nodes;
    adopted_.journal = egraph_.status.journal_bound;
    progress_ = StageCounts(device_, egraph_, adopted_);
  }

  void Adopt(const RebuildCounts& now) {
    Extent& extent = egraph_.extent;
    extent.live_rows -= now.collapsed - adopted_.collapsed;
    extent.live_classes -= now.merges - adopted_.merges;
    extent.canonical &= now.merges == adopted_.merges;
    extent.duplicates = now.duplicates;
    egraph_.status.slots_used = now.slots_used;
    egraph_.status.journal_bound = now.journal;
    work_.merge_count = now.merges;
    work_.altered_count = now.altered;
    work_.lost_weight += now.all_lost_weight - adopted_.all_lost_weight;
    if (uses_.built()) uses_.reach.nodes = now.nodes;
    adopted_ = now;
  }

  // One thread walks all the uses of a loser.
  bool IsLopsided(const RebuildCounts& now) const {
    const BackendTraits& traits = device_.traits();
    return now.heaviest_loser > traits.narrow_limit && now.heaviest_loser * traits.speedup > egraph_.extent.rows;
  }

  Finder FinderFor(const RebuildCounts& now) const {
    if (!uses_.built()) return Finder::kPass;
    if (now.unrepaired() == 0 || now.lost_weight <= device_.traits().narrow_limit) return Finder::kLists;
    return IsLopsided(now) || now.lost_weight > egraph_.extent.rows ? Finder::kPass : Finder::kLists;
  }

  // A splice saves the memory of a node. The refresh after so wide a rebuild makes a pass, and so walks no loser.
  bool ShouldSplice(const RebuildCounts& now) const {
    const uint64_t lost_weight = work_.lost_weight + now.lost_weight;
    const bool is_wide =
        lost_weight > device_.traits().narrow_limit && lost_weight * kRowsPerSplicedWeight >= egraph_.extent.rows;
    // A splice walks the loser's stack, so a lopsided round takes nodes for as long as links can number them.
    const bool prefers_nodes = IsLopsided(now) && now.nodes + now.unrepaired() < ListNode::kClass;
    return uses_.built() && is_wide && !prefers_nodes;
  }

  NextRound Prepare(const RebuildCounts& now, RebuildRound& round) {
    Adopt(now);
    const Extent& extent = egraph_.extent;
    if (!uses_.built() && now.unrepaired() == 0 && now.passes >= most_passes_) {
      BuildLists(device_, egraph_, ListKind::kUses);
      // They have nothing under the classes that have lost already, so the refresh must make a pass.
      if (now.merges > 0) work_.lost_weight += extent.rows;
      Stage();
      return NextRound::kDone;
    }
    const bool rehashes = now.unrepaired() > 0 && !RoundWith(Finder::kNone).SlotsSuffice(now);
    const Finder finder = rehashes ? Finder::kNone : FinderFor(now);
    splices_ = ShouldSplice(now);
    // A splice cannot be rewound, so the lists count as newly built, and an undo drops them.
    if (splices_) uses_.built_at = ++egraph_.indexes->clock;
    MakeRoom(now, finder);
    round = RoundWith(finder);
    // Only an e-graph with stamps can have pushes, which need a journal that can be done again.
    round.is_recorded = !extent.keeps_time() && !round.journal.floor.empty() && RecordInBulk(device_, round, now);
    if (!rehashes || !device_.ok()) return NextRound::kRun;
    round.Step(device_, now);
    const RebuildCounts repaired = device_.Read(progress_);
    if (!device_.ok()) return NextRound::kStop;
    Adopt(repaired);
    Rehash(device_, egraph_, extent.live_rows, Min(now.lost_weight, extent.rows));
    Stage();
    round = RoundWith(finder);
    return NextRound::kDone;
  }

  void MakeRoom(const RebuildCounts& now, Finder finder) {
    const RebuildRound round = RoundWith(finder);
    const RebuildRoom needed = round.RoomFor(now);
    // A Loop should go on for a while. The lists that keep all its rounds get the more room the more it has done.
    const uint64_t spare = round.Width(now) <= round.narrow_limit ? 64 + now.pairs + now.duplicates : 0;
    const auto grow = [&](auto& list, uint64_t keep, uint64_t size) {
      size = Max(size, keep);
      // A short list is copied when it grows, so it grows fast.
      const uint64_t more = spare + Min(Min(15 * keep, round.rows), kShortList);
      if (size + spare / 2 > list.size()) device_.Grow(list, keep, size + more);
    };
    // A wide round frees the lists of the other kind first.
    if (spare == 0 && now.unrepaired() > 0) work_.pairs = {};
    if (spare == 0 && now.unrepaired() == 0) {
      work_.touched = {};
      work_.detached = {};
    }
    grow(work_.touched, 0, finder == Finder::kLists ? needed.touched : 0);
    grow(work_.detached, 0, needed.touched);
    grow(work_.pairs, now.pairs, needed.pairs);
    grow(work_.merges, now.merges, needed.merges);
    grow(egraph_.duplicates, now.duplicates, needed.duplicates);
    if (round.lists_altered) grow(work_.altered, now.altered, needed.altered);
    if (uses_.built()) grow(uses_.nodes, now.nodes, needed.nodes);
    if (!round.journal.floor.empty()) grow(egraph_.journal, Min(now.journal, egraph_.journal.size()), needed.journal);
    if (finder == Finder::kPass) device_.Grow(work_.class_bits, 0, 2 * WordsFor(round.classes));
    // Until the next Adopt, in case the change fails before that.
    if (!round.journal.floor.empty()) egraph_.status.journal_bound = egraph_.journal.size();
  }

  RebuildRound RoundWith(Finder finder) const {
    const Extent& extent = egraph_.extent;
    HashCons hash_cons(egraph_);
    hash_cons.view.canonical = false;
    return {.hash_cons = hash_cons,
            .journal = Journal(egraph_),
            .uses = ListView(uses_),
            .progress = progress_,
            .room = {Min(finder == Finder::kLists ? work_.touched.size() : SIZE_MAX, work_.detached.size()),
                     egraph_.duplicates.size(), work_.pairs.size(), work_.merges.size(), work_.altered.size(),
                     uses_.nodes.size(), egraph_.journal.size()},
            .rows = extent.rows,
            .live_rows = extent.live_rows,
            .classes = extent.classes,
            .most_children = extent.most_children,
            .entries_per_collapse = 1U + extent.has_subsumed + 2U * extent.has_costs,
            .narrow_limit = finder == Finder::kNone ? 0 : device_.traits().narrow_limit,
            .max_rounds = max_rounds_,
            .most_passes = uses_.built() ? UINT64_MAX : most_passes_,
            .finder = finder,
            .splices = splices_,
            .lists_altered = extent.keeps_time(),
            .stamped_rows = extent.refreshed_rows,
            .costs = extent.has_costs ? egraph_.costs.data() : nullptr,
            .touched = work_.touched.data(),
            .detached = work_.detached.data(),
            .duplicates = egraph_.duplicates.data(),
            .altered = work_.altered.data(),
            .pairs = work_.pairs.data(),
            .merges = work_.merges.data(),
            .class_bits = work_.class_bits.data()};
  }

  Device& device_;
  EGraph& egraph_;
  Workspace& work_;
  ClassLists& uses_;
  const uint64_t max_rounds_;
  const uint64_t most_passes_;
  bool splices_ = false;
  // The counts that the e-graph knows of.
  RebuildCounts adopted_;
  RebuildCounts* progress_ = nullptr;
};

}  // namespace

template <typename Device>
uint64_t Rebuild(Device& device, EGraph& egraph, uint64_t pairs, uint64_t max_rounds) {
  if (pairs == 0 && (egraph.extent.duplicates == 0 || max_rounds == 0)) return 0;
  BeginRevision(egraph);
  return Rebuilder<Device>(device, egraph, pairs, max_rounds).Run();
}
KNASTER_INSTANTIATE(Rebuild);

template <typename Device>
bool CollapseIfConverged(Device& device, EGraph& egraph) {
  const HashCons hash_cons(egraph);
  const RowIndex* duplicates = egraph.duplicates.data();
  const uint64_t equivalence = FindFirst(device, egraph.extent.duplicates, [=] KNASTER_KERNEL(uint64_t i) {
    const View& view = hash_cons.view;
    return view.Find(view.rows[duplicates[i]].eclass) !=
           view.Find(view.rows[hash_cons.FirstCopy(duplicates[i])].eclass);
  });
  if (equivalence != kNotFound) return false;
  Rebuild(device, egraph, 0);
  return true;
}
KNASTER_INSTANTIATE(CollapseIfConverged);

}  // namespace knaster::egraph
