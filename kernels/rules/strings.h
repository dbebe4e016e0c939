// The strings that an e-graph's values stand for, in host memory. Kernels see only their numbers.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/status/statusor.h"
#include "base/huge_pages.h"
#include "kernels/device/memory_budget.h"
#include "kernels/device/portable.h"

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
  absl::StatusOr<uint64_t> Intern(std::string_view text) { return Intern(Hashed(text)); }

  // For many strings at once, whose hashes other threads can compute, and whose lookups can overlap.
  struct Hashed {
    explicit Hashed(std::string_view text) : text(text), hash(Low(absl::HashOf(text))) {}

    std::string_view text;
    uint32_t hash;
  };
  void Prefetch(const Hashed& text) const { numbers_.prefetch(text); }
  std::optional<uint64_t> Find(const Hashed& text) const;
  absl::StatusOr<uint64_t> Intern(const Hashed& text);

  // Valid until the string is taken back.
  std::string_view operator[](uint64_t number) const {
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
  template <typename T>
  using Array = std::vector<T, HugePageAllocator<T>>;

  // The hash saves reading the text again when the set grows.
  struct Entry {
    uint32_t hash;
    uint32_t number;
  };

  struct ByText {
    using is_transparent = void;

    std::string_view TextOf(const Entry& entry) const { return (*texts)[entry.number]; }
    static std::string_view TextOf(const Hashed& text) { return text.text; }
    size_t operator()(const auto& key) const { return absl::HashOf(key.hash); }
    bool operator()(const auto& a, const auto& b) const { return a.hash == b.hash && TextOf(a) == TextOf(b); }

    const Array<std::string_view>* texts;
  };

  std::string_view Keep(std::string_view text);

  Reservation memory_;
  uint64_t bytes_ = 0;
  const Strings* base_ = nullptr;
  uint64_t first_ = 0;
  // The texts lie end to end in blocks, none of which grows past its capacity.
  std::vector<Array<char>> blocks_;
  Array<std::string_view> texts_;
  absl::flat_hash_set<Entry, ByText, ByText, HugePageAllocator<Entry>> numbers_{0, ByText{&texts_}, ByText{&texts_}};
};

// As egglog writes it: the shortest digits that read back, with ".0" after a whole number.
std::string FormatFloat(double value);

}  // namespace knaster::rules
