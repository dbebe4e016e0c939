// What the formats with nodes that are numbered from 1 share. Internal.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "client/formats/digits.h"
#include "client/formats/findings.h"
#include "client/formats/graph_file.h"
#include "client/formats/text.h"
#include "client/formats/threads.h"

namespace knaster::formats {

// The words of a line that lies in an Input. Blanks separate them, and so do the commas and semicolons of a
// spreadsheet.
class Words {
 public:
  explicit Words(std::string_view line) : rest_(line) { SkipSeparators(); }

  std::string_view rest() const { return rest_; }

  // Empty at the end.
  std::string_view Take() {
    size_t size = 0;
    while (size < rest_.size() && !IsSeparator(rest_[size])) ++size;
    const std::string_view word = rest_.substr(0, size);
    rest_.remove_prefix(size);
    SkipSeparators();
    return word;
  }

  // False, with nothing taken, unless the next word is a whole number. A comment may follow it at once.
  bool TakeNumber(uint64_t& number) {
    const char* end = rest_.begin();
    if (rest_.empty() || !ReadDigits(end, number)) return false;
    if (end != rest_.end() && *end >= '0' && *end <= '9') {
      const auto result = std::from_chars(rest_.begin(), rest_.end(), number);
      if (result.ec != std::errc()) return false;
      end = result.ptr;
    }
    if (end != rest_.end() && !IsSeparator(*end) && *end != '%') return false;
    rest_ = {end, rest_.end()};
    SkipSeparators();
    return true;
  }

 private:
  static bool IsSeparator(char byte) { return byte == ' ' || byte == '\t' || byte == ',' || byte == ';'; }

  void SkipSeparators() {
    while (!rest_.empty() && IsSeparator(rest_.front())) rest_.remove_prefix(1);
  }

  std::string_view rest_;
};

// The edges of one thread's lines.
struct EdgeShare {
  // Refuses an id that is not from 1 to `nodes`.
  void Add(std::string_view line, uint64_t source, uint64_t target, uint64_t nodes, bool both_ways) {
    if (source - 1 >= nodes || target - 1 >= nodes) return RefuseRange(line, source, target, nodes);
    ++entries;
    sources.push_back(source - 1);
    targets.push_back(target - 1);
    if (!both_ways || source == target) return;
    sources.push_back(target - 1);
    targets.push_back(source - 1);
  }

  void RefuseRange(std::string_view line, uint64_t source, uint64_t target, uint64_t nodes);
  void Reserve(size_t edges);

  // Aligned, so that no two threads write to one cache line.
  alignas(64) uint64_t entries = 0;
  std::vector<uint32_t> sources;
  std::vector<uint32_t> targets;
  Findings findings;
};

// Those of all shares, in order.
EdgeShare JoinShares(std::span<EdgeShare> shares);

// Calls `read(line, share)` for each line of `text`, on several threads. `edges_per_line` is a guess.
template <typename Read>
EdgeShare ReadEdgeLines(std::string_view text, size_t edges_per_line, const Read& read) {
  const std::vector<std::string_view> texts = CutIntoShares(text);
  std::vector<EdgeShare> shares(texts.size());
  InParallel(shares.size(), [&](size_t i) {
    // No edge takes less than two bytes, whatever a header says.
    const size_t edges = std::min(edges_per_line * CountLines(texts[i]), texts[i].size() / 2);
    shares[i].Reserve(edges * (i == 0 ? shares.size() + 1 : 1));
    Lines lines(texts[i]);
    for (auto line = lines.Next(); line.has_value() && shares[i].findings.ok(); line = lines.Next())
      read(*line, shares[i]);
  });
  return JoinShares(shares);
}

// Refuses more nodes than ids can number.
absl::Status CheckNodeCount(const Input& input, std::string_view line, uint64_t nodes);

GraphFile NumberedGraph(EdgeShare edges, uint64_t nodes, bool undirected);

inline uint64_t NodeCountOfCsr(const client::GraphView& graph) {
  return graph.offsets.empty() ? 0 : graph.offsets.size() - 1;
}

// Writes `before`, the two ids from 1 with a blank between them, and `after` for each edge of a graph in CSR form.
void WriteNumberedEdges(const client::GraphView& graph, std::string_view before, std::string_view after,
                        Output& output);

// Calls `append(source, edge, text)` for each edge of a graph in CSR form, on several threads, and writes the texts.
template <typename Append>
void WriteEdges(const client::GraphView& graph, Output& output, const Append& append) {
  WriteInParallel(graph.targets.size(), output, [&](size_t begin, size_t end, std::string& text) {
    size_t source = std::ranges::upper_bound(graph.offsets, begin) - graph.offsets.begin() - 1;
    for (size_t edge = begin; edge < end; ++edge) {
      while (graph.offsets[source + 1] == edge) ++source;
      append(source, edge, text);
    }
  });
}

}  // namespace knaster::formats
