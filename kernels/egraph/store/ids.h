// The numbers by which an e-graph's parts are known. An index reads as an integer, but no integer reads as an index.
#pragma once

#include <cstdint>

#include "kernels/device/portable.h"

namespace knaster::egraph {

// What clients call a class. Ids may be sparse, and never change.
using ClassId = uint32_t;

// Places in the arrays. They are dense, and change when garbage is reclaimed.
enum ClassIndex : uint32_t { kFirstClass = 0, kNoClass = kNone };
enum RowIndex : uint32_t { kFirstRow = 0, kNoRow = kNone };

// Of a value.
enum class Type : uint8_t { kClass, kUnit, kBool, kI64, kF64, kString };

// The time of a change. A row's stamp is the epoch of its last one.
enum Epoch : uint32_t { kNever = 0, kFirstEpoch = 1 };

}  // namespace knaster::egraph
