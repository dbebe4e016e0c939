// The tabulation of Reps, Horwitz and Sagiv (POPL 1995), with contexts made on demand (Naeem, Lhoták and Rodriguez,
// CC 2010). Planes are walked apart from each other, in rounds. Between stages the host makes room.
#include "absl/strings/str_cat.h"
#include "kernels/dataflow/stages.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"

namespace knaster::dataflow {
namespace {

// The unit is that of rounds.h.
constexpr uint64_t kCostPerVisit = 2;

// Deliveries and links are known by 32 bits.
constexpr uint64_t kMostMessages = kNone;

KNASTER_HD uint64_t NewLinks(const SolverState& now) { return now.links - now.first_new_link; }

KNASTER_HD Capacity Needs(const SolverState& now) {
  Capacity needs{now.extent, now.root_cells, now.links, now.room, now.received};
  if (now.stage == Stage::kWalk) needs.links += now.room;
  if (now.stage == Stage::kEnter) needs.extent.contexts += NewLinks(now);
  return needs;
}

// Each stage is a round of rounds.h.
struct Stages {
  KNASTER_HD static bool HasWork(const SolverState& now) { return now.stage != Stage::kDone; }

  KNASTER_HD bool Fits(const SolverState& now) const {
    const Capacity needs = Needs(now);
    return needs.extent.contexts <= has.extent.contexts && needs.extent.planes <= has.extent.planes &&
           needs.extent.cells <= has.extent.cells && needs.root_cells <= has.root_cells && needs.links <= has.links &&
           needs.deliveries <= has.deliveries && needs.walks <= has.walks;
  }

  KNASTER_HD bool IsSmall(const SolverState& now) const {
    return Max(now.received, NewLinks(now)) * (now.stage == Stage::kWalk ? kItemsPerWalk : 1) <= narrow;
  }

  KNASTER_HD bool IsNarrow(const SolverState& now) const { return IsSmall(now) && Fits(now); }

  // The length of a walk is known only afterwards, so the next stage bears its cost.
  KNASTER_HD static uint64_t Cost(const SolverState& now) {
    return Max(kPlainRoundCost / 2, kCostPerVisit * now.visits);
  }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const SolverState& now, const uint64_t* order = nullptr) const {
    Workspace at = space;
    at.progress = progress;
    at.received = now.round % 2 == 0 ? even_queue : odd_queue;
    at.sent = now.round % 2 == 0 ? odd_queue : even_queue;
    if (now.stage == Stage::kPost) {
      executor.ForEach(now.received, Post{at}, Queue<Walk>{at.walks, &progress->walks});
    } else if (now.stage == Stage::kWalk) {
      ForEachGroup(executor, threads, now.walks, kItemsPerWalk, WalkPlanes{at, order, now.walks, now.links, now.room},
                   Sum{&progress->visits});
    } else if (now.stage == Stage::kEnter) {
      executor.ForEach(NewLinks(now), MakeContext{at, now.first_new_link});
      executor.ForEach(NewLinks(now), Subscribe{at, now.first_new_link});
    } else {
      const uint64_t contexts = now.extent.contexts - now.first_new_context;
      ForEachGroup(executor, threads, contexts + now.walks, kItemsPerAnswer,
                   Answer{at, now.first_new_context, contexts, now.walks, has.deliveries});
    }
    executor.Once(EndStage{progress, has.deliveries, now.stage == Stage::kWalk && IsSmall(now)});
  }

  // Run gives it the progress and the queues.
  Workspace space;
  SolverState* progress;
  Delivery* even_queue;
  Delivery* odd_queue;
  Capacity has;
  uint64_t narrow;
  // Of the GPU's grid, or of its team.
  uint64_t threads = 0;
};

// The buffers of one attempt.
struct Buffers {
  void Grow(AnyDevice& device, const SolverState& now) {
    const Capacity needs = Needs(now);
    if (Max(needs.links, needs.deliveries) > kMostMessages) {
      return device.Fail(absl::ResourceExhaustedError(
          absl::StrCat("the seeds lead to more than ", kMostMessages, " calls or pending facts; use fewer seeds")));
    }
    const auto grow = [&](auto& buffer, uint64_t used, uint64_t size) {
      device.Grow(buffer, Min<uint64_t>(used, buffer.size()), size);
    };
    grow(contexts.contexts, now.extent.contexts, needs.extent.contexts);
    grow(first_links, first_links.size(), contexts.contexts.size() - found.first_context);
    grow(contexts.planes, now.extent.planes, needs.extent.planes);
    grow(contexts.cells, now.extent.cells, needs.extent.cells);
    grow(found.root_cells, now.root_cells, needs.root_cells);
    grow(found.links, now.links, needs.links);
    grow(walks, now.walks, needs.walks);
    grow(queues[now.round % 2], now.received, needs.deliveries);
    grow(queues[1 - now.round % 2], now.sent, needs.deliveries);
  }

