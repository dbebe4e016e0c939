#include "kernels/device/crew/script.h"

#include <cstring>

namespace knaster::crew {
namespace {

constexpr size_t kAlignment = 16;
// Every task of a launch gets as many blocks as the largest wants, and most of them may have nothing to do.
constexpr uint32_t kMostBlocks = 8192;

// Makes `bytes` end at an aligned place, which it returns.
size_t Align(std::vector<std::byte>& bytes) {
  bytes.resize(DivideUp(bytes.size(), kAlignment) * kAlignment);
  return bytes.size();
}

void AppendPart(std::vector<std::byte>& bytes, const Script& script, size_t at, size_t size) {
  const std::span part = std::span(script.bytes).subspan(at, size);
  bytes.insert(bytes.end(), part.begin(), part.end());
}

}  // namespace

void Conductor::Run(std::span<Script* const> scripts) {
  size_t most_up = 0;
  size_t most_down = 0;
  for (const Script* script : scripts) {
    most_up += script->bytes.size() + (script->commands.size() + script->transfers.size()) * kAlignment;
    for (const Script::Transfer& transfer : script->transfers) {
      if (transfer.target != nullptr) most_down += transfer.size + kAlignment;
    }
  }
  lead_.Grow(uploaded_, 0, most_up);
  lead_.Grow(to_download_, 0, most_down);
  if (!lead_.ok()) return;

  upload_.clear();
  download_.clear();
  for (Script* script : scripts) PlaceTransfers(*script);
  const std::vector<Group> groups = Merge(scripts);
  lead_.Write<std::byte>(upload_, uploaded_.data());
  for (const Group& group : groups) Launch(group);
  lead_.Read(to_download_.data(), std::span(download_));
  if (!lead_.Wait().ok()) return;
  for (const Script* script : scripts) {
    for (const Script::Transfer& transfer : script->transfers) {
      if (transfer.target != nullptr) std::memcpy(transfer.target, &download_[transfer.data_at], transfer.size);
    }
  }
}

void Conductor::PlaceTransfers(Script& script) {
  for (Script::Transfer& transfer : script.transfers) {
    const std::byte* address = nullptr;
    if (transfer.target == nullptr) {
      address = uploaded_.data() + Align(upload_);
      AppendPart(upload_, script, transfer.data_at, transfer.size);
    } else {
      transfer.data_at = Align(download_);
      address = to_download_.data() + transfer.data_at;
      download_.resize(download_.size() + transfer.size);
    }
    std::memcpy(&script.bytes[transfer.address_at], static_cast<const void*>(&address), sizeof(address));
  }
}

// The script with the most left to do names the next kernel, and every script that has come to that kernel joins it.
std::vector<Conductor::Group> Conductor::Merge(std::span<Script* const> scripts) {
  std::vector<std::span<const Script::Command>> left;
  left.reserve(scripts.size());
  for (const Script* script : scripts) left.emplace_back(script->commands);
  std::vector<Group> groups;
  while (true) {
    auto& longest = *std::ranges::max_element(left, {}, &std::span<const Script::Command>::size);
    if (longest.empty()) return groups;
    Group& group = groups.emplace_back(Group{&longest.front(), 0, 0, Align(upload_)});
    if (group.first->alone) {
      longest = longest.subspan(1);
      continue;
    }
    for (size_t i = 0; i < left.size(); ++i) {
      if (left[i].empty() || left[i].front().launch.start != group.first->launch.start) continue;
      const Script::Command& command = left[i].front();
      AppendPart(upload_, *scripts[i], command.at, command.size);
      group.blocks = Max(group.blocks, command.launch.blocks);
      ++group.tasks;
      left[i] = left[i].subspan(1);
    }
  }
}

void Conductor::Launch(const Group& group) {
  if (group.first->alone) return group.first->alone(lead_);
  lead_.LaunchWaves(1, 1, [&](Segment) {
    const gpu::SharedLaunch& launch = group.first->launch;
    const dim3 grid(Min(group.blocks, kMostBlocks / group.tasks), group.tasks);
    launch.start(grid, launch.threads, uploaded_.data() + group.at);
    return cudaGetLastError();
  });
}

}  // namespace knaster::crew
