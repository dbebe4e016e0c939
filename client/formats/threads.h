// Threads for reading and writing large files.
#pragma once

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace knaster::formats {

// More would only wait for memory and for the disk.
inline size_t ThreadCount() { return std::clamp<size_t>(std::thread::hardware_concurrency(), 1, 16); }

// Calls `work(i)` for each i below `count`, all at once.
template <typename Work>
void InParallel(size_t count, const Work& work) {
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, [&work, i] { work(i); }));
  if (count > 0) work(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace knaster::formats
