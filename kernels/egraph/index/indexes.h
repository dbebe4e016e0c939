// The indexes that stay with an e-graph. Each is built when it is first needed and then follows every change. None is
// stored, and no result depends on which of them exist.
//
//   class lists     the rows that mention each class (class_lists.h)
//   table logs      the rows of an op, in the order of their stamps (table_logs.h)
//   pattern runs    the rows of an op, by the classes in some of their columns (patterns.h)
//
// A fact table has indexes of its own, for which the same holds.
//
// A change has them alone. Readers, who may add to them side by side, hold an IndexLock while they look or add.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "kernels/device/device.h"
#include "kernels/egraph/store/arrays.h"

namespace knaster::egraph {

// Orders the building of indexes among the marks. What was built after a mark is dropped by an undo to it.
using IndexTime = uint64_t;

struct ListHead {
  // The class's part of `sorted` runs from the end of the previous class's to here.
  uint32_t sorted_end;
  // A link to what was added for it last. A link is a node, a class with the flag ListNode::kClass, or kNone.
  uint32_t top;
};

struct ListNode {
  // Flags an item that is a merged class, and not a row.
  static constexpr uint32_t kClass = 1U << 31;

  uint32_t item;
  uint32_t next;
  // kNoClass for a node that is not in use.
  ClassIndex owner;
};

struct ClassLists {
  // How much of the e-graph they cover, and how many nodes that takes.
  struct Reach {
    uint64_t rows = 0;
    uint64_t children = 0;
    uint64_t classes = 0;
    uint64_t nodes = 0;
  };

  bool built() const { return built_at != 0; }

  IndexTime built_at = 0;
  // An undo has dropped them, so they are built before the next mark, where they last.
  bool wanted = false;
  Reach reach;
  Buffer<ListHead> heads;
  Buffer<RowIndex> sorted;
  Buffer<ListNode> nodes;
};

struct TableLog {
  // The log after a refresh that changed the table.
  struct Step {
    Epoch stamp;
    uint64_t size;
    uint64_t live_rows;
  };

  bool built() const { return built_at != 0; }
  uint64_t size() const { return steps.back().size; }
  uint64_t live_rows() const { return steps.back().live_rows; }

  uint32_t op = 0;
  IndexTime built_at = 0;
  bool wanted = false;
  // Pack(stamp, row), by stamp. An entry counts while its row has that stamp.
  Buffer<uint64_t> entries;
  // The first is that of an empty log.
  std::vector<Step> steps = {{kNever, 0, 0}};
  // What a reader has sampled since the last step.
  std::vector<uint32_t> fan_outs;
};

// A table, and those of its columns whose classes a scan knows.
struct Pattern {
  // More columns than these are compared row by row.
  static constexpr uint32_t kMostColumns = 4;

  auto operator<=>(const Pattern&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Pattern& pattern) {
    return Hash::combine(std::move(hash), pattern.words());
  }
  std::array<uint32_t, 3 + kMostColumns> words() const {
    return {op, arity, count, columns[0], columns[1], columns[2], columns[3]};
  }

  uint32_t op = 0;
  uint32_t arity = 0;
  uint32_t count = 0;
  // As for View::Column.
  uint32_t columns[kMostColumns] = {};
};

struct PatternRuns {
  // A run that has the rows of the table's log up to `end`, from where the part before it ends.
  struct Part {
    std::shared_ptr<const Run> run;
    uint64_t end;
    IndexTime built_at;
  };

  std::vector<Part> parts;
  bool wanted = false;
};

struct Indexes {
  std::mutex mutex;
  std::atomic<IndexTime> clock = 0;
  // Whether any of them is wanted.
  bool has_wants = false;
  // The device memory that they take, as of the last CountIndexBytes.
  std::atomic<uint64_t> bytes = 0;

  // The rows that have a class for a child or for a function's value, and the other rows, by their own class.
  ClassLists uses;
  ClassLists members;

  std::vector<TableLog> tables;
  std::unordered_map<uint32_t, uint32_t> table_of_op;
  // Pack(op, place in `tables`) of those that are built, sorted.
  Buffer<uint64_t> logged_ops;

  std::map<Pattern, PatternRuns> patterns;
};

// Waits in a way that lets the request be stopped. The device fails if it was, and the lock is then not held.
class IndexLock {
 public:
  IndexLock(AnyDevice& device, const EGraph& egraph);
  IndexLock(const IndexLock&) = delete;
  IndexLock& operator=(const IndexLock&) = delete;
  // Waits for what was built, which others may read at once.
  ~IndexLock();

  explicit operator bool() const { return lock_.owns_lock(); }

 private:
  AnyDevice& device_;
  const EGraph& egraph_;
  std::unique_lock<std::mutex> lock_;
  IndexTime clock_ = 0;
};

void CountIndexBytes(const EGraph& egraph);

// Each of these leaves it `wanted` or not, as given.
void Drop(ClassLists& lists, bool wanted);
void Drop(Indexes& indexes, TableLog& table, bool wanted);
void DropIndexes(EGraph& egraph);

// Takes the table logs and the pattern runs back to a mark, at which the next stamp was `epoch`.
void RewindTables(Indexes& indexes, IndexTime time, Epoch epoch);

}  // namespace knaster::egraph
