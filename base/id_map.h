#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace knaster {

// A value for every 32-bit id, which is T() until it is set. Ids may be sparse, but are nearly always small and close
// together. Those below `dense_ids` therefore lie in an array, where neighbours share cache lines.
template <typename T>
class IdMap {
 public:
  explicit IdMap(size_t dense_ids) : dense_(dense_ids) {}

  T& operator[](uint32_t id) { return id < dense_.size() ? dense_[id] : sparse_[id]; }

  T Get(uint32_t id) const {
    if (id < dense_.size()) return dense_[id];
    const auto found = sparse_.find(id);
    return found == sparse_.end() ? T() : found->second;
  }

 private:
  std::vector<T> dense_;
  absl::flat_hash_map<uint32_t, T> sparse_;
};

}  // namespace knaster
