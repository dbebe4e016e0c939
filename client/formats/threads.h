// Threads for reading and writing large files.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace knaster::formats {

class Output;

// More would only wait for memory and for the disk.
inline size_t ThreadCount() { return std::clamp<size_t>(std::thread::hardware_concurrency(), 1, 16); }

// How many so many small items are worth. At least one.
size_t ThreadsFor(size_t count);

// Calls `work(i)` for each i below `count`, all at once.
void InParallel(size_t count, absl::FunctionRef<void(size_t)> work);

// Cuts the numbers below `count` into ranges that are worth a thread, and calls `work(begin, end)` for all at once.
void InRanges(size_t count, absl::FunctionRef<void(size_t, size_t)> work);

// Cuts text after line ends, into a share for each thread that it is worth. There is always one.
std::vector<std::string_view> CutIntoShares(std::string_view text);

// Writes the text of `count` items in order. Threads take turns at writing a piece, and format their next one while
// they wait. `format(begin, end, text)` appends that of some items.
void WriteInParallel(size_t count, Output& output, absl::FunctionRef<void(size_t, size_t, std::string&)> format);

}  // namespace knaster::formats
