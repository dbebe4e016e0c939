#include "tests/faults/contents.h"

#include <cstring>
#include <set>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cpp/program_builder.h"

namespace knaster::faults {
namespace {

using client::Client;
using client::ImageResult;
// Any contents are a bag of pairs: index and word, op and class, source and target, or a number and 0.
using Pairs = std::vector<std::array<uint32_t, 2>>;

// The first three span several pages of a file, so that an edit is appended to it.
constexpr uint32_t kWords = 16384;
constexpr uint32_t kRows = 3000;
constexpr uint32_t kNodes = 3000;
constexpr uint32_t kFacts = 20;

uint64_t Mix(uint64_t high, uint32_t low) {
  uint64_t bits = ((high << 32 | low) + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9;
  return bits ^ bits >> 29;
}

uint64_t DigestOf(const Pairs& pairs) {
  uint64_t sum = 0;
  for (const auto& [first, second] : pairs) sum += Mix(first, second);
  return sum;
}

std::vector<uint32_t> Column(const Pairs& pairs, size_t which) {
  std::vector<uint32_t> column;
  column.reserve(pairs.size());
  for (const auto& pair : pairs) column.push_back(pair[which]);
  return column;
}

Pairs Uploaded(Kind kind, uint32_t token) {
  Pairs pairs(std::array{kWords, kRows, kNodes, kFacts}[static_cast<size_t>(kind)]);
  for (uint32_t i = 0; i < pairs.size(); ++i) {
    const auto random = static_cast<uint32_t>(Mix(token, i));
    if (kind == Kind::kBuffer) pairs[i] = {i, random};
    if (kind == Kind::kEGraph) pairs[i] = {i * 256 + random % 256, i};
    if (kind == Kind::kGraph) pairs[i] = {i, random % kNodes};
    if (kind == Kind::kEgglog) pairs[i] = {token * kFacts + i, 0};
  }
  return pairs;
}

std::array<uint32_t, 2> Added(Kind kind, uint32_t token) {
  if (kind == Kind::kEGraph) return {kRows * 256 + token, kRows + token};
  if (kind == Kind::kGraph) return {token % kNodes, static_cast<uint32_t>(Mix(token, 0) % kNodes)};
  return {token * kFacts, 0};
}

uint32_t PlaceOf(uint32_t token, uint32_t count) { return Mix(token, 1) % count; }

std::string NameOf(Kind kind, int image) {
  return absl::StrCat(std::array{"buffer", "egraph", "graph", "egglog"}[static_cast<size_t>(kind)], image);
}

client::EGraph Leaves(const Pairs& pairs) {
  return {.rows = {
              .eclass = Column(pairs, 1), .op = Column(pairs, 0), .children_len = std::vector<uint32_t>(pairs.size())}};
}

std::string FixedWidth(uint32_t number) { return absl::StrCat(absl::Dec(number, absl::kSpacePad10)); }

std::string Facts(const Pairs& pairs) {
  std::string text;
  for (const auto& pair : pairs) absl::StrAppend(&text, "(Given ", FixedWidth(pair[0]), ") ");
  return text + "(run 1)";
}

client::DispatchStep AddToBoth(uint32_t token) {
  client::ProgramBuilder b(1);
  const auto place = b.Parameter<uint32_t>("place");
  const auto amount = b.Parameter<uint32_t>("amount");
  for (const char* name : {"x", "y"}) {
    const auto words = b.InOut<uint32_t>(name);
    words.Store(place, words[place] + amount);
  }
  return {
      .program = b.Build(), .parameters = {{"place", PlaceOf(token, kWords)}, {"amount", token}}, .grid = {{1, 1, 1}}};
}

absl::StatusOr<ImageResult> Upload(const Client& client, Kind kind, const Request& request,
                                   const client::ChangeOptions& options) {
  const std::string name = NameOf(kind, request.image);
  const Pairs pairs = Uploaded(kind, request.token);
  if (kind == Kind::kBuffer) return client.UploadBuffer(name, client::Inline(Column(pairs, 1)).bytes, options);
  if (kind == Kind::kEGraph) return client.UploadEGraph(name, Leaves(pairs), options);
  if (kind == Kind::kGraph) {
    return client.UploadGraph(name, client::Graph{.sources = Column(pairs, 0), .targets = Column(pairs, 1)}, options);
  }
  // Either an e-graph to start from or version 0 asks to make the image.
  const auto start = request.expected_version == 0 ? std::nullopt : std::optional(client::EGraphView());
  // Reads look at Derived, so they also show that the rule was kept.
  return client.RunEgglog(
      name, "(relation Given (i64)) (relation Derived (i64)) (rule ((Given n)) ((Derived n)))" + Facts(pairs),
      {.egraph = start, .change = options.change, .call = options.call});
}

absl::StatusOr<ImageResult> EditBuffers(const Client& client, const Request& request,
                                        const client::ChangeOptions& options) {
  const std::vector<client::DispatchBuffer> buffers = {
      {.name = "x",
       .source = client::Resident{NameOf(Kind::kBuffer, request.image)},
       .expected_version = request.expected_version},
      {.name = "y", .source = client::Resident{NameOf(Kind::kBuffer, 1 - request.image)}}};
  KNASTER_ASSIGN_OR_RETURN(const client::DispatchResult result,
                           client.Dispatch({AddToBoth(request.token)}, buffers,
                                           {.in_place = IsInPlace(Kind::kBuffer, request),
                                            .request_id = options.change.request_id,
                                            .call = options.call}));
  return ImageResult{result.kept.at("x"), result.statistics};
}

absl::StatusOr<ImageResult> Edit(const Client& client, Kind kind, const Request& request,
                                 const client::ChangeOptions& options) {
  if (kind == Kind::kBuffer) return EditBuffers(client, request, options);
  const std::string name = NameOf(kind, request.image);
  const auto [first, second] = Added(kind, request.token);
  if (kind == Kind::kGraph) return client.EditGraph(name, {.add = {{.ids = {first}}, {.ids = {second}}}}, options);
  if (kind == Kind::kEgglog)
    return client.RunEgglog(name, Facts({{first, second}}), {.change = options.change, .call = options.call});
  const client::EGraph leaf = Leaves({{first, second}});
  const client::ClassPairs merges = {{.ids = {0}}, {.ids = {PlaceOf(request.token, kRows)}}};
  return client.Canonicalize(name,
                             {.additions = leaf, .merges = merges, .change = options.change, .call = options.call});
}

absl::StatusOr<ImageResult> Read(const Client& client, Kind kind, const std::string& name,
                                 const client::CallOptions& call, Pairs& pairs) {
  if (kind == Kind::kBuffer) {
    KNASTER_ASSIGN_OR_RETURN(auto result, client.DownloadBuffer(name, call));
    for (uint32_t i = 0; i < result.data.size() / sizeof(uint32_t); ++i) {
      pairs.push_back({i, 0});
      std::memcpy(&pairs.back()[1], &result.data[i * sizeof(uint32_t)], sizeof(uint32_t));
    }
    return result;
  }
  if (kind == Kind::kEGraph) {
    KNASTER_ASSIGN_OR_RETURN(auto result, client.DownloadEGraph(name, {.call = call}));
    const client::Rows& rows = result.egraph.rows;
    for (size_t row = 0; row < rows.op.size(); ++row) pairs.push_back({rows.op[row], rows.eclass.at(row)});
    return result;
  }
  if (kind == Kind::kGraph) {
    KNASTER_ASSIGN_OR_RETURN(auto result, client.DownloadGraph(name, {.call = call}));
    const client::Graph& graph = result.graph;
    for (uint32_t node = 0; node + 1 < graph.offsets.size(); ++node) {
      for (uint64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge)
        pairs.push_back({node, graph.targets.at(edge)});
    }
    return result;
  }
  KNASTER_ASSIGN_OR_RETURN(auto result, client.Search(client::Resident{name}, "(Derived n)", {.call = call}));
  for (uint64_t match = 1; match <= result.matches; ++match) {
    pairs.push_back({static_cast<uint32_t>(result.values.at(match * result.columns.size() - 1)), 0});
  }
  return result;
}

absl::StatusOr<ImageResult> Change(const Client& client, Kind kind, const Request& request,
                                   const client::CallOptions& call) {
  const std::string name = NameOf(kind, request.image);
  const client::RetentionChange retention{request.durable, request.pinned};
  const client::ChangeOptions options{{request.expected_version, absl::StrCat(request.id), retention}, call};
  if (request.verb == Verb::kUpload) return Upload(client, kind, request, options);
  if (request.verb == Verb::kEdit) return Edit(client, kind, request, options);
  if (request.verb == Verb::kFork) return client.ForkImage(NameOf(kind, 1 - request.image), name, options);
  if (request.verb == Verb::kSetRetention) return client.SetRetention(name, retention, options);
  if (request.verb == Verb::kRunRules)
    return client.RunEgglog(name, "(run 1) ;" + FixedWidth(request.token), {.change = options.change, .call = call});
  KNASTER_ASSIGN_OR_RETURN(const client::Statistics statistics, client.DeleteImage(name, options));
  return ImageResult{.statistics = statistics};
}

}  // namespace

uint64_t DigestOf(Kind kind, const std::vector<uint32_t>& tokens) {
  Pairs pairs = Uploaded(kind, tokens.front());
  // A fork can bring back an edit whose id a crash has taken, and a retry then makes it again.
  std::set<uint32_t> added;
  for (const uint32_t token : absl::MakeConstSpan(tokens).subspan(1)) {
    if (kind == Kind::kBuffer) {
      pairs[PlaceOf(token, kWords)][1] += token;
      continue;
    }
    // Only a graph keeps duplicates.
    if (added.insert(token).second || kind == Kind::kGraph) pairs.push_back(Added(kind, token));
    if (kind == Kind::kEGraph) pairs[PlaceOf(token, kRows)][1] = 0;
  }
  return DigestOf(pairs);
}

Reply Perform(const Client& client, Kind kind, const Request& request, const client::CallOptions& call) {
  Pairs seen;
  const std::string name = NameOf(kind, request.image);
  if (request.verb == Verb::kTryRules)
    return {client.RunEgglog(name, "(run 1)", {.dry_run = true, .call = call}).status()};
  const absl::StatusOr<ImageResult> result =
      request.verb == Verb::kRead ? Read(client, kind, name, call, seen) : Change(client, kind, request, call);
  if (!result.ok()) return {result.status()};
  return {.replayed = result->statistics.replayed,
          .version = result->image.version,
          .durable = result->image.retention.durable,
          .pinned = result->image.retention.pinned,
          .digest = DigestOf(seen)};
}

absl::Status Squeeze(const Client& client, uint64_t bytes) {
  return client
      .Dispatch({AddToBoth(0)},
                {{"x", client::Zeros<uint32_t>(bytes / sizeof(uint32_t))}, {"y", client::Zeros<uint32_t>(1)}})
      .status();
}

}  // namespace knaster::faults
