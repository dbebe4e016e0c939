// A solve tabulates what is new, finds the finished contexts that the seeds reach too, and adds all of them to the
// roots.
#include "base/status_macros.h"
#include "kernels/dataflow/check_problem.h"
#include "kernels/dataflow/contexts.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"

namespace knaster::dataflow {
namespace {

struct Closure {
  uint64_t head;
  uint64_t tail;
  uint64_t size;
};

struct CalleesOf {
  KNASTER_HD Segment operator()(uint64_t i) const {
    return {LowerBound(callees, count, Pack(frontier[i], 0)), LowerBound(callees, count, Pack(frontier[i] + 1, 0))};
  }

  const uint64_t* callees;
  uint64_t count;
  const uint32_t* frontier;
};

struct ClaimCallee {
  template <typename Found>
  KNASTER_HD void operator()(const Segment&, uint64_t at, Found& found) const {
    if (ClaimBit(seen, Low(callees[at]))) found.Put(Low(callees[at]));
  }

  const uint64_t* callees;
  uint32_t* seen;
};

struct NextLevel {
  KNASTER_HD void operator()() const { *closure = {closure->tail, closure->size, closure->size}; }

  Closure* closure;
};

// A level of a search along the calls, as a round of rounds.h.
struct CallLevel {
  KNASTER_HD static bool HasWork(const Closure& now) { return now.head < now.tail; }
  KNASTER_HD bool IsNarrow(const Closure& now) const { return now.tail - now.head <= narrow; }
  KNASTER_HD static uint64_t Cost(const Closure& /*now*/) { return kPlainRoundCost; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const Closure& now) const {
    executor.ForEachInSegments(now.tail - now.head, count, CalleesOf{callees, count, queue + now.head},
                               ClaimCallee{callees, seen}, Queue<uint32_t>{queue, &progress->size});
    executor.Once(NextLevel{progress});
  }

  const uint64_t* callees;
  uint64_t count;
  uint32_t* seen;
  uint32_t* queue;
  Closure* progress;
  uint64_t narrow;
};

// The contexts of earlier solves that this one's links lead to, directly or through others.
template <typename Device>
Buffer<uint32_t> ReachedAgain(Device& device, const Contexts& contexts, const Tabulation& found) {
  const uint64_t old_count = found.first_context;
  if (old_count == 0) return {};
  Buffer<uint32_t> seen = device.template Zeros<uint32_t>(WordsFor(old_count));
  Buffer<uint32_t> queue = device.template Allocate<uint32_t>(old_count);
  Buffer<Closure> closure = device.template Zeros<Closure>(1);
  if (!device.ok()) return {};
  const CallLevel level{
      contexts.callees.data(),          contexts.callee_count, seen.data(), queue.data(), closure.data(),
      device.traits().narrow_limit / 16};
  const Link* links = found.links.data();
  device.ForEach(
      found.links.size(),
      [=] KNASTER_KERNEL(uint64_t i, auto& reached) {
        if (links[i].callee < old_count && ClaimBit(level.seen, links[i].callee)) reached.Put(links[i].callee);
      },
      Queue<uint32_t>{level.queue, &level.progress->size});
  device.Once(NextLevel{level.progress});
  queue.Truncate(RunRounds(device, level).size);
  return queue;
}

// The new contexts come after all others, so the list stays sorted.
template <typename Device>
void KeepCallees(Device& device, const Buffer<Link>& new_links, Contexts& contexts) {
  const Link* links = new_links.data();
  Buffer<uint64_t> callees =
      Collect<uint64_t>(device, new_links.size(), new_links.size(), [=] KNASTER_KERNEL(uint64_t i, auto& pairs) {
        if (!(links[i].caller & kRoot)) pairs.Put(Pack(links[i].caller, links[i].callee));
      });
  device.Sort(callees);
  device.Grow(contexts.callees, contexts.callee_count, contexts.callee_count + callees.size());
  device.Copy(callees.data(), callees.size(), contexts.callees.data() + contexts.callee_count);
  contexts.callee_count += callees.size();
}

// The nodes of a procedure, for one word of its facts.
struct Column {
  uint64_t begin;
  uint64_t end;
  // The procedure's reached contexts.
  const uint64_t* first;
  const uint64_t* last;
  uint32_t* root;
  uint64_t word;
};

struct AddContexts {
  KNASTER_HD Column operator()(uint64_t i) const {
    const uint32_t procedure = procedure_of[i];
    return {0,
            columns[i] == kNoCells ? 0 : procedures[procedure].node_count,
            reached + first_reached[procedure],
            reached + first_reached[procedure + 1],
            root_cells + (columns[i] == kNoCells ? 0 : columns[i]),
            i - procedures[procedure].first_word};
  }

  KNASTER_HD uint64_t CellsOf(uint64_t key, uint64_t word) const {
    return planes[contexts[Low(key)].first_plane + word].cells;
  }

  KNASTER_HD void operator()(const Column& column, uint64_t node) const {
    uint32_t bits = column.root[node];
    for (const uint64_t* key = column.first; key < column.last; ++key) {
      if (const uint64_t at = CellsOf(*key, column.word); at != kNoCells) bits |= cells[at + node];
    }
    column.root[node] = bits;
  }

