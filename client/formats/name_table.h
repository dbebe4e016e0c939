// Numbers names in order of first appearance. It keeps views, so the names must outlive it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace knaster::formats {

class NameTable {
 public:
  struct Entry {
    uint32_t id;
    bool is_new;
  };

  Entry Add(std::string_view name) { return IsShort(name) ? Add(short_ids_, Pack(name), name) : Add(ids_, name, name); }

  std::optional<uint32_t> Find(std::string_view name) const {
    return IsShort(name) ? Find(short_ids_, Pack(name)) : Find(ids_, name);
  }

  size_t size() const { return names_.size(); }
  std::vector<std::string> CopyNames() const { return {names_.begin(), names_.end()}; }

 private:
  template <typename Key>
  using Map = absl::flat_hash_map<Key, uint32_t>;

  // A short name is its own key, which saves a cache miss in the text for every comparison.
  static bool IsShort(std::string_view name) { return name.size() < sizeof(uint64_t); }
  static uint64_t Pack(std::string_view name) {
    uint64_t key = name.size();
    for (const char byte : name) key = key << 8 | static_cast<uint8_t>(byte);
    return key;
  }

  template <typename Key>
  Entry Add(Map<Key>& ids, Key key, std::string_view name) {
    const auto [entry, is_new] = ids.try_emplace(key, static_cast<uint32_t>(names_.size()));
    if (is_new) names_.push_back(name);
    return {entry->second, is_new};
  }

  template <typename Key>
  static std::optional<uint32_t> Find(const Map<Key>& ids, Key key) {
    const auto entry = ids.find(key);
    return entry == ids.end() ? std::nullopt : std::optional(entry->second);
  }

  Map<uint64_t> short_ids_;
  Map<std::string_view> ids_;
  std::vector<std::string_view> names_;
};

}  // namespace knaster::formats
