#include "client/formats/threads.h"

#include <future>

#include "absl/synchronization/mutex.h"
#include "client/formats/output.h"

namespace knaster::formats {
namespace {

constexpr size_t kLeastBytesPerThread = 1 << 20;
constexpr size_t kItemsPerPiece = 1 << 15;

}  // namespace

size_t ThreadsFor(size_t count) {
  return count < 2 * kItemsPerPiece ? 1 : std::min(ThreadCount(), count / kItemsPerPiece);
}

void InParallel(size_t count, absl::FunctionRef<void(size_t)> work) {
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, work, i));
  if (count > 0) work(0);
  for (std::future<void>& other : others) other.get();
}

void InRanges(size_t count, absl::FunctionRef<void(size_t, size_t)> work) {
  const size_t threads = ThreadsFor(count);
  InParallel(threads, [&](size_t i) { work(count * i / threads, count * (i + 1) / threads); });
}

std::vector<std::string_view> CutIntoShares(std::string_view text) {
  if (text.size() <= kLeastBytesPerThread) return {text};
  const size_t bytes = std::max(kLeastBytesPerThread, text.size() / ThreadCount());
  std::vector<std::string_view> shares;
  while (!text.empty()) {
    size_t size = std::min(text.size() - 1, text.find_first_of("\n\r", bytes)) + 1;
    if (text.substr(size - 1).starts_with("\r\n")) ++size;
    shares.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return shares;
}

void WriteInParallel(size_t count, Output& output, absl::FunctionRef<void(size_t, size_t, std::string&)> format) {
  const size_t pieces = (count + kItemsPerPiece - 1) / kItemsPerPiece;
  if (pieces <= 1) {
    // A caller may have many short lists, which should share the output's buffer.
    std::string text;
    if (count > 0) format(0, count, text);
    return output.Write(text);
  }
  const size_t threads = ThreadsFor(count);
  absl::Mutex mutex;
  size_t written = 0;
  InParallel(threads, [&](size_t thread) {
    std::string text;
    for (size_t piece = thread; piece < pieces; piece += threads) {
      text.clear();
      format(piece * kItemsPerPiece, std::min(count, (piece + 1) * kItemsPerPiece), text);
      const auto is_turn = [&] { return written == piece; };
      const absl::MutexLock lock(mutex, absl::Condition(&is_turn));
      output.WriteLong(text);
      ++written;
    }
  });
}

}  // namespace knaster::formats