  KNASTER_HD void Walk(const Column& column) const {
    for (const uint64_t* key = column.first; key < column.last && column.end > 0; ++key) {
      const uint64_t at = CellsOf(*key, column.word);
      if (at == kNoCells) continue;
      for (uint64_t node = 0; node < column.end; ++node) column.root[node] |= cells[at + node];
    }
  }

  const Procedure* procedures;
  const Context* contexts;
  const Plane* planes;
  const uint32_t* cells;
  // Pack(procedure, context), sorted, and where each procedure's begin.
  const uint64_t* reached;
  const uint32_t* first_reached;
  // By the place of a word among those of all procedures.
  uint32_t* procedure_of;
  uint64_t* columns;
  uint32_t* root_cells;
};

template <typename Device>
void AddToRoots(Device& device, const Arrays& arrays, const Contexts& contexts, const Buffer<uint32_t>& reached_again,
                Tabulation found, Solution& solution) {
  const Context* all = contexts.contexts.data();
  const uint32_t* again = reached_again.data();
  const uint64_t again_count = reached_again.size();
  const uint64_t first_new = found.first_context;
  const uint64_t count = solution.reached_contexts;
  Buffer<uint64_t> reached = Tabulate<uint64_t>(device, count, [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t id = i < again_count ? again[i] : Low(first_new + i - again_count);
    return Pack(all[id].procedure, id);
  });
  device.Sort(reached);
  const uint64_t* keys = reached.data();
  const Buffer<uint32_t> first_reached =
      Tabulate<uint32_t>(device, arrays.procedures.size() + 1,
                         [=] KNASTER_KERNEL(uint64_t i) { return Low(LowerBound(keys, count, Pack(i, 0))); });
  Buffer<uint32_t> procedure_of = device.template Allocate<uint32_t>(arrays.word_count);
  solution.columns = device.template Allocate<uint64_t>(arrays.word_count);
  AddContexts add{arrays.procedures.data(),
                  all,
                  contexts.planes.data(),
                  contexts.cells.data(),
                  keys,
                  first_reached.data(),
                  procedure_of.data(),
                  solution.columns.data(),
                  nullptr};

  // A root gets the planes that it lacks and one of its procedure's contexts has.
  Buffer<uint64_t> used = device.UploadOne(found.root_cell_count);
  uint64_t* cell_count = used.data();
  const Plane* root_planes = found.root_planes.data();
  device.ForEach(arrays.procedures.size(), [=] KNASTER_KERNEL(uint64_t i) {
    const Procedure& procedure = add.procedures[i];
    for (uint32_t word = 0; word < procedure.words(); ++word) {
      uint64_t cells = root_planes[procedure.first_word + word].cells;
      for (uint32_t at = add.first_reached[i]; at < add.first_reached[i + 1] && cells == kNoCells; ++at) {
        if (add.CellsOf(keys[at], word) != kNoCells) cells = atomic::Add(*cell_count, procedure.node_count);
      }
      add.columns[procedure.first_word + word] = cells;
      add.procedure_of[procedure.first_word + word] = Low(i);
    }
  });
  const uint64_t total = device.Read(cell_count);
  solution.cells = std::move(found.root_cells);
  device.Grow(solution.cells, found.root_cell_count, total);
  if (!device.ok()) return;
  solution.cells.Truncate(total);
  add.root_cells = solution.cells.data();
  device.FillBytes(add.root_cells + found.root_cell_count, total - found.root_cell_count, 0);
  device.ForEachInSegments(arrays.word_count, total, add, add);
}

}  // namespace

template <typename Device>
absl::StatusOr<Solution> Solve(Device& device, const Problem& problem, Summaries& summaries,
                               const Buffer<uint32_t>& seeds, const SolveOptions& options, const Spellings& spellings) {
  const Arrays& arrays = *problem.arrays;
  KNASTER_RETURN_IF_ERROR(CheckListed(device, arrays, seeds, kPairWidth, "seeds", spellings));
  std::shared_ptr<Contexts> contexts = std::move(summaries.contexts);
  if (contexts == nullptr) {
    contexts = std::make_shared<Contexts>();
    contexts->context_of = device.template Allocate<uint32_t>(arrays.fact_count);
    device.FillBytes(contexts->context_of.data(), arrays.fact_count, UINT8_MAX);
  }
  Solution solution{.options = options, .seeds = device.Clone(seeds)};
  Tabulation found = RunTabulation(device, problem, *contexts, seeds, options);
  const Buffer<uint32_t> reached_again = ReachedAgain(device, *contexts, found);
  KeepCallees(device, std::exchange(found.links, {}), *contexts);
  solution.new_contexts = contexts->extent.contexts - found.first_context;
  solution.reached_contexts = solution.new_contexts + reached_again.size();
  AddToRoots(device, arrays, *contexts, reached_again, std::move(found), solution);

  const absl::Status status = device.Wait();
  summaries.context_count = status.ok() ? contexts->extent.contexts : 0;
  summaries.allocated_bytes = status.ok() ? contexts->allocated_bytes() : 0;
  KNASTER_RETURN_IF_ERROR(status);
  summaries.contexts = std::move(contexts);
  return solution;
}
KNASTER_INSTANTIATE(Solve);

}  // namespace knaster::dataflow
