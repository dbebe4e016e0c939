#include <algorithm>
#include <set>
#include <vector>

#include "absl/log/check.h"
#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

constexpr uint32_t kBlocks = 64;
constexpr uint32_t kFacts = 256;
constexpr uint32_t kEdgesPerProcedure = kBlocks * 13 / 10;
constexpr uint32_t kCallsPerProcedure = 2;
constexpr uint32_t kGensPerBlock = 2;
constexpr uint32_t kKillsPerBlock = 2;

// The rules that begin at one block. Blocks are numbered through all procedures.
struct Block {
  std::set<uint32_t> intra_targets, inter_targets, gens, kills;
};

// A path through every block, and then branches and loops.
void AddControlFlow(uint32_t entry, Random& random, std::vector<Block>& blocks) {
  uint32_t edges = 0;
  for (; edges + 1 < kBlocks; ++edges) blocks[entry + edges].intra_targets.insert(entry + edges + 1);
  while (edges < kEdgesPerProcedure) {
    Block& source = blocks[entry + random.Below(kBlocks)];
    edges += source.intra_targets.insert(entry + random.Below(kBlocks)).second;
  }
}

// An edge to the entry of another procedure, and one from its exit to the block after the site.
void AddCall(uint32_t caller, uint32_t procedures, Random& random, std::vector<Block>& blocks) {
  const uint32_t site = caller * kBlocks + random.Below(kBlocks - 1);
  const uint32_t entry = (caller + 1 + random.Below(procedures - 1)) % procedures * kBlocks;
  blocks[site].inter_targets.insert(entry);
  blocks[entry + kBlocks - 1].inter_targets.insert(site + 1);
}

std::vector<Block> DrawBlocks(uint32_t procedures, Random& random) {
  std::vector<Block> blocks(size_t{procedures} * kBlocks);
  for (uint32_t procedure = 0; procedure < procedures; ++procedure) {
    AddControlFlow(procedure * kBlocks, random, blocks);
    for (uint32_t call = 0; call < kCallsPerProcedure; ++call) AddCall(procedure, procedures, random, blocks);
  }
  for (Block& block : blocks) {
    while (block.gens.size() < kGensPerBlock) block.gens.insert(1 + random.Below(kFacts - 1));
    while (block.kills.size() < kKillsPerBlock) block.kills.insert(1 + random.Below(kFacts - 1));
  }
  return blocks;
}

void WriteLists(const std::vector<Block>& blocks, const Folder& folder) {
  std::vector<uint32_t> intra, inter, gens, kills;
  for (uint32_t id = 0; id < blocks.size(); ++id) {
    const uint32_t p = id / kBlocks, b = id % kBlocks;
    for (uint32_t to : blocks[id].intra_targets) intra.insert(intra.end(), {p, b, to % kBlocks});
    for (uint32_t to : blocks[id].inter_targets) inter.insert(inter.end(), {p, b, to / kBlocks, to % kBlocks});
    for (uint32_t fact : blocks[id].gens) gens.insert(gens.end(), {p, b, fact});
    for (uint32_t fact : blocks[id].kills) kills.insert(kills.end(), {p, b, fact});
  }
  folder.Write("intra_edges", intra);
  folder.Write("inter_edges", inter);
  folder.Write("flow_gen", gens);
  folder.Write("flow_kill", kills);
}

Digest Explode(const std::vector<Block>& blocks) {
  std::vector<uint64_t> row_ptr = {0};
  std::vector<uint32_t> col_idx;
  for (const Block& block : blocks) {
    for (uint32_t fact = 0; fact < kFacts; ++fact) {
      for (uint32_t to : block.inter_targets) col_idx.push_back(to * kFacts + fact);
      for (uint32_t to : block.intra_targets) {
        if (!block.kills.contains(fact)) col_idx.push_back(to * kFacts + fact);
        if (fact != 0) continue;
        for (uint32_t gen : block.gens) col_idx.push_back(to * kFacts + gen);
      }
      std::sort(col_idx.begin() + static_cast<ptrdiff_t>(row_ptr.back()), col_idx.end());
      row_ptr.push_back(col_idx.size());
    }
  }
  return Digest().Add(row_ptr).Add(col_idx);
}

}  // namespace

void WriteExplodeRules(uint32_t procedures, Random& random, const Folder& folder) {
  QCHECK_GE(procedures, 2u) << "a call needs another procedure";
  const std::vector<Block> blocks = DrawBlocks(procedures, random);
  folder.Write("dimensions", std::vector{procedures, kBlocks, kFacts});
  WriteLists(blocks, folder);
  folder.WriteExpected({Explode(blocks)});
}

}  // namespace knaster::bench
