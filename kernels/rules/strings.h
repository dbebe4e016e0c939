// The strings that an e-graph's values stand for, in host memory. Kernels see only their numbers.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "kernels/device/memory_budget.h"

namespace knaster::rules {

class Strings {
 public:
  static constexpr size_t kLongest = size_t{1} << 20;

  explicit Strings(MemoryBudget& budget) : memory_(budget) {}
  // Has the strings of `base`, and keeps new ones to itself, so that a search leaves `base` as it is. That must outlive
  // it, and not change meanwhile.
  explicit Strings(const Strings* base) : memory_(base->budget()), base_(base), first_(base->size()) {}
  Strings(const Strings&) = delete;
  Strings& operator=(const Strings&) = delete;

  // RESOURCE_EXHAUSTED for one of more than kLongest bytes.
  static absl::Status CheckLength(uint64_t bytes);

  // Equal strings get one number.
  absl::StatusOr<uint64_t> Intern(std::string_view text);
  const std::string& operator[](uint64_t number) const {
    return number < first_ ? (*base_)[number] : texts_[number - first_];
  }
  // Whether the numbers still stand for these texts.
  bool Are(std::span<const uint64_t> numbers, std::span<const std::string> texts) const;

  // Takes back the strings from `size` on. Their memory stays charged until Trim, so that they can come back.
  std::vector<std::string> Truncate(uint64_t size);
  void Trim() { memory_.Release(memory_.bytes() - bytes_); }
  // Keeps the strings whose bits are set, in order.
  void KeepOnly(std::span<const uint32_t> bits);

  absl::StatusOr<std::unique_ptr<Strings>> Clone() const;
  uint64_t size() const { return first_ + texts_.size(); }
  uint64_t size_bytes() const { return bytes_; }
  MemoryBudget& budget() const { return memory_.budget(); }

 private:
  Reservation memory_;
  uint64_t bytes_ = 0;
  const Strings* base_ = nullptr;
  uint64_t first_ = 0;
  std::deque<std::string> texts_;
  absl::flat_hash_map<std::string_view, uint64_t> numbers_;
};

// As egglog writes it: the shortest digits that read back, with ".0" after a whole number.
std::string FormatFloat(double value);

}  // namespace knaster::rules
