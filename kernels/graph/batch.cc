// Takes as many searches in a pass as a mask has bits, and turns the masks of the nodes into a row for each search.
#include "kernels/graph/batch.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/graph/checks.h"
#include "kernels/graph/spread.h"
#include "kernels/graph/summaries.h"

namespace knaster::graph {
namespace {

// The words of a row that one item gathers: enough to fill whole cache lines, and to make its atomic sum rare.
constexpr uint64_t kWordsPerGather = 64;

// The searches from `first` on, which have the bits from 0 on.
struct Pass {
  uint64_t first;
  uint64_t searches;
  uint32_t mask_words;
};

struct Sinks {
  KNASTER_HD uint64_t Node(uint64_t place) const { return nodes != nullptr ? nodes[place] : place; }

  // Null for all nodes.
  const NodeId* nodes;
  uint64_t count;
};

struct SearchSources {
  uint64_t begin;
  uint64_t end;
  uint64_t bit;
};

struct SourcesOf {
  KNASTER_HD SearchSources operator()(uint64_t bit) const {
    const uint64_t search = first + bit;
    return offsets != nullptr ? SearchSources{offsets[search], offsets[search + 1], bit}
                              : SearchSources{search, search + 1, bit};
  }

  const uint64_t* offsets;
  uint64_t first;
};

template <typename Device>
absl::Status CheckNodes(Device& device, const Graph& graph, const Buffer<NodeId>& list, const char* field) {
  const uint64_t bad = FindBadNode(device, list, graph.node_count);
  return bad == kNotFound ? device.status() : NoSuchNode(graph, field, bad, device.Read(list.data() + bad));
}

template <typename Device>
absl::StatusOr<Buffer<uint64_t>> Search(Device& device, const Graph& searched, const Batch& batch,
                                        const BatchOptions& options, const Pass& pass) {
  const uint32_t words = pass.mask_words;
  Buffer<uint64_t> buffer = device.template Zeros<uint64_t>(searched.node_count * words);
  uint64_t* masks = buffer.data();
  const NodeId* sources = batch.sources.data();
  device.ForEachInSegments(pass.searches, batch.sources.size(), SourcesOf{batch.source_offsets.data(), pass.first},
                           [=] KNASTER_KERNEL(const SearchSources& search, uint64_t i) {
                             atomic::Or(masks[uint64_t{sources[i]} * words + search.bit / kMaskWordBits],
                                        uint64_t{1} << search.bit % kMaskWordBits);
                           });
  if (options.summarized == nullptr) {
    KNASTER_RETURN_IF_ERROR(
        Spread(device, searched, {options.allow_mask, options.direction, options.max_depth}, words, masks));
    return buffer;
  }
  for (const uint32_t kinds : ValidPathPhases(options.direction)) {
    KNASTER_RETURN_IF_ERROR(Spread(device, searched, {kinds, options.direction}, words, masks));
  }
  return buffer;
}

// Swaps the two off-diagonal blocks of side `kSide` within each block of twice that, and then those within them.
// This transposes the low halves of 32 words as a bit matrix, and the high halves as another.
template <uint32_t kSide = kWordBits / 2>
KNASTER_HD void Transpose(uint64_t* rows) {
  constexpr uint64_t kLowColumns = UINT64_MAX / ((uint64_t{1} << kSide) + 1);
  for (uint32_t block = 0; block < kWordBits; block += 2 * kSide) {
    for (uint32_t row = block; row < block + kSide; ++row) {
      const uint64_t differing = (rows[row] >> kSide ^ rows[row + kSide]) & kLowColumns;
      rows[row] ^= differing << kSide;
      rows[row + kSide] ^= differing;
    }
  }
  if constexpr (kSide > 1) Transpose<kSide / 2>(rows);
}

// Tile t has word t of every row: that of bit b in the half b / 32 % 2 of its word b / 64 * 32 + b % 32.
template <typename Device>
Buffer<uint64_t> TilesOf(Device& device, const Buffer<uint64_t>& node_masks, Sinks sinks, uint32_t mask_words) {
  const uint64_t* masks = node_masks.data();
  Buffer<uint64_t> buffer = device.template Allocate<uint64_t>(WordsFor(sinks.count) * mask_words * kWordBits);
  uint64_t* tiles = buffer.data();
  device.ForEach(buffer.size() / kWordBits, [=] KNASTER_KERNEL(uint64_t i) {
    const uint64_t first = i / mask_words * kWordBits;
    const uint64_t* column = masks + i % mask_words;
    uint64_t rows[kWordBits];
    for (uint32_t row = 0; row < kWordBits; ++row) {
      rows[row] = first + row < sinks.count ? column[sinks.Node(first + row) * mask_words] : 0;
    }
    Transpose(rows);
    for (uint32_t row = 0; row < kWordBits; ++row) tiles[i * kWordBits + row] = rows[row];
  });
  return buffer;
}

// `rows` may be null.
template <typename Device>
void GatherRows(Device& device, const Buffer<uint64_t>& tile_words, uint64_t row_words, Pass pass, uint64_t* counts,
                uint32_t* rows) {
  const uint64_t* tiles = tile_words.data();
  device.ForEach(DivideUp(row_words, kWordsPerGather) * pass.searches, [=] KNASTER_KERNEL(uint64_t i) {
    const uint64_t bit = i % pass.searches;
    const uint64_t first = i / pass.searches * kWordsPerGather;
    const uint64_t* column = tiles + bit / kMaskWordBits * kWordBits + bit % kWordBits;
    uint64_t count = 0;
    for (uint64_t tile = first; tile < Min(row_words, first + kWordsPerGather); ++tile) {
      const uint32_t word = Low(column[tile * pass.mask_words * kWordBits] >> (bit & kWordBits));
      count += PopCount(word);
      if (rows != nullptr) rows[bit * row_words + tile] = word;
    }
    if (count > 0) atomic::Add(counts[bit], count);
  });
}

// Returns the new length.
template <typename Device>
uint64_t AppendLists(Device& device, const Buffer<uint32_t>& rows, Sinks sinks, Buffer<NodeId>& lists,
                     uint64_t length) {
  const Buffer<uint64_t> ranks = RankWords(device, rows.data(), rows.size());
  const uint64_t total = length + TotalOf(device, ranks);
  device.Grow(lists, length, total);
  NodeId* nodes = lists.data();
  const uint64_t row_bits = WordsFor(sinks.count) * kWordBits;
  ForEachRanked(device, rows.data(), ranks,
                [=] KNASTER_KERNEL(uint64_t bit, uint64_t rank) { nodes[length + rank] = sinks.Node(bit % row_bits); });
  return total;
}

}  // namespace

template <typename Device>
absl::Status CheckBatch(Device& device, const Graph& graph, const Batch& batch) {
  const uint64_t* offsets = batch.source_offsets.data();
  const uint64_t sources = batch.sources.size();
  const uint64_t bad = FindBadOffset(device, batch.source_offsets, sources);
  if (bad != kNotFound) {
    return absl::InvalidArgumentError(absl::StrCat("source_offsets[", bad, "] is ", device.Read(offsets + bad),
                                                   ", but offsets must begin at 0, never decrease, and end at the ",
                                                   sources, " entries of sources"));
  }
  KNASTER_RETURN_IF_ERROR(CheckNodes(device, graph, batch.sources, "sources"));
  return batch.sinks.has_value() ? CheckNodes(device, graph, *batch.sinks, "sinks") : absl::OkStatus();
}
KNASTER_INSTANTIATE(CheckBatch);

template <typename Device>
absl::StatusOr<BatchReached> BatchReach(Device& device, const Graph& graph, const Batch& batch,
                                        const BatchOptions& options) {
  const Graph& searched = options.summarized != nullptr ? *options.summarized : graph;
  const uint64_t searches = batch.source_offsets.empty() ? batch.sources.size() : batch.source_offsets.size() - 1;
  const Sinks sinks =
      batch.sinks.has_value() ? Sinks{batch.sinks->data(), batch.sinks->size()} : Sinks{nullptr, graph.node_count};
  const uint64_t row_words = WordsFor(sinks.count);
  const bool tabulates = options.form == BatchForm::kTable;
  const bool lists = options.form == BatchForm::kLists;
  // A product that overflows is past every memory limit.
  const uint64_t table_words = row_words > UINT64_MAX / Max<uint64_t>(searches, 1) ? UINT64_MAX : searches * row_words;
  BatchReached result{.counts = device.template Zeros<uint64_t>(searches),
                      .table = device.template Allocate<uint32_t>(tabulates ? table_words : 0)};
  uint64_t listed = 0;
  for (Pass pass{}; pass.first < searches && device.ok(); pass.first += pass.searches) {
    pass.mask_words = MaskWordsFor(device, searched, searches - pass.first);
    pass.searches = Min<uint64_t>(searches - pass.first, uint64_t{pass.mask_words} * kMaskWordBits);
    KNASTER_ASSIGN_OR_RETURN(Buffer<uint64_t> masks, Search(device, searched, batch, options, pass));
    const Buffer<uint64_t> tiles = TilesOf(device, masks, sinks, pass.mask_words);
    masks = {};
    Buffer<uint32_t> rows = device.template Allocate<uint32_t>(lists ? pass.searches * row_words : 0);
    GatherRows(device, tiles, row_words, pass, result.counts.data() + pass.first,
               tabulates ? result.table.data() + pass.first * row_words : rows.data());
    if (lists) listed = AppendLists(device, rows, sinks, result.lists, listed);
  }
  result.lists.Truncate(listed);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return result;
}
KNASTER_INSTANTIATE(BatchReach);

}  // namespace knaster::graph
