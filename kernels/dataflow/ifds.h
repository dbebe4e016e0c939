// The IFDS solver, as docs/semantics.md defines it. Reach the templates with On(device, ...).
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/dataflow/problem.h"

namespace knaster::dataflow {

// How a refusal spells an id. Without a function it is a number.
struct Spellings {
  std::function<std::string(uint32_t)> node;
  std::function<std::string(uint32_t)> procedure;
};

// INVALID_ARGUMENT names the first tuple that is wrong, and why.
template <typename Device>
absl::StatusOr<std::shared_ptr<const Problem>> Create(Device& device, ProblemColumns columns,
                                                      const Spellings& spellings);

struct Contexts;

// The contexts of one problem that earlier solves have finished. They change no answer. One solve at a time may use
// them, and one that fails empties them. Any thread may read the two counts.
struct Summaries {
  std::shared_ptr<Contexts> contexts;
  std::atomic<uint64_t> context_count = 0;
  std::atomic<uint64_t> allocated_bytes = 0;
};

struct SolveOptions {
  // Facts that reach an exit of a seed's procedure return into all its callers, and so on from there.
  bool unbalanced_returns = false;
};

// The facts that hold at each node. It needs no Summaries.
struct Solution {
  SolveOptions options;
  Buffer<uint32_t> seeds;
  // A context is a procedure and a fact at its entry. Those that the seeds reach, and those of them that were new.
  uint64_t reached_contexts = 0;
  uint64_t new_contexts = 0;
  // For word w of each procedure's facts: where its column of one word a node begins in `cells`, or kNoCells.
  Buffer<uint64_t> columns;
  Buffer<uint32_t> cells;
};

// `seeds` holds (node, fact) tuples. NOT_FOUND names one that the problem lacks.
template <typename Device>
absl::StatusOr<Solution> Solve(Device& device, const Problem& problem, Summaries& summaries,
                               const Buffer<uint32_t>& seeds, const SolveOptions& options, const Spellings& spellings);

struct Selection {
  // In the order wanted, with repeats, or null for all nodes. NOT_FOUND names one that the problem lacks.
  const Buffer<uint32_t>* nodes = nullptr;
  bool with_zero = false;
};

// In the order of the nodes, and then of the facts.
struct Pairs {
  Buffer<uint32_t> nodes;
  Buffer<uint32_t> facts;
};

template <typename Device>
absl::StatusOr<uint64_t> CountPairs(Device& device, const Problem& problem, const Solution& solution,
                                    const Selection& selection);

template <typename Device>
absl::StatusOr<Pairs> ListPairs(Device& device, const Problem& problem, const Solution& solution,
                                const Selection& selection);

// For each node a bitset of its procedure's facts, of WordsFor(1 + globals + local facts) words, back to back.
template <typename Device>
absl::StatusOr<Buffer<uint32_t>> ListRows(Device& device, const Problem& problem, const Solution& solution,
                                          const Selection& selection);

// How a step of a witness came from the one before it.
enum class Move : uint8_t {
  kSeed,
  kEdge,
  kCall,
  kReturn,
  // Over a call and its return, with the steps between left out.
  kFoldedCall,
};

struct WitnessStep {
  uint32_t node;
  uint32_t fact;
  Move move;

  bool operator==(const WitnessStep&) const = default;
};

// From a seed to the pair. Empty when the pair does not hold.
using Witness = std::vector<WitnessStep>;

// Over all witnesses of a request. Nested calls can make the shortest path exponentially long.
inline constexpr uint64_t kMostWitnessSteps = uint64_t{1} << 24;

// A witness for each (node, fact) tuple of `pairs`, which depends only on the problem, the set of seeds, the options
// and that pair. They are traced on the host, in memory that is charged to `host_budget`.
absl::StatusOr<std::vector<Witness>> Explain(AnyDevice& device, MemoryBudget& host_budget, const Problem& problem,
                                             const Solution& solution, const Buffer<uint32_t>& pairs, bool fold_calls,
                                             const Spellings& spellings);

}  // namespace knaster::dataflow
