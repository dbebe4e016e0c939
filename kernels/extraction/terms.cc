#include "kernels/extraction/terms.h"

#include "kernels/device/primitives.h"
#include "kernels/extraction/stop.h"

namespace knaster::extraction {
namespace {

// The nodes from `head` to `tail` are yet to be opened.
struct Descent {
  uint64_t head;
  uint64_t tail;
};

struct BeginLevel {
  KNASTER_HD void operator()() const { descent->head = descent->tail; }
  Descent* descent;
};

template <bool kAlone>
struct ClaimChildren {
  template <typename Found>
  KNASTER_HD void operator()(uint64_t i, Found& found) const {
    const RowKey key = view.Key(RowOf(parents[i]));
    for (uint32_t at = 0; at < key.arity; ++at) {
      const Choice child = choices.Of(key.children[at]);
      if (ClaimBit<kAlone>(claimed, Low(child))) found.Put(child);
    }
  }

  View view;
  Labels choices;
  const Choice* parents;
  uint32_t* claimed;
};

struct Level {
  KNASTER_HD bool HasWork(const Descent& now) const { return now.head < now.tail; }
  KNASTER_HD bool IsNarrow(const Descent& now) const { return now.tail - now.head <= narrow_limit; }
  KNASTER_HD static uint64_t Cost(const Descent& /*now*/) { return kPlainRoundCost; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const Descent& now) const {
    executor.Once(BeginLevel{progress});
    executor.ForEach(now.tail - now.head, ClaimChildren<Executor::kOneThread>{view, choices, nodes + now.head, claimed},
                     Queue<Choice>{nodes, &progress->tail});
  }

  View view;
  Labels choices;
  Descent* progress;
  Choice* nodes;
  uint32_t* claimed;
  uint64_t narrow_limit;
};

}  // namespace

template <typename Device>
Buffer<RowIndex> ChosenRows(Device& device, Labels choices, const Buffer<ClassIndex>& roots) {
  const ClassIndex* root = roots.data();
  return Tabulate<RowIndex>(device, roots.size(), [=] KNASTER_KERNEL(uint64_t i) {
    const Choice choice = choices.words[root[i]];
    return choice == Labels::kUnset ? kNoRow : RowOf(choice);
  });
}
KNASTER_INSTANTIATE(ChosenRows);

template <typename Device>
Nodes GatherNodes(Device& device, const egraph::EGraph& egraph, Labels choices, const Buffer<RowIndex>& heads,
                  const StopCheck& stop) {
  const View view(egraph);
  const uint64_t rows = egraph.extent.rows;
  Nodes nodes{device.template Allocate<Choice>(Min(rows, choices.size + heads.size())),
              device.template Allocate<uint32_t>(rows)};
  Buffer<uint32_t> claimed_bits = device.template Zeros<uint32_t>(WordsFor(rows));
  Buffer<Descent> descent = device.template Zeros<Descent>(1);
  if (!device.ok()) return {};
  uint32_t* claimed = claimed_bits.data();
  const RowIndex* head = heads.data();
  const Shallowness measure{view, choices};
  device.ForEach(
      heads.size(),
      [=] KNASTER_KERNEL(uint64_t i, auto& found) {
        if (head[i] != kNone && ClaimBit(claimed, head[i])) found.Put(measure(head[i]));
      },
      Queue<Choice>{nodes.choices.data(), &descent.data()->tail});
  const Level level{view, choices, descent.data(), nodes.choices.data(), claimed, device.traits().narrow_limit};
  nodes.choices.Truncate(RunRoundsUntilStopped(device, level, stop).tail);
  device.Sort(nodes.choices);
  const Choice* sorted = nodes.choices.data();
  uint32_t* place_of = nodes.place_of.data();
  device.ForEach(nodes.choices.size(), [=] KNASTER_KERNEL(uint64_t i) { place_of[Low(sorted[i])] = i; });
  return nodes;
}
KNASTER_INSTANTIATE(GatherNodes);

template <typename Device>
Terms PackTerms(Device& device, const View& view, Labels choices, const Nodes& nodes) {
  const uint64_t count = nodes.choices.size();
  const Choice* node = nodes.choices.data();
  const Buffer<uint64_t> offsets =
      Offsets(device, count, [=] KNASTER_KERNEL(uint64_t i) { return uint64_t{view.Arity(RowOf(node[i]))}; });
  Terms terms{.eclass = device.template Allocate<egraph::ClassId>(count),
              .row = device.template Allocate<RowIndex>(count),
              .op = device.template Allocate<uint32_t>(count),
              .literal_type = device.template Allocate<uint8_t>(count),
              .literal_bits = device.template Allocate<uint64_t>(count),
              .children_len = device.template Allocate<uint32_t>(count),
              .children = device.template Allocate<uint32_t>(TotalOf(device, offsets))};

  const uint64_t* offset = offsets.data();
  const uint32_t* place_of = nodes.place_of.data();
  egraph::ClassId* eclass = terms.eclass.data();
  RowIndex* rows = terms.row.data();
  uint32_t* op = terms.op.data();
  uint8_t* literal_type = terms.literal_type.data();
  uint64_t* literal_bits = terms.literal_bits.data();
  uint32_t* arity = terms.children_len.data();
  uint32_t* children = terms.children.data();
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    const RowIndex row = RowOf(node[i]);
    const Row& own = view.rows[row];
    const RowKey key = view.Key(row);
    const egraph::Literal literal = own.shape & Row::kLiteral ? egraph::LiteralOf(own) : egraph::Literal{};
    eclass[i] = view.Representative(own.eclass);
    rows[i] = row;
    op[i] = key.op;
    literal_type[i] = static_cast<uint8_t>(literal.type);
    literal_bits[i] = literal.bits;
    arity[i] = key.arity;
    for (uint32_t at = 0; at < key.arity; ++at) children[offset[i] + at] = place_of[Low(choices.Of(key.children[at]))];
  });
  return terms;
}
KNASTER_INSTANTIATE(PackTerms);

}  // namespace knaster::extraction
