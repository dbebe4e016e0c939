#include "server/catalog/name_table.h"

#include <algorithm>

#include "base/status_macros.h"
#include "server/text/quote.h"

namespace knaster::server {

NameTable::NameTable(MemoryBudget& budget, Use use)
    : use_(use), budget_(budget), memory_(budget), by_name_(0, ByText{this}, ByText{this}) {}

absl::Status NameTable::Add(uint32_t id, std::string_view name) {
  size_t added = 0;
  return AddAll(1, [&](size_t) { return IdAndName(id, name); }, added);
}

absl::Status NameTable::AddAll(size_t count, absl::FunctionRef<IdAndName(size_t)> name_at, size_t& added) {
  // Readers get the mutex between batches.
  constexpr size_t kBatch = 4096;
  constexpr size_t kPrefetchDistance = 8;
  absl::Status status;
  for (added = 0; added < count && status.ok();) {
    const size_t end = std::min(count, added + kBatch);
    uint64_t most = 0;
    for (size_t i = added; i < end; ++i) {
      most += CostOf(name_at(i).second.substr(0, kLongestName), /*dense=*/false);
    }
    Reservation memory(budget_);
    KNASTER_RETURN_IF_ERROR(memory.Add(most));
    const absl::MutexLock lock(mutex_);
    // Growing step by step would read all the text again at each step.
    if (use_ == Use::kIdentifies && added == 0) by_name_.reserve(by_name_.size() + count);
    uint64_t cost = 0;
    while (added < end && status.ok()) {
      if (added + kPrefetchDistance < end) by_name_.prefetch(name_at(added + kPrefetchDistance).second);
      const auto [id, name] = name_at(added);
      status = Append(id, name, cost);
      if (status.ok()) ++added;
    }
    memory.Release(most - cost);
    memory_.Join(memory);
  }
  return status;
}

absl::Status NameTable::Append(uint32_t id, std::string_view name, uint64_t& cost) {
  if (name.size() > kLongestName) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(name), " is longer than the limit of ", kLongestName, " bytes"));
  }
  if (name.empty() && use_ == Use::kDescribes) return absl::OkStatus();
  if (const std::optional<uint32_t> entry = EntryOf(id)) {
    return absl::InvalidArgumentError(absl::StrCat("id ", id, " already has ", Quote(TextOf(*entry))));
  }
  const auto entry = static_cast<uint32_t>(ends_.size());
  text_.append(name);
  ends_.push_back(text_.size());
  if (use_ == Use::kIdentifies) {
    const uint32_t owner = *by_name_.lazy_emplace(name, [&](const auto& construct) { construct(entry); });
    if (owner != entry) {
      text_.resize(text_.size() - name.size());
      ends_.pop_back();
      return absl::InvalidArgumentError(absl::StrCat(Quote(name), " is already the name of id ", IdAt(owner)));
    }
  }
  const bool dense = entry == dense_ && id == entry;
  cost += CostOf(name, dense);
  if (dense) {
    ++dense_;
  } else {
    sparse_ids_.push_back(id);
    entry_of_sparse_id_.emplace(id, entry);
  }
  return absl::OkStatus();
}

void NameTable::Truncate(size_t size) {
  const absl::MutexLock lock(mutex_);
  while (ends_.size() > size) {
    const auto entry = static_cast<uint32_t>(ends_.size() - 1);
    memory_.Release(CostOf(TextOf(entry), entry < dense_));
    by_name_.erase(entry);
    if (entry < dense_) {
      --dense_;
    } else {
      entry_of_sparse_id_.erase(sparse_ids_.back());
      sparse_ids_.pop_back();
    }
    text_.resize(text_.size() - TextOf(entry).size());
    ends_.pop_back();
  }
}

absl::StatusOr<std::shared_ptr<NameTable>> NameTable::Clone() const {
  auto copy = std::make_shared<NameTable>(budget_, use_);
  while (true) {
    Reservation memory(budget_);
    KNASTER_RETURN_IF_ERROR(memory.Add(size_bytes()));
    const absl::ReaderMutexLock lock(mutex_);
    if (memory.bytes() != memory_.bytes()) continue;
    copy->memory_.Swap(memory);
    copy->text_ = text_;
    copy->ends_ = ends_;
    copy->dense_ = dense_;
    copy->sparse_ids_ = sparse_ids_;
    copy->entry_of_sparse_id_ = entry_of_sparse_id_;
    copy->by_name_.reserve(by_name_.size());
    for (uint32_t entry = 0; entry < by_name_.size(); ++entry) copy->by_name_.insert(entry);
    return copy;
  }
}

std::optional<uint32_t> NameTable::IdOf(std::string_view name) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto entry = by_name_.find(name);
  return entry == by_name_.end() ? std::nullopt : std::optional(IdAt(*entry));
}

std::optional<std::string> NameTable::NameOf(uint32_t id) const {
  const absl::ReaderMutexLock lock(mutex_);
  const std::optional<uint32_t> entry = EntryOf(id);
  return entry.has_value() ? std::optional<std::string>(TextOf(*entry)) : std::nullopt;
}

std::string NameTable::FreeName(std::string name) const {
  const absl::ReaderMutexLock lock(mutex_);
  while (by_name_.contains(std::string_view(name))) name += '\'';
  return name;
}

std::vector<uint32_t> NameTable::Ids() const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<uint32_t> ids(ends_.size());
  for (uint32_t entry = 0; entry < ids.size(); ++entry) ids[entry] = IdAt(entry);
  return ids;
}

NameTable::Entry NameTable::At(size_t entry) const {
  const absl::ReaderMutexLock lock(mutex_);
  return {IdAt(entry), std::string(TextOf(entry))};
}

uint64_t NameTable::TextBytes(size_t count) const {
  const absl::ReaderMutexLock lock(mutex_);
  return count == 0 ? 0 : ends_[count - 1];
}

size_t NameTable::size() const {
  const absl::ReaderMutexLock lock(mutex_);
  return ends_.size();
}

uint64_t NameTable::size_bytes() const {
  const absl::ReaderMutexLock lock(mutex_);
  return memory_.bytes();
}

std::string_view NameTable::TextOf(uint32_t entry) const {
  const uint64_t begin = entry == 0 ? 0 : ends_[entry - 1];
  return std::string_view(text_).substr(begin, ends_[entry] - begin);
}

uint32_t NameTable::IdAt(uint32_t entry) const { return entry < dense_ ? entry : sparse_ids_[entry - dense_]; }

std::optional<uint32_t> NameTable::EntryOf(uint32_t id) const {
  if (id < dense_) return id;
  const auto entry = entry_of_sparse_id_.find(id);
  return entry == entry_of_sparse_id_.end() ? std::nullopt : std::optional(entry->second);
}

// An estimate, which allows for the slack in the hash tables.
uint64_t NameTable::CostOf(std::string_view name, bool dense) const {
  return name.size() + sizeof(uint64_t) + (use_ == Use::kIdentifies ? 8 : 0) + (dense ? 0 : 16);
}

}  // namespace knaster::server
