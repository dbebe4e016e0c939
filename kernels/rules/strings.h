// The strings that an e-graph's values stand for, in host memory. Kernels see only their numbers.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "kernels/device/memory_budget.h"

namespace knaster::rules {

class Strings {
 public:
  static constexpr size_t kLongest = size_t{1} << 20;

  explicit Strings(MemoryBudget& budget) : memory_(budget) {}
  Strings(const Strings&) = delete;
  Strings& operator=(const Strings&) = delete;

  // RESOURCE_EXHAUSTED for one of more than kLongest bytes.
  static absl::Status CheckLength(uint64_t bytes);

  // Equal strings get one number.
  absl::StatusOr<uint64_t> Intern(std::string_view text);
  const std::string& operator[](uint64_t number) const { return texts_[number]; }

  absl::StatusOr<std::unique_ptr<Strings>> Clone() const;
  uint64_t size_bytes() const { return memory_.bytes(); }
  MemoryBudget& budget() const { return memory_.budget(); }

 private:
  Reservation memory_;
  std::deque<std::string> texts_;
  absl::flat_hash_map<std::string_view, uint64_t> numbers_;
};

// As egglog writes it: the shortest digits that read back, with ".0" after a whole number.
std::string FormatFloat(double value);

}  // namespace knaster::rules
