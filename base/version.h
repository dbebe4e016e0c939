#pragma once

namespace knaster {

inline constexpr char kVersion[] = "0.1.0";

}  // namespace knaster
