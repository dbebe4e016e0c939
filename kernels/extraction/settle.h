// Gives each class the least label that a finite term of it has. As in Dijkstra's algorithm, a label is settled once
// it can fall no further. All functions wait for the device.
#pragma once

#include "kernels/extraction/labels.h"
#include "kernels/extraction/stop.h"

namespace knaster::extraction {

// Labels are tree costs. With `wanted`, only those up to the returned bound are sure to be least, which those of the
// wanted classes are.
template <typename Device>
uint64_t SettleCosts(Device& device, const Prices& prices, Labels labels, uint64_t rows,
                     const Buffer<ClassIndex>* wanted, const StopCheck& stop);

template <typename Device>
void SettleExactCosts(Device& device, const ExactTreeCost& cost, uint64_t rows, const StopCheck& stop);

// Replaces the labels by Choices among `rows`.
template <typename Device>
void SettleChoices(Device& device, const View& view, Labels labels, const Buffer<RowIndex>& rows,
                   const StopCheck& stop);

}  // namespace knaster::extraction
