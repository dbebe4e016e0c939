// Which format a file has, when nobody has said so.
#pragma once

#include "client/formats/format.h"
#include "client/formats/input.h"

namespace knaster::formats {

// By its banner, then by its extension, and only then by its content. What is nothing else is an edge list.
Format DetectFormat(const Input& input, const ReadOptions& options = {});

}  // namespace knaster::formats
