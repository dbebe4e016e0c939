// Graphs in the words of the tests of readers and writers.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/detection.h"
#include "client/formats/graph_file.h"
#include "tests/client/files.h"

namespace knaster::formats {

// As the command reads a file: in the format that it detects.
inline absl::StatusOr<GraphFile> ReadAnyGraph(const Input& input, const ReadOptions& options = {}) {
  KNASTER_ASSIGN_OR_RETURN(GraphFile file, ReadGraph(input, DetectFormat(input, options), options));
  file.PutNamesInGraph();
  return file;
}

// As in "a>b b>c".
inline std::string Edges(const client::Graph& graph) {
  const auto name = [&](uint32_t node) {
    return graph.node_names.empty() ? absl::StrCat(node + graph.first_node_number) : graph.node_names[node];
  };
  std::vector<uint32_t> sources = graph.sources;
  for (size_t node = 1; node < graph.offsets.size(); ++node) sources.resize(graph.offsets[node], node - 1);
  std::vector<std::string> edges(graph.targets.size());
  for (size_t i = 0; i < edges.size(); ++i) edges[i] = absl::StrCat(name(sources[i]), ">", name(graph.targets[i]));
  return absl::StrJoin(edges, " ");
}

// The edges of a file and then its warnings, each after " ! ", or its error.
inline std::string Outcome(const std::string& name, std::string text, ReadOptions options = {}) {
  std::string warnings;
  options.warn = [&](const std::string& message) { absl::StrAppend(&warnings, " ! ", message); };
  const absl::StatusOr<GraphFile> file = ReadAnyGraph({name, std::move(text)}, options);
  return file.ok() ? Edges(file->graph) + warnings : absl::StrCat("error ", file.status().message());
}

inline client::Graph EdgeGraph(std::string text, const ReadOptions& options = {}) {
  return test::Must(ReadAnyGraph(File(std::move(text)), options)).graph;
}

// Matchers of an Outcome.
inline auto Fails(int line, const std::string& words) {
  using ::testing::HasSubstr;
  return ::testing::AllOf(::testing::StartsWith("error "), HasSubstr(absl::StrCat(":", line, ": ")), HasSubstr(words));
}

inline auto Warns(const std::string& edges, int line, const std::string& words) {
  using ::testing::HasSubstr;
  return ::testing::AllOf(::testing::StartsWith(edges + " ! "), HasSubstr(absl::StrCat(":", line, ": ")),
                          HasSubstr(words));
}

}  // namespace knaster::formats
