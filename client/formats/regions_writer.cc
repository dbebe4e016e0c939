#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "client/formats/regions.h"
#include "client/formats/table.h"
#include "client/formats/text.h"
#include "client/formats/threads.h"

namespace knaster::formats {
namespace {

// Threads take turns at writing pieces of this many rows, and format the next while they wait.
constexpr size_t kRowsPerPiece = 1 << 15;
constexpr size_t kMostNumberBytes = 32;

struct Run {
  size_t begin;
  size_t end;
};

std::string NameOf(const client::RegionsView& regions, uint32_t pattern) {
  return pattern < regions.pattern_names.size() ? regions.pattern_names[pattern] : absl::StrCat(pattern);
}

// Quotes protect a tab, but not the end of a line.
std::string PatternField(const std::string& name, char separator) {
  if (separator == '\t') return Printable(name);
  const bool fits_a_line = name.find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos;
  return AsField(fits_a_line ? name : Printable(name), separator);
}

// Up to 8 bytes past the digits may be overwritten.
char* PutNumber(uint32_t number, char* at) {
  constexpr uint32_t kNineDigits = 100'000'000;
  const bool is_long = number >= kNineDigits;
  if (is_long) {
    const uint32_t head = number / kNineDigits;
    if (head >= 10) *at++ = static_cast<char>('0' + head / 10);
    *at++ = static_cast<char>('0' + head % 10);
    number %= kNineDigits;
  }
  // The number is halved into 2, 4 and 8 parts, each in its own bytes.
  uint64_t word = number / 10000 | uint64_t{number % 10000} << 32;
  uint64_t high = (word * 10486 >> 20) & 0x0000007F0000007F;
  word = high | (word - high * 100) << 16;
  high = (word * 103 >> 10) & 0x000F000F000F000F;
  word = high | (word - high * 10) << 8;
  const int zeros = is_long ? 0 : std::countr_zero(word | uint64_t{1} << 56) / 8;
  word = (word | 0x3030303030303030) >> 8 * zeros;
  std::memcpy(at, &word, sizeof word);
  return at + 8 - zeros;
}

// Into the front of `text`, which only grows. Returns the bytes used.
size_t Format(const client::RegionsView& regions, const std::vector<Run>& piece, char separator, std::string& text) {
  size_t used = 0;
  for (const Run run : piece) {
    std::string name;
    for (size_t row = run.begin; row < run.end; ++row) {
      if (row == run.begin || regions.pattern[row] != regions.pattern[row - 1]) {
        name = PatternField(NameOf(regions, regions.pattern[row]), separator) + separator;
      }
      if (text.size() - used < name.size() + kMostNumberBytes) text.resize(2 * (used + name.size() + kMostNumberBytes));
      char* at = PutNumber(regions.start[row], std::ranges::copy(name, text.data() + used).out);
      *at++ = separator;
      at = PutNumber(regions.end[row], at);
      *at++ = '\n';
      used = at - text.data();
    }
  }
  return used;
}

void WriteRuns(const client::RegionsView& regions, const std::vector<Run>& runs, char separator, Output& output) {
  // Without it, the file would pass for an edge list.
  if (separator == ',') output.Write("pattern,start,end\n");
  std::vector<std::vector<Run>> pieces;
  size_t room = 0;
  for (Run run : runs) {
    while (run.begin < run.end) {
      if (room == 0) pieces.emplace_back(), room = kRowsPerPiece;
      const size_t rows = std::min(room, run.end - run.begin);
      pieces.back().push_back({run.begin, run.begin + rows});
      run.begin += rows;
      room -= rows;
    }
  }
  const size_t threads = std::min(ThreadCount(), pieces.size());
  absl::Mutex mutex;
  size_t written = 0;
  InParallel(threads, [&](size_t thread) {
    std::string text;
    for (size_t piece = thread; piece < pieces.size(); piece += threads) {
      const size_t used = Format(regions, pieces[piece], separator, text);
      const auto is_turn = [&] { return written == piece; };
      const absl::MutexLock lock(mutex, absl::Condition(&is_turn));
      output.WriteLong({text.data(), used});
      ++written;
    }
  });
}

}  // namespace

void WriteRegions(const client::RegionsView& regions, Output& output, char separator) {
  WriteRuns(regions, {{0, regions.pattern.size()}}, separator, output);
}

void WriteSortedRegions(const client::RegionsView& regions, Output& output, char separator) {
  std::vector<std::pair<std::string, Run>> named;
  for (size_t begin = 0, end = 0; begin < regions.pattern.size(); begin = end) {
    end = std::ranges::upper_bound(regions.pattern, regions.pattern[begin]) - regions.pattern.begin();
    named.emplace_back(NameOf(regions, regions.pattern[begin]), Run{begin, end});
  }
  std::ranges::stable_sort(named, {}, &std::pair<std::string, Run>::first);
  std::vector<Run> runs;
  runs.reserve(named.size());
  for (const auto& [name, run] : named) runs.push_back(run);
  WriteRuns(regions, runs, separator, output);
}

}  // namespace knaster::formats
