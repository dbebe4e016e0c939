#pragma once

namespace knaster::server {

inline constexpr int kCannotStart = 1;
inline constexpr int kUsageError = 2;
inline constexpr int kDeviceFault = 3;
inline constexpr int kDiskFault = 4;

}  // namespace knaster::server
