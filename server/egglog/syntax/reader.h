// Cuts text into s-expressions.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "kernels/device/memory_budget.h"
#include "server/egglog/syntax/tree.h"

namespace knaster::egglog {

// The text without a byte order mark. It is refused unless it is UTF-8 and a Span can cover it.
absl::StatusOr<Origin> CheckedText(std::string_view file, uint32_t line, uint32_t column, std::string_view text);

class Reader {
 public:
  // The source must outlive the reader and its trees.
  static absl::StatusOr<Reader> Open(const Source& source, MemoryBudget& budget);

  // Replaces `tree` by the next expression, or returns false at the end.
  absl::StatusOr<bool> Next(Tree& tree);

  // One list of all the expressions that are left.
  absl::Status Rest(Tree& tree);

 private:
  struct OpenList {
    uint32_t begin;
    // Into `finished_`.
    uint32_t first;
  };

  Reader(const Origin& text, MemoryBudget& budget) : rest_(text), memory_(budget) {}

  void Begin(Tree& tree);
  void SkipSpace();
  absl::Status ReadExpression(Tree& tree);
  absl::StatusOr<Item> ReadString(Tree& tree);
  Item ReadWord();

  // From the start of the latest tree.
  Origin rest_;
  uint32_t at_ = 0;
  std::vector<OpenList> open_;
  // The items that are in no list yet.
  std::vector<ItemId> finished_;
  // For the largest tree so far.
  Reservation memory_;
};

}  // namespace knaster::egglog
