// Between tuples and columns of 64-bit values, which lie one after the other.
#pragma once

#include <span>

#include "kernels/egraph/facts/tuples.h"
#include "kernels/rules/rule.h"

namespace knaster::rules {

// Of matches, whose values come row by row.
template <typename Device>
Buffer<uint64_t> ColumnsOfRows(Device& device, const Buffer<uint64_t>& values, uint64_t width);

// Makes a column's values those that the engine has. A string's place becomes its number in `numbers`, and all NaNs
// one. Returns the first row whose value is none of the type, or UINT64_MAX. A class's id need only fit in 32 bits.
template <typename Device>
uint64_t TakeColumn(Device& device, uint64_t* column, uint64_t rows, Type type, const Buffer<uint64_t>& numbers);

// Between such a column and ids or places of classes.
template <typename Device>
Buffer<uint32_t> NarrowColumn(Device& device, const uint64_t* column, uint64_t rows);
template <typename Device>
void FillColumn(Device& device, const uint32_t* words, uint64_t rows, uint64_t* column);

// Waits for the device.
template <typename Device>
egraph::TupleList TuplesOfColumns(Device& device, const uint64_t* values, uint32_t columns, uint64_t rows);

}  // namespace knaster::rules
