// Only the rules are sorted, never the output. All rows of a block have the block's successors in one order, so where
// a row begins, and where an edge lies in it, follow in closed form from ranks among the sorted rules and the kills.
// Every entry is then written once, by a launch that is balanced over the output.
//
// A block is numbered p * B + b throughout.
#include "kernels/dataflow/explode.h"

#include "base/status_macros.h"
#include "kernels/dataflow/check_rules.h"
#include "kernels/device/primitives.h"

namespace knaster::dataflow {
namespace {

// Rules as sorted keys Pack(block, successor or fact), and where each block's keys begin.
struct RuleTable {
  Buffer<uint64_t> keys;
  Buffer<uint32_t> begins;
};

struct RuleView {
  explicit RuleView(const RuleTable& table) : keys(table.keys.data()), begins(table.begins.data()) {}

  KNASTER_HD uint32_t CountOf(uint64_t block) const { return begins[block + 1] - begins[block]; }

  // How many keys of `block` are less than `key`.
  KNASTER_HD uint32_t Before(uint64_t block, uint64_t key) const {
    return LowerBound(keys + begins[block], CountOf(block), key);
  }

  const uint64_t* keys;
  const uint32_t* begins;
};

template <typename Device, typename KeyOf>
RuleTable SortRules(Device& device, uint64_t count, uint64_t blocks, KeyOf key_of) {
  RuleTable table{Tabulate<uint64_t>(device, count, key_of), {}};
  device.SortByBits(table.keys, {0, 32 + static_cast<uint32_t>(std::bit_width(blocks - 1))});
  const uint64_t* keys = table.keys.data();
  table.begins = Tabulate<uint32_t>(
      device, blocks + 1, [=] KNASTER_KERNEL(uint64_t block) { return LowerBound(keys, count, Pack(block, 0)); });
  return table;
}

struct Layout {
  // The killed nodes below `node`.
  KNASTER_HD uint64_t KillsBefore(uint64_t node) const {
    return kill_ranks[node / kWordBits] + PopCount(killed[node / kWordBits] & (BitOf(node) - 1));
  }

  // The first killed node from `node` on, or `end`.
  KNASTER_HD uint64_t NextKill(uint64_t node, uint64_t end) const {
    for (; node < end; node += kWordBits - node % kWordBits) {
      if (const uint32_t later = killed[node / kWordBits] >> node % kWordBits) return Min(end, node + LowestBit(later));
    }
    return end;
  }

  // The edges of the zero fact's row that come from gens.
  KNASTER_HD uint64_t Generated(uint64_t block) const { return uint64_t{intra.CountOf(block)} * gens.CountOf(block); }

  KNASTER_HD uint64_t EdgesOf(uint64_t block) const {
    const uint64_t passing_facts = facts - (KillsBefore((block + 1) * facts) - KillsBefore(block * facts));
    return intra.CountOf(block) * passing_facts + inter.CountOf(block) * facts + Generated(block);
  }

  RuleView intra, inter, gens;
  const uint32_t* killed;
  const uint64_t* kill_ranks;
  const uint64_t* block_offsets;
  uint64_t facts;
};

// A block's rows after the zero fact's, as a segment of nodes.
struct BlockRows {
  KNASTER_HD uint64_t OffsetOf(const Layout& layout, uint64_t node) const {
    return origin + node * successors - layout.KillsBefore(node) * intra_successors;
  }

  uint64_t begin, end;
  // Makes OffsetOf right for this block. It may wrap.
  uint64_t origin;
  uint32_t successors, intra_successors;
};

KNASTER_HD BlockRows RowsOf(const Layout& layout, uint64_t block) {
  const uint64_t zero = block * layout.facts;
  const uint32_t intra = layout.intra.CountOf(block);
  BlockRows rows{zero + 1, zero + layout.facts, 0, intra + layout.inter.CountOf(block), intra};
  rows.origin = layout.block_offsets[block] + layout.Generated(block) - rows.OffsetOf(layout, zero);
  return rows;
}

struct BlockSegments {
  KNASTER_HD BlockRows operator()(uint64_t block) const { return RowsOf(layout, block); }
  Layout layout;
};

// Where a rule's edge stands among those of its block. Intra edges come before inter edges to the same block.
struct Place {
  uint32_t block, successor;
  uint32_t intra_before, inter_before;
  bool is_intra;
};

// Edge i is an intra edge or, past those, an inter edge.
KNASTER_HD Place PlaceOf(const Layout& layout, uint64_t intra_count, uint64_t i) {
  const bool is_intra = i < intra_count;
  const uint64_t key = is_intra ? layout.intra.keys[i] : layout.inter.keys[i - intra_count];
  const uint32_t block = High(key);
  return {block, Low(key), is_intra ? Low(i) - layout.intra.begins[block] : layout.intra.Before(block, key + 1),
          is_intra ? layout.inter.Before(block, key) : Low(i - intra_count) - layout.inter.begins[block], is_intra};
}

// What one rule gives the rows after the zero fact's.
struct EdgeRows : BlockRows {
  // From a node to its target. It may wrap.
  uint32_t shift;
  uint32_t intra_before, inter_before;
  uint32_t is_intra;
};

struct EdgeSegments {
  KNASTER_HD EdgeRows operator()(uint64_t i) const {
    const Place place = PlaceOf(layout, intra_count, i);
    return {RowsOf(layout, place.block), Low((place.successor - place.block) * layout.facts), place.intra_before,
            place.inter_before, place.is_intra};
  }

