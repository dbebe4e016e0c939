#include <algorithm>
#include <array>
#include <vector>

#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

using Spans = std::vector<std::array<uint32_t, 3>>;

Spans Draw(uint32_t count, Random& random) {
  Spans spans(count);
  for (auto& span : spans) {
    const uint32_t start = random.Below(count / 5 + 1);
    span = {random.Below(1000), start, start + 1 + random.Below(199)};
  }
  return spans;
}

Spans Merged(Spans spans) {
  std::ranges::sort(spans);
  Spans merged;
  for (const auto& span : spans) {
    if (merged.empty() || merged.back()[0] != span[0] || merged.back()[2] < span[1]) merged.push_back(span);
    merged.back()[2] = std::max(merged.back()[2], span[2]);
  }
  return merged;
}

std::vector<uint32_t> ColumnOf(const Spans& spans, size_t field) {
  std::vector<uint32_t> column(spans.size());
  std::ranges::transform(spans, column.begin(), [&](const auto& span) { return span[field]; });
  return column;
}

// Padded names sort as their numbers do.
std::vector<char> AsBed(const Spans& spans) {
  std::string text;
  for (const auto& [pattern, start, end] : spans)
    absl::StrAppendFormat(&text, "chr%03u\t%u\t%u\n", pattern, start, end);
  return {text.begin(), text.end()};
}

}  // namespace

void WriteSpans(uint32_t count, Random& random, const Folder& folder) {
  const Spans spans = Draw(count, random);
  const Spans merged = Merged(spans);
  Digest answer;
  for (size_t field = 0; field < 3; ++field) {
    folder.Write(std::array{"pattern", "start", "end"}[field], ColumnOf(spans, field));
    answer.Add(ColumnOf(merged, field));
  }
  folder.WriteExpected({answer});
}

void WriteBedFile(uint32_t count, Random& random, const Folder& folder) {
  const Spans spans = Draw(count, random);
  folder.Write("spans.bed", AsBed(spans));
  folder.WriteExpected({Digest().Add(AsBed(Merged(spans)))});
}

}  // namespace knaster::bench
