// Sections in memory, which hold their writer to the rules of sections.h.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_join.h"
#include "server/storage/sections.h"

namespace knaster::testing {

class MemorySections final : public storage::SectionWriter, public storage::SectionReader {
 public:
  using Pages = std::vector<std::string>;

  void Begin(std::string_view name) override {
    current_ = name;
    if (kept_.erase(current_) > 0) pages.erase(current_);
    CHECK(pages.try_emplace(current_).second) << name;
  }

  void AddPage(std::string_view bytes) override {
    CHECK(!bytes.empty() && bytes.size() <= storage::kMostPageBytes) << current_;
    pages.at(current_).emplace_back(bytes);
    ++added_pages;
  }

  bool KeepPages(uint64_t count) override {
    Pages& own = pages.at(current_);
    if (previous == nullptr || previous->PagesOf(current_).size() < own.size() + count) return false;
    for (; count > 0; --count) own.push_back(previous->PagesOf(current_)[own.size()]);
    return true;
  }

  bool KeepSections(std::string_view prefix) override {
    if (previous == nullptr) return false;
    bool has_any = false;
    for (const auto& [name, own] : previous->pages) {
      has_any |= name.starts_with(prefix);
      if (name.starts_with(prefix) && pages.try_emplace(name, own).second) kept_.insert(name);
    }
    return has_any;
  }

  const absl::Status& status() const override { return status_; }

  uint64_t SizeOf(std::string_view name) const override { return BytesOf(name).size(); }

  // In pieces that split entries.
  absl::Status Read(std::string_view name, absl::FunctionRef<absl::Status(std::string_view)> consume) const override {
    constexpr size_t kPiece = 5003;
    const std::string bytes = BytesOf(name);
    absl::Status status;
    for (size_t at = 0; at < bytes.size() && status.ok(); at += kPiece) status = consume(bytes.substr(at, kPiece));
    return status;
  }

  std::string BytesOf(std::string_view name) const { return absl::StrJoin(PagesOf(name), ""); }

  template <typename T>
  void Set(const std::string& name, const std::vector<T>& items) {
    pages[name] = {std::string(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T))};
  }

  // Those that a store which reuses pages by their digests would write.
  size_t PagesNotIn(const MemorySections& old) const {
    size_t count = 0;
    for (const auto& [name, own] : pages) {
      const std::set<std::string_view> known(old.PagesOf(name).begin(), old.PagesOf(name).end());
      for (const std::string& page : own) count += !known.contains(page);
    }
    return count;
  }

  std::map<std::string, Pages, std::less<>> pages;
  const MemorySections* previous = nullptr;
  size_t added_pages = 0;

 private:
  const Pages& PagesOf(std::string_view name) const {
    static const Pages kNoPages;
    const auto found = pages.find(name);
    return found == pages.end() ? kNoPages : found->second;
  }

  std::string current_;
  std::set<std::string> kept_;
  absl::Status status_;
};

}  // namespace knaster::testing