  Layout layout;
  uint64_t intra_count;
};

// In the zero fact's row, the edges to one successor stand together: those to its zero fact, and then each gen, once
// for each intra edge.
struct ZeroRowGroup {
  KNASTER_HD ZeroRowGroup(const Layout& layout, const Place& place) {
    const uint64_t key = Pack(place.block, place.successor);
    zero_passes = !HasBit(layout.killed, place.block * layout.facts);
    intra_first = layout.intra.Before(place.block, key);
    intra_count = layout.intra.Before(place.block, key + 1) - intra_first;
    generated_before = layout.block_offsets[place.block] + intra_first * layout.gens.CountOf(place.block);
    gens_begin =
        generated_before + (intra_first + intra_count) * zero_passes + layout.inter.Before(place.block, key + 1);
  }

  bool zero_passes;
  uint64_t intra_first, intra_count;
  uint64_t generated_before, gens_begin;
};

// What one intra edge generates, as a segment of the sorted gens.
struct EdgeGens {
  uint64_t begin, end;
  uint64_t first, stride;
  uint64_t successor_zero;
};

struct GenSegments {
  KNASTER_HD EdgeGens operator()(uint64_t i) const {
    const Place place = PlaceOf(layout, i + 1, i);
    const ZeroRowGroup group(layout, place);
    return {layout.gens.begins[place.block], layout.gens.begins[place.block + 1],
            group.gens_begin + place.intra_before - group.intra_first, group.intra_count,
            place.successor * layout.facts};
  }

  Layout layout;
};

// Between two kills all rows of a block are equally long, so a walk of this one and of the next only adds.
struct WriteRowPointer {
  KNASTER_HD void operator()(const BlockRows& rows, uint64_t node) const {
    row_ptr[node] = rows.OffsetOf(layout, node);
  }

  KNASTER_HD void Walk(const BlockRows& rows) const {
    uint64_t offset = rows.OffsetOf(layout, rows.begin);
    for (uint64_t node = rows.begin; node < rows.end; offset -= rows.intra_successors) {
      const uint64_t end = Min(rows.end, layout.NextKill(node, rows.end) + 1);
      for (; node < end; ++node, offset += rows.successors) row_ptr[node] = offset;
    }
  }

  Layout layout;
  uint64_t* row_ptr;
};

struct WriteColumn {
  KNASTER_HD void operator()(const EdgeRows& edge, uint64_t node) const {
    const bool killed = HasBit(layout.killed, node);
    if (killed && edge.is_intra) return;
    const uint64_t rank = edge.inter_before + (killed ? 0 : edge.intra_before);
    col_idx[edge.OffsetOf(layout, node) + rank] = Low(node) + edge.shift;
  }

  KNASTER_HD void Walk(const EdgeRows edge) const {
    for (uint64_t node = edge.begin; node < edge.end; ++node) {
      const uint64_t kill = layout.NextKill(node, edge.end);
      graph::NodeId* out = col_idx + edge.OffsetOf(layout, node) + edge.inter_before + edge.intra_before;
      const uint32_t first = Low(node) + edge.shift;
      const uint32_t count = Low(kill - node);
      if (edge.successors == 1) {
        for (uint32_t i = 0; i < count; ++i) out[i] = first + i;
      } else {
        for (uint32_t i = 0; i < count; ++i) out[uint64_t{i} * edge.successors] = first + i;
      }
      node = kill;
      if (kill < edge.end) (*this)(edge, kill);
    }
  }

