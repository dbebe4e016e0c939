// What tabulation finds. A context is a procedure and a fact at its entry, and holds the facts which that one leads to.
//
// They are kept in planes of 32 facts: a plane is one word for each node of the procedure, made when its first fact
// arrives. Most contexts carry a few facts, and so have one or two planes however many facts the procedure has.
//
// A context depends on no seed, so one that a solve has finished serves all later solves. What the seeds lead to within
// their own procedures is in a root, which a procedure has one of. The roots belong to a solve, and become its result.
#pragma once

#include "kernels/dataflow/arrays.h"

namespace knaster::dataflow {

// A root is known by this plus its procedure.
inline constexpr uint32_t kRoot = uint32_t{1} << 31;

struct Context {
  // A plane follows for each word of the procedure's facts.
  uint64_t first_plane;
  uint32_t procedure;
  uint32_t fact;
};

struct Plane {
  // Where its words begin.
  uint64_t cells = kNoCells;
  // The facts that have reached an exit.
  uint32_t summary = 0;
  // The first of the deliveries that wait for it.
  uint32_t inbox = kNone;
};

// How much of each buffer is in use.
struct Extent {
  uint64_t contexts;
  uint64_t planes;
  uint64_t cells;
};

struct Contexts {
  uint64_t allocated_bytes() const {
    return context_of.allocated_bytes() + contexts.allocated_bytes() + planes.allocated_bytes() +
           cells.allocated_bytes() + callees.allocated_bytes();
  }

  // By the place of a fact among those of all procedures, or kNone.
  Buffer<uint32_t> context_of;
  Buffer<Context> contexts;
  Buffer<Plane> planes;
  Buffer<uint32_t> cells;
  Extent extent{};
  // Pack(calling context, called context), sorted.
  Buffer<uint64_t> callees;
  uint64_t callee_count = 0;
};

// A call that a context has made.
struct Link {
  uint32_t caller;
  uint32_t call;
  // A fact of the callee at first, and then its context.
  uint32_t callee;
  // The next link into the same context.
  uint32_t next;
};

// What one solve adds.
struct Tabulation {
  // The contexts from this one on are new.
  uint64_t first_context = 0;
  Buffer<Link> links;
  // By the place of a word among those of all procedures.
  Buffer<Plane> root_planes;
  Buffer<uint32_t> root_cells;
  uint64_t root_cell_count = 0;
};

// Finishes every context that the seeds lead to.
template <typename Device>
Tabulation RunTabulation(Device& device, const Problem& problem, Contexts& contexts, const Buffer<uint32_t>& seeds,
                         const SolveOptions& options);

}  // namespace knaster::dataflow
