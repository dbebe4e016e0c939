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

  Entry Add(std::string_view name) {
    const auto [entry, is_new] = ids_.try_emplace(name, static_cast<uint32_t>(names_.size()));
    if (is_new) names_.push_back(name);
    return {entry->second, is_new};
  }

  std::optional<uint32_t> Find(std::string_view name) const {
    const auto entry = ids_.find(name);
    return entry == ids_.end() ? std::nullopt : std::optional(entry->second);
  }

  size_t size() const { return names_.size(); }
  std::vector<std::string> CopyNames() const { return {names_.begin(), names_.end()}; }

 private:
  absl::flat_hash_map<std::string_view, uint32_t> ids_;
  std::vector<std::string_view> names_;
};

}  // namespace knaster::formats
