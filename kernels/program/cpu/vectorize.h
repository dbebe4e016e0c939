// What the files that define lanes.h share.
#pragma once

#include "kernels/program/cpu/lanes.h"
#include "kernels/program/scalar.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__clang__)
// The loader picks a clone before the sanitizer has started, and clang-tidy's compiler cannot clone a template.
#define KNASTER_WIDEST_VECTORS
#else
#define KNASTER_WIDEST_VECTORS [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#endif

// A macro, since a lambda would not be compiled for each clone's processor. The bound shows that there is no remainder.
#define KNASTER_EACH_LANE_OF_GROUPS(lane, mask)                                                          \
  const size_t lane##_first = (mask).first_of_groups();                                                  \
  const size_t lane##_count = (mask).end_of_groups() / kGroupLanes * size_t{kGroupLanes} - lane##_first; \
  _Pragma("GCC ivdep") for (size_t lane = lane##_first; (lane) - lane##_first < lane##_count; ++(lane))

namespace knaster::program::cpu {

// Calls `visit` with a value of the type that a register has.
template <typename Visit>
auto WithType(Type type, Visit visit) {
  if (type == Type::kU64) return visit(scalar::u64{});
  if (type == Type::kF32) return visit(scalar::f32{});
  return type == Type::kI32 ? visit(scalar::i32{}) : visit(scalar::u32{});
}

template <typename Visit>
auto WithWidth(uint32_t width, Visit visit) {
  return width == sizeof(scalar::u64) ? visit(scalar::u64{}) : visit(scalar::u32{});
}

}  // namespace knaster::program::cpu
