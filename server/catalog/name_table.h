// Text for some of an image's ids, in host memory. Kernels never see it. Thread-safe.
// A table only grows, so a reply can go on reading it after the image has changed or gone.
// It never charges its budget under its mutex, since a charge may evict, and so read, an image that shares the table.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "kernels/device/memory_budget.h"

namespace knaster::server {

class NameTable {
 public:
  static constexpr size_t kLongestName = size_t{1} << 20;

  // Names that identify must all differ, and can be looked up.
  enum class Use : uint8_t { kIdentifies, kDescribes };

  struct Entry {
    uint32_t id;
    std::string name;
  };

  NameTable(MemoryBudget& budget, Use use);
  NameTable(const NameTable&) = delete;
  NameTable& operator=(const NameTable&) = delete;

  // Refuses a second name for an id. An empty description is none.
  absl::Status Add(uint32_t id, std::string_view name);

  // The same for `count` names, and several times as fast for many. `added` says how many came before a failure.
  using IdAndName = std::pair<uint32_t, std::string_view>;
  absl::Status AddAll(size_t count, absl::FunctionRef<IdAndName(size_t)> name_at, size_t& added);

  // Takes back the latest additions, leaving `size`.
  void Truncate(size_t size);

  absl::StatusOr<std::shared_ptr<NameTable>> Clone() const;

  std::optional<uint32_t> IdOf(std::string_view name) const;
  std::optional<std::string> NameOf(uint32_t id) const;
  // `name`, and after it as many primes as tell it from the names here.
  std::string FreeName(std::string name) const;
  // In order of addition.
  std::vector<uint32_t> Ids() const;
  // By its place in that order.
  Entry At(size_t entry) const;
  // The length of the first `count` names together.
  uint64_t TextBytes(size_t count) const;
  size_t size() const;
  uint64_t size_bytes() const;

 private:
  // The index by name holds only entry numbers, and reads their text from the table.
  struct ByText {
    using is_transparent = void;
    std::string_view Text(std::string_view text) const { return text; }
    std::string_view Text(uint32_t entry) const { return table->TextOf(entry); }
    size_t operator()(auto key) const { return absl::HashOf(Text(key)); }
    bool operator()(auto a, auto b) const { return Text(a) == Text(b); }
    const NameTable* table;
  };

  // Adds the name's cost to `cost`.
  absl::Status Append(uint32_t id, std::string_view name, uint64_t& cost);
  std::string_view TextOf(uint32_t entry) const;
  uint32_t IdAt(uint32_t entry) const;
  std::optional<uint32_t> EntryOf(uint32_t id) const;
  uint64_t CostOf(std::string_view name, bool dense) const;

  const Use use_;
  MemoryBudget& budget_;
  mutable absl::Mutex mutex_;
  Reservation memory_ ABSL_GUARDED_BY(mutex_);
  std::string text_ ABSL_GUARDED_BY(mutex_);
  std::vector<uint64_t> ends_ ABSL_GUARDED_BY(mutex_);
  // Entries below `dense_` are for the id of the same number. The others need these two.
  size_t dense_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<uint32_t> sparse_ids_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint32_t, uint32_t> entry_of_sparse_id_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<uint32_t, ByText, ByText> by_name_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace knaster::server
