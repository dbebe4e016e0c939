// The resident form of a graph: CSR that never changes, and what searches derive from it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "kernels/device/device.h"
#include "kernels/device/portable.h"

namespace knaster::graph {

using NodeId = uint32_t;

inline constexpr uint64_t kMostNodes = UINT32_MAX;

enum class Direction : uint8_t { kForward, kBackward };

struct Adjacency {
  Buffer<uint64_t> offsets;
  Buffer<NodeId> neighbours;
  // Empty when every kind is 1.
  Buffer<uint32_t> kinds;

  uint64_t allocated_bytes() const {
    return offsets.allocated_bytes() + neighbours.allocated_bytes() + kinds.allocated_bytes();
  }
};

// What lets most nodes of a pull finish without reading their edges.
struct PullIndex {
  static constexpr uint32_t kHeadLength = 8;

  // The nodes that have an edge to pull over.
  Buffer<uint32_t> connected;
  // Of each such node's neighbours, the one of highest degree, which a search tends to reach first.
  Buffer<NodeId> likeliest;
  // Where rows are long: the first neighbours of each, packed so that a pull streams through them. A short row repeats
  // its last.
  Buffer<NodeId> heads;
  uint64_t longest_row = 0;

  uint64_t allocated_bytes() const {
    return connected.allocated_bytes() + likeliest.allocated_bytes() + heads.allocated_bytes();
  }
};

// For dense graphs: bit u of `words[(plane * WordsFor(n) + u / 32) * n + v]` says that there is an edge u -> v.
// Plane 0 has every edge. With kinds, a plane follows for each bit of `kind_bits`.
struct BitMatrix {
  Buffer<uint32_t> words;

  uint64_t allocated_bytes() const { return words.allocated_bytes(); }
};

// A value that the first request to need it builds. Thread-safe.
template <typename T>
class Derived {
 public:
  // Null if the device fails, and then a later call tries again.
  template <typename Build>
  const T* Get(AnyDevice& device, Build build) const {
    const std::lock_guard lock(mutex_);
    if (!value_.has_value()) {
      T value = build();
      if (!device.Wait().ok()) return nullptr;
      bytes_ = value.allocated_bytes();
      value_ = std::move(value);
    }
    return &*value_;
  }

  uint64_t allocated_bytes() const { return bytes_; }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
  mutable std::atomic<uint64_t> bytes_ = 0;
};

struct Graph;

// The graphs with summary edges (see summaries.h) of the filters that were used last. Thread-safe.
class SummaryCache {
 public:
  static constexpr size_t kMostFilters = 4;

  // Null when there is none.
  std::shared_ptr<const Graph> Find(std::optional<uint32_t> allow_mask) const;
  void Insert(std::optional<uint32_t> allow_mask, std::shared_ptr<const Graph> summarized) const;
  uint64_t allocated_bytes() const;

 private:
  struct Entry {
    std::optional<uint32_t> allow_mask;
    std::shared_ptr<const Graph> summarized;
  };

  mutable std::mutex mutex_;
  // The latest first.
  mutable std::vector<Entry> entries_;
};

// Any number of threads may search one graph.
struct Graph {
  uint64_t edge_count() const { return forward.neighbours.size(); }

  uint64_t allocated_bytes() const {
    return forward.allocated_bytes() + sites.allocated_bytes() + reverse.allocated_bytes() +
           forward_pull.allocated_bytes() + backward_pull.allocated_bytes() + matrix.allocated_bytes() +
           summaries.allocated_bytes();
  }

  uint64_t node_count = 0;
  Adjacency forward;
  Buffer<int32_t> sites;
  // Every bit that some entry of `forward.kinds` has.
  uint32_t kind_bits = 0;

  // The order within its rows differs from run to run, and no result depends on it.
  Derived<Adjacency> reverse;
  Derived<PullIndex> forward_pull;
  Derived<PullIndex> backward_pull;
  Derived<BitMatrix> matrix;
  SummaryCache summaries;
};

}  // namespace knaster::graph
