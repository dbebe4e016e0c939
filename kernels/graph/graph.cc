#include "kernels/graph/graph.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kernels/device/bitset.h"

namespace knaster::graph {

std::shared_ptr<const Graph> SummaryCache::Find(AllowMask allow_mask) const {
  const std::lock_guard lock(mutex_);
  const auto entry = std::ranges::find(entries_, allow_mask, &Entry::allow_mask);
  if (entry == entries_.end()) return nullptr;
  std::rotate(entries_.begin(), entry, entry + 1);
  return entries_.front().summarized;
}

void SummaryCache::Insert(AllowMask allow_mask, std::shared_ptr<const Graph> summarized) const {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(entries_, allow_mask, &Entry::allow_mask) != entries_.end()) return;
  if (entries_.size() == kMostFilters) entries_.pop_back();
  entries_.insert(entries_.begin(), {allow_mask, std::move(summarized)});
}

uint64_t SummaryCache::allocated_bytes() const {
  const std::lock_guard lock(mutex_);
  uint64_t bytes = 0;
  for (const Entry& entry : entries_) bytes += entry.summarized->allocated_bytes();
  return bytes;
}

absl::Status NoSuchNode(const Graph& graph, const std::string& field, uint64_t index, NodeId node) {
  return absl::NotFoundError(absl::StrCat(field, "[", index, "]: the graph has no node ", node, "; it has ",
                                          graph.node_count, " nodes, with ids from 0"));
}

absl::Status CheckSet(AnyDevice& device, const Graph& graph, const Buffer<uint8_t>& bytes, const std::string& field) {
  const uint64_t words = WordsFor(graph.node_count);
  if (bytes.size() != words * sizeof(uint32_t)) {
    return absl::InvalidArgumentError(absl::StrCat(field, " has ", bytes.size(), " bytes, but a bitset of ",
                                                   graph.node_count, " nodes has ", words * sizeof(uint32_t)));
  }
  if (graph.node_count % kWordBits == 0) return absl::OkStatus();
  const uint32_t last = device.Read(reinterpret_cast<const uint32_t*>(bytes.data()) + words - 1);
  if (const uint32_t stray = last & ~BitsInRange(words - 1, graph.node_count); stray != 0) {
    return absl::InvalidArgumentError(absl::StrCat(field, " has bit ", (words - 1) * kWordBits + LowestBit(stray),
                                                   " set, but the graph has ", graph.node_count, " nodes"));
  }
  return device.status();
}

}  // namespace knaster::graph
