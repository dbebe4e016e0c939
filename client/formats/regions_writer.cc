#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "client/formats/dialect.h"
#include "client/formats/digits.h"
#include "client/formats/regions.h"
#include "client/formats/text.h"
#include "client/formats/threads.h"

namespace knaster::formats {
namespace {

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
  return AsCsvField(FitsALine(name) ? name : Printable(name));
}

void AppendRows(const client::RegionsView& regions, Run run, char separator, std::string& text) {
  std::string name;
  std::array<char, kMostNumberBytes> numbers;
  for (size_t row = run.begin; row < run.end; ++row) {
    if (row == run.begin || regions.pattern[row] != regions.pattern[row - 1]) {
      name = PatternField(NameOf(regions, regions.pattern[row]), separator) + separator;
    }
    char* at = PutNumber(regions.start[row], numbers.data());
    *at++ = separator;
    at = PutNumber(regions.end[row], at);
    *at++ = '\n';
    text.append(name).append(numbers.data(), at - numbers.data());
  }
}

void WriteRuns(const client::RegionsView& regions, const std::vector<Run>& runs, char separator, Output& output) {
  // Without it, the file would pass for an edge list.
  if (separator == ',') output.Write("pattern,start,end\n");
  // How many rows are written before each run.
  std::vector<size_t> firsts = {0};
  for (const Run run : runs) firsts.push_back(firsts.back() + run.end - run.begin);
  WriteInParallel(firsts.back(), output, [&](size_t begin, size_t end, std::string& text) {
    for (size_t i = std::ranges::upper_bound(firsts, begin) - firsts.begin() - 1; begin < end; ++i) {
      const size_t first = runs[i].begin + begin - firsts[i];
      const size_t count = std::min(end, firsts[i + 1]) - begin;
      AppendRows(regions, {first, first + count}, separator, text);
      begin += count;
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
