#include "client/formats/csr_json.h"

#include "base/status_macros.h"
#include "client/formats/json.h"
#include "client/formats/threads.h"

namespace knaster::formats {
namespace {

// JSON small enough to be read has fewer than 2^32 edges, so offsets fit 32 bits too.
template <typename T>
absl::Status ReadNumbers(JsonReader& json, JsonReader::Value array, std::string_view key, std::vector<T>& numbers) {
  numbers.clear();
  const std::string entry_name = absl::StrCat("each entry of ", key);
  return json.ReadArray(array, key, [&](JsonReader::Value entry) -> absl::Status {
    KNASTER_ASSIGN_OR_RETURN(numbers.emplace_back(), json.ReadUint32(entry, entry_name));
    return absl::OkStatus();
  });
}

template <typename T>
void WriteNumbers(absl::Span<const T> numbers, Output& output) {
  WriteInParallel(numbers.size(), output, [&](size_t begin, size_t end, std::string& text) {
    for (size_t i = begin; i < end; ++i) absl::StrAppend(&text, i == 0 ? "" : ", ", numbers[i]);
  });
}

}  // namespace

absl::StatusOr<client::Graph> ReadCsrJson(const Input& input) {
  client::Graph graph;
  JsonReader json(input);
  KNASTER_RETURN_IF_ERROR(json.ReadDocument([&](std::string_view key, JsonReader::Value value) {
    if (key == "row_ptr") return ReadNumbers(json, value, key, graph.offsets);
    return key == "col_idx" ? ReadNumbers(json, value, key, graph.targets) : absl::OkStatus();
  }));
  if (graph.offsets.empty()) return input.ErrorAt(input.text().begin(), "\"row_ptr\" is missing or empty");
  return graph;
}

void WriteCsrJson(const client::GraphView& graph, Output& output) {
  output.Write("{\"row_ptr\": [");
  WriteNumbers(graph.offsets, output);
  output.Write("], \"col_idx\": [");
  WriteNumbers(graph.targets, output);
  output.Write("]}\n");
}

}  // namespace knaster::formats