  Layout layout;
  graph::NodeId* col_idx;
};

template <typename Device>
void WriteRowPointers(Device& device, Layout layout, uint64_t blocks, uint64_t* row_ptr) {
  // The dense pass comes first, so that it writes each fresh page while the system's zeros are still in the cache.
  device.ForEachInSegments(blocks, blocks * layout.facts, BlockSegments{layout}, WriteRowPointer{layout, row_ptr});
  device.ForEach(blocks + 1,
                 [=] KNASTER_KERNEL(uint64_t block) { row_ptr[block * layout.facts] = layout.block_offsets[block]; });
}

template <typename Device>
void WriteColumns(Device& device, Layout layout, uint64_t intra_count, uint64_t inter_count, uint64_t edge_count,
                  graph::NodeId* col_idx) {
  const uint64_t rule_count = intra_count + inter_count;
  device.ForEachInSegments(rule_count, rule_count * layout.facts, EdgeSegments{layout, intra_count},
                           WriteColumn{layout, col_idx});
  device.ForEach(rule_count, [=] KNASTER_KERNEL(uint64_t i) {
    const Place place = PlaceOf(layout, intra_count, i);
    const ZeroRowGroup group(layout, place);
    if (place.is_intra && !group.zero_passes) return;
    col_idx[group.generated_before + uint64_t{place.intra_before} * group.zero_passes + place.inter_before] =
        place.successor * layout.facts;
  });
  device.ForEachInSegments(
      intra_count, edge_count, GenSegments{layout}, [=] KNASTER_KERNEL(const EdgeGens& edge, uint64_t gen) {
        col_idx[edge.first + (gen - edge.begin) * edge.stride] = edge.successor_zero + Low(layout.gens.keys[gen]);
      });
}

template <typename Device>
graph::Adjacency BuildCsr(Device& device, const Rules& rules, uint64_t blocks) {
  const uint32_t per_proc = rules.blocks_per_proc;
  const uint64_t facts = rules.facts_per_proc;
  const uint32_t* intra_rules = rules.intra_edges.data();
  const RuleTable intra = SortRules(device, rules.intra_edges.size() / 3, blocks, [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t* rule = intra_rules + 3 * i;
    return Pack(rule[0] * per_proc + rule[1], rule[0] * per_proc + rule[2]);
  });
  const uint32_t* inter_rules = rules.inter_edges.data();
  const RuleTable inter = SortRules(device, rules.inter_edges.size() / 4, blocks, [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t* rule = inter_rules + 4 * i;
    return Pack(rule[0] * per_proc + rule[1], rule[2] * per_proc + rule[3]);
  });
  const uint32_t* gen_rules = rules.flow_gen.data();
  const RuleTable gens = SortRules(device, rules.flow_gen.size() / 3, blocks, [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t* rule = gen_rules + 3 * i;
    return Pack(rule[0] * per_proc + rule[1], rule[2]);
  });

  Buffer<uint32_t> kills = device.template Zeros<uint32_t>(WordsFor(blocks * facts + 1));
  uint32_t* killed = kills.data();
  const uint32_t* kill_rules = rules.flow_kill.data();
  device.ForEach(rules.flow_kill.size() / 3, [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t* rule = kill_rules + 3 * i;
    ClaimBit(killed, (rule[0] * per_proc + rule[1]) * facts + rule[2]);
  });
  const Buffer<uint64_t> kill_ranks = RankWords(device, killed, kills.size());

  Layout layout{RuleView(intra), RuleView(inter), RuleView(gens), killed, kill_ranks.data(), nullptr, facts};
  const Buffer<uint64_t> block_offsets =
      Offsets(device, blocks, [=] KNASTER_KERNEL(uint64_t block) { return layout.EdgesOf(block); });
  layout.block_offsets = block_offsets.data();

  graph::Adjacency csr;
  csr.neighbours = device.template Allocate<graph::NodeId>(TotalOf(device, block_offsets));
  csr.offsets = device.template Allocate<uint64_t>(blocks * facts + 1);
  WriteRowPointers(device, layout, blocks, csr.offsets.data());
  WriteColumns(device, layout, intra.keys.size(), inter.keys.size(), csr.neighbours.size(), csr.neighbours.data());
  return csr;
}

}  // namespace

template <typename Device>
absl::StatusOr<std::shared_ptr<const graph::Graph>> Explode(Device& device, Rules rules) {
  KNASTER_RETURN_IF_ERROR(CheckRules(device, rules));
  const uint64_t blocks = uint64_t{rules.num_procs} * rules.blocks_per_proc;
  auto graph = std::make_shared<graph::Graph>();
  graph->node_count = blocks * rules.facts_per_proc;
  if (graph->node_count == 0) {
    graph->forward.offsets = device.template Zeros<uint64_t>(1);
  } else {
    graph->forward = BuildCsr(device, rules, blocks);
  }
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return graph;
}
KNASTER_INSTANTIATE(Explode);

}  // namespace knaster::dataflow
