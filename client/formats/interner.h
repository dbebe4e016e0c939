// Numbers many names in order of first appearance, on several threads. NameTable is simpler for few names.
//
// The threads share one open-addressed table, and give a new name whatever number they have at hand. Each looks its
// names up in batches, so that the cache misses of many overlap. A last pass then puts the numbers in order.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace knaster::formats {

class Interner {
 public:
  // What one thread adds. The names of a share count as appearing before those of the next.
  class Share {
   public:
    explicit Share(Interner& interner) : interner_(interner) {}

    // Room for so many calls of Add.
    void Reserve(size_t count);

    // `name` must last until the next Flush, and is then copied.
    void Add(std::string_view name) {
      batch_.push_back(name);
      if (batch_.size() == kBatch) Flush();
    }

    // Call it after the last Add.
    void Flush();

    // After Finish, the number of each name that was added.
    std::vector<uint32_t>& numbers() { return numbers_; }

   private:
    friend class Interner;

    size_t InsertBatch();
    // The record of `name`, which is made if there is none.
    const char* Insert(std::string_view name, uint64_t hash);
    const char* NewRecord(std::string_view name);

    // Aligned, so that no two threads write to one cache line.
    alignas(64) Interner& interner_;
    std::vector<std::string_view> batch_;
    std::vector<uint32_t> numbers_;
    // A record is a name's first number, its size and its text.
    std::vector<std::vector<char>> blocks_;
    std::vector<const char*> records_;
    // The numbers at hand.
    uint64_t next_number_ = 0;
    uint64_t end_number_ = 0;
  };

  // A caller must refuse this many. From twice as many on, numbers repeat.
  static constexpr size_t kMostNames = INT32_MAX;

  explicit Interner(size_t shares);

  Share& share(size_t index) { return shares_[index]; }

  // Call it once, when all shares are flushed. The rest needs it.
  void Finish();

  size_t size() const { return names_.size(); }
  std::string_view operator[](uint32_t number) const { return names_[number]; }
  std::optional<uint32_t> Find(std::string_view name) const;
  std::vector<std::string> CopyNames() const;

 private:
  static constexpr size_t kBatch = 512;

  bool HasRoom() const;
  void Grow();

  std::deque<Share> shares_;
  // Held alone only to grow the table.
  std::shared_mutex mutex_;
  // 0, or the top 16 bits of a name's hash above the address of its record.
  std::vector<uint64_t> slots_;
  std::atomic<size_t> filled_ = 0;
  std::atomic<uint64_t> numbers_handed_out_ = 0;
  // By a name's first number.
  std::vector<uint32_t> final_numbers_;
  std::vector<std::string_view> names_;
};

// The numbers of `count` names, by an interner that it makes.
std::vector<uint32_t> NumberNames(size_t count, absl::FunctionRef<std::string_view(size_t)> name_at,
                                  std::unique_ptr<Interner>& interner);

}  // namespace knaster::formats