  Stages View(const Problem& problem, const SolveOptions& options, uint64_t narrow) {
    return {.space = {.arrays = problem.arrays->View(),
                      .backward = problem.columns.backward,
                      .unbalanced_returns = options.unbalanced_returns,
                      .first_context = Low(found.first_context),
                      .context_of = contexts.context_of.data(),
                      .contexts = contexts.contexts.data(),
                      .first_links = first_links.data(),
                      .planes = contexts.planes.data(),
                      .cells = contexts.cells.data(),
                      .root_planes = found.root_planes.data(),
                      .root_cells = found.root_cells.data(),
                      .links = found.links.data(),
                      .walks = walks.data()},
            .progress = progress.data(),
            .even_queue = queues[0].data(),
            .odd_queue = queues[1].data(),
            .has = {{contexts.contexts.size(), contexts.planes.size(), contexts.cells.size()},
                    found.root_cells.size(),
                    Min<uint64_t>(found.links.size(), kMostMessages),
                    Min<uint64_t>(Min(queues[0].size(), queues[1].size()), kMostMessages),
                    walks.size()},
            .narrow = narrow};
  }

  Contexts& contexts;
  Tabulation found;
  Buffer<SolverState> progress;
  Buffer<uint32_t> first_links;
  Buffer<Walk> walks;
  Buffer<Delivery> queues[2];
};

// Each seed, and the zero fact at its node.
template <typename Device>
Buffer<Delivery> Sow(Device& device, ArraysView arrays, const Buffer<uint32_t>& seeds) {
  const uint32_t* tuples = seeds.data();
  return Tabulate<Delivery>(device, seeds.size(), [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t node = tuples[i - i % kPairWidth];
    const uint32_t fact = i % kPairWidth == 0 ? 0 : tuples[i];
    const uint32_t procedure = arrays.procedure_of[node];
    return Delivery{kRoot | procedure, fact / kWordBits, node - arrays.procedures[procedure].first_node, BitOf(fact),
                    kNone};
  });
}

// By procedure, so that the walks of a thread or a warp read the same steps.
template <typename Device>
Buffer<uint64_t> OrderOfWalks(Device& device, Workspace space, uint64_t count) {
  Buffer<uint64_t> order = Tabulate<uint64_t>(
      device, count, [=] KNASTER_KERNEL(uint64_t i) { return Pack(space.ProcedureNumber(space.walks[i].context), i); });
  device.Sort(order);
  return order;
}

template <typename Device>
void ForgetUnfinished(Device& device, const Arrays& arrays, Contexts& contexts, uint64_t end) {
  const Procedure* procedures = arrays.procedures.data();
  const Context* unfinished = contexts.contexts.data() + contexts.extent.contexts;
  uint32_t* context_of = contexts.context_of.data();
  device.ForEach(end - contexts.extent.contexts, [=] KNASTER_KERNEL(uint64_t i) {
    context_of[procedures[unfinished[i].procedure].first_fact + unfinished[i].fact] = kNone;
  });
}

template <typename Device>
Buffer<Plane> EmptyPlanes(Device& device, uint64_t count) {
  return Tabulate<Plane>(device, count, [] KNASTER_KERNEL(uint64_t) { return Plane{}; });
}

}  // namespace

template <typename Device>
Tabulation RunTabulation(Device& device, const Problem& problem, Contexts& contexts, const Buffer<uint32_t>& seeds,
                         const SolveOptions& options) {
  const Arrays& arrays = *problem.arrays;
  const uint64_t narrow = device.traits().narrow_limit / 4;
  // The room at least doubles with each attempt, and only nodes with very many steps make a second one.
  for (uint64_t room = Max(narrow, EndStage::kRoomPerItem * seeds.size());;) {
    const SolverState first{.extent = contexts.extent,
                            .first_new_context = contexts.extent.contexts,
                            .received = seeds.size(),
                            .room = room,
                            .stage = Stage::kPost};
    Buffers buffers{
        .contexts = contexts,
        .found = {.first_context = contexts.extent.contexts, .root_planes = EmptyPlanes(device, arrays.word_count)},
        .progress = device.UploadOne(first),
        .queues = {Sow(device, arrays.View(), seeds), {}}};
    Stages stages = buffers.View(problem, options, narrow);
    const SolverState last = RunRounds(device, stages, [&](const SolverState& now) {
      buffers.Grow(device, now);
      stages = buffers.View(problem, options, narrow);
      const bool wide = !stages.IsNarrow(now);
      stages.threads = device.traits().block_size * (wide ? device.traits().speedup : 1);
      if (wide && now.stage == Stage::kWalk && ShiftFor(now.walks, stages.threads) < kWarpShift) {
        stages.Run(device, now, OrderOfWalks(device, stages.space, now.walks).data());
        return NextRound::kDone;
      }
      return NextRound::kRun;
    });
    if (!device.ok()) return {};
    if (!last.lost) {
      contexts.extent = last.extent;
      buffers.found.links.Truncate(last.links);
      buffers.found.root_cell_count = last.root_cells;
      return std::move(buffers.found);
    }
    ForgetUnfinished(device, arrays, contexts, last.extent.contexts);
    room = EndStage::kRoomPerItem * Max(last.sent, NewLinks(last));
  }
}
KNASTER_INSTANTIATE(RunTabulation);

}  // namespace knaster::dataflow
