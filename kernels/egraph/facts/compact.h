// The fact tables' part of store/reclaim.h.
#pragma once

#include "kernels/device/bitset.h"
#include "kernels/egraph/facts/table.h"

namespace knaster::egraph {

enum class Mention : uint8_t { kClasses, kStrings };

// Sets the bits of those that a live fact has.
template <typename Device>
void MarkMentioned(Device& device, const FactStore& store, Mention mention, uint32_t* bits);

// The active tables with their live facts, in order, and with classes and strings numbered by their ranks.
template <typename Device>
FactStore CopyLiveFacts(Device& device, const FactStore& store, Ranks classes, Ranks strings);

// Finds the bounds of a table's facts. Waits for the device.
template <typename Device>
void MeasureBounds(Device& device, FactTable& table);

}  // namespace knaster::egraph
