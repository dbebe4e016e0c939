// From the classes' choices to the terms that they spell.
#pragma once

#include "kernels/extraction/extract.h"
#include "kernels/extraction/labels.h"

namespace knaster::extraction {

// The rows of some terms, once each.
struct Nodes {
  // Sorted.
  Buffer<Choice> choices;
  // By row: its place in `choices`, or garbage.
  Buffer<uint32_t> place_of;
};

// kNone for a root without a term.
template <typename Device>
Buffer<RowIndex> ChosenRows(Device& device, Labels choices, const Buffer<ClassIndex>& roots);

// The terms that begin with the rows `heads` and go on by `choices`. A head may be kNone.
template <typename Device>
Nodes GatherNodes(Device& device, const egraph::EGraph& egraph, Labels choices, const Buffer<RowIndex>& heads,
                  const StopCheck& stop);

template <typename Device>
Terms PackTerms(Device& device, const View& view, Labels choices, const Nodes& nodes);

}  // namespace knaster::extraction
