// Frees dead rows and facts, and the classes, literals and strings that nothing mentions any more.
//
// Whenever the e-graph has grown or died by a share of its size, a sweep finds what is in use. If much is not, a
// compaction copies the rest, in order. Both take time in proportion to the e-graph, which those changes have paid for.
//
// Every id that a client may hold stays valid. One whose class is gone stands for an empty class (id_map.h), and a
// merged class stays as long as its id may be known.
#pragma once

#include <optional>
#include <vector>

#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

// The strings that literals refer to by number. They live on the host.
struct StringSizes {
  uint64_t count = 0;
  uint64_t bytes = 0;
};

// Whether a sweep is due. It is so sooner before a mark, lest an undo to there keep putting it off.
bool IsSweepDue(const EGraph& egraph, StringSizes strings, bool before_mark);

// What is in use, as bitsets.
struct Swept {
  Buffer<uint32_t> rows;
  Buffer<uint32_t> classes;
  Buffer<uint32_t> strings;
  uint64_t string_count = 0;
};

// For a refreshed e-graph without duplicates. Empty if too little would be freed. Waits for the device.
template <typename Device>
std::optional<Swept> Sweep(Device& device, const EGraph& egraph, StringSizes strings);

// Keeps what is in use, and no journal, or else fails and changes nothing. Strings are numbered by their rank among
// those that are. Waits for the device.
template <typename Device>
void Compact(Device& device, EGraph& egraph, const Swept& swept);

// After a sweep, and its compaction if it had one.
void NoteSweep(EGraph& egraph, StringSizes strings);

}  // namespace knaster::egraph
