// Tables of tuples that last for one iteration or search: a rule's matches, or the result of a pass.
#pragma once

#include <deque>

#include "kernels/egraph/store/view.h"
#include "kernels/rules/facts/pending.h"

namespace knaster::rules {

// Small ones keep their memory from one use to the next.
class Lists {
 public:
  // Where the tuples of a new, empty list are to go. See SettleLists.
  Pending& Add(egraph::FactSchema schema) {
    if (used_ == lists_.size()) lists_.emplace_back();
    auto& [table, pending] = lists_[used_++];
    const uint32_t columns = schema.columns();
    table = {.schema = std::move(schema), .facts = {.columns = columns, .words = std::move(table.facts.words)}};
    pending = {.table = &table, .tuples = {.columns = columns, .words = std::move(pending.tuples.words)}};
    return pending;
  }

  size_t size() const { return used_; }

  // Ends those from `size` on.
  void Truncate(size_t size) {
    for (; used_ > size; --used_) {
      auto& [table, pending] = lists_[used_ - 1];
      table.indexes = {};
      egraph::ReleaseLarge(table.facts.words, pending.tuples.words);
    }
  }

  // With what it takes to settle them.
  uint64_t bytes() const {
    uint64_t bytes = 0;
    for (size_t i = 0; i < used_; ++i) {
      const auto& [table, pending] = lists_[i];
      bytes += table.facts.words.allocated_bytes() + table.indexes.allocated_bytes() + pending.bytes();
    }
    return bytes;
  }

 private:
  struct List {
    FactTable table;
    Pending pending;
  };

  std::deque<List> lists_;
  size_t used_ = 0;
};

}  // namespace knaster::rules
