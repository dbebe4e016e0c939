// Conversions that a search and a download of facts share. Internal.
#pragma once

#include "client/cpp/results.h"
#include "knaster/v1/saturation.pb.h"

namespace knaster::client::wire {

inline MatchColumn Decode(const v1::MatchColumn& column) {
  const bool known = column.type() >= 0 && column.type() <= static_cast<int>(ValueType::kString);
  return {column.name(), known ? static_cast<ValueType>(column.type()) : ValueType::kUnknown, column.sort()};
}

}  // namespace knaster::client::wire
