#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/dataflow_document.h"
#include "client/formats/dataflow_json.h"
#include "client/formats/json.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

using Document = DataflowDocument;
using Name = Document::Name;
using Range = Document::Range;
using Value = JsonReader::Value;

// Each warning takes a pass over the file to find its line.
constexpr size_t kMostWarnings = 8;

// A kind of object.
struct Shape {
  std::string_view noun;
  std::span<const std::string_view> keys;
  // The first keys.
  size_t required;
};

constexpr std::string_view kProblemKeys[] = {"procedures",        "edges", "calls", "globals", "seeds", "backward",
                                             "unbalanced_returns"};
constexpr std::string_view kProcedureKeys[] = {"name", "nodes", "entry", "exits", "facts"};
constexpr std::string_view kEdgeKeys[] = {"from", "to", "flow", "kill"};
constexpr std::string_view kCallKeys[] = {"site", "callee", "return", "in", "out", "kill_in", "kill_out"};
constexpr Shape kProblem = {"a dataflow problem", kProblemKeys, 1};
constexpr Shape kProcedure = {"a procedure", kProcedureKeys, 3};
constexpr Shape kEdge = {"an edge", kEdgeKeys, 2};
constexpr Shape kCall = {"a call", kCallKeys, 3};

class ProblemReader {
 public:
  ProblemReader(const Input& input, const ReadOptions& options) : input_(input), options_(options), json_(input) {}

  absl::StatusOr<client::DataflowProblem> Read() && {
    ReserveForItems(input_, document_.edges, document_.nodes, document_.facts);
    uint32_t seen = 0;
    KNASTER_RETURN_IF_ERROR(json_.ReadDocument([&](std::string_view key, Value value) -> absl::Status {
      KNASTER_ASSIGN_OR_RETURN(const bool counts, NoteKey(kProblem, key, value, seen));
      return counts ? ReadPart(key, value) : absl::OkStatus();
    }));
    KNASTER_RETURN_IF_ERROR(CheckRequired(kProblem, seen, input_.text().begin()));
    KNASTER_ASSIGN_OR_RETURN(client::DataflowProblem problem, Resolve(document_, input_));
    // An unknown key may be a known one misspelled, which would change the answer.
    for (const UnknownKey& unknown : unknown_keys_) {
      options_.warn(input_.MessageAt(
          unknown.key.position, absl::StrCat(Quoted(unknown.key.text), " is ignored; the keys of ", unknown.shape->noun,
                                             " are ", absl::StrJoin(unknown.shape->keys, ", "))));
    }
    return problem;
  }

 private:
  struct UnknownKey {
    Name key;
    const Shape* shape;
  };

  // Whether the member is one to read. `seen` has a bit for each key of the shape.
  absl::StatusOr<bool> NoteKey(const Shape& shape, std::string_view key, Value& value, uint32_t& seen) {
    const auto known = std::ranges::find(shape.keys, key);
    if (known == shape.keys.end()) {
      KNASTER_RETURN_IF_ERROR(NoteUnknown(shape, {key, JsonReader::Position(value)}));
      return false;
    }
    if (JsonReader::IsNull(value)) return false;
    const uint32_t bit = 1U << (known - shape.keys.begin());
    if ((seen & bit) != 0) return input_.ErrorAt(JsonReader::Position(value), Quoted(key) + " is given twice");
    seen |= bit;
    return true;
  }

  absl::Status NoteUnknown(const Shape& shape, const Name& key) {
    for (const std::string_view known : shape.keys) {
      if (!absl::EqualsIgnoreCase(key.text, known)) continue;
      return input_.ErrorAt(key.position, absl::StrCat(Quoted(key.text), " must be spelled ", Quoted(known)));
    }
    const auto is_same = [&](const UnknownKey& other) { return other.shape == &shape && other.key.text == key.text; };
    if (unknown_keys_.size() < kMostWarnings && std::ranges::none_of(unknown_keys_, is_same)) {
      unknown_keys_.push_back({key, &shape});
    }
    return absl::OkStatus();
  }

  absl::Status CheckRequired(const Shape& shape, uint32_t seen, const char* position) const {
    for (size_t key = 0; key < shape.required; ++key) {
      if ((seen >> key & 1) != 0) continue;
      return input_.ErrorAt(position, absl::StrCat(shape.noun, " needs ", Quoted(shape.keys[key])));
    }
    return absl::OkStatus();
  }

  // Reads an array of objects of one shape.
  template <typename Item>
  absl::Status ReadItems(Value array, std::string_view what, const Shape& shape, std::vector<Item>& items) {
    return json_.ReadArray(array, what, [&](Value object) -> absl::Status {
      const char* position = JsonReader::Position(object);
      Item& item = items.emplace_back();
      uint32_t seen = 0;
      KNASTER_RETURN_IF_ERROR(
          json_.ReadObject(object, shape.noun, [&](std::string_view key, Value value) -> absl::Status {
            KNASTER_ASSIGN_OR_RETURN(const bool counts, NoteKey(shape, key, value, seen));
            return counts ? ReadField(key, value, item) : absl::OkStatus();
          }));
      return CheckRequired(shape, seen, position);
    });
  }

  absl::Status ReadPart(std::string_view key, Value value) {
    if (key == "procedures") return ReadItems(value, "\"procedures\"", kProcedure, document_.procedures);
    if (key == "edges") return ReadItems(value, "\"edges\"", kEdge, document_.edges);
    if (key == "calls") return ReadItems(value, "\"calls\"", kCall, document_.calls);
    if (key == "globals") return ReadFacts(value, "\"globals\"", document_.globals);
    if (key == "seeds") {
      return ReadPairs(value, "\"seeds\"", "a seed, [node, fact],",
                       [&](const Name& name) { document_.seeds.push_back(name); });
    }
    bool& flag = key == "backward" ? document_.backward : document_.unbalanced_returns;
    KNASTER_ASSIGN_OR_RETURN(flag, json_.ReadBool(value, Quoted(key)));
    return absl::OkStatus();
  }

  absl::Status ReadField(std::string_view key, Value value, Document::Procedure& procedure) {
    if (key == "name") return ReadName(value, "\"name\"", procedure.name);
    if (key == "entry") return ReadName(value, "\"entry\"", procedure.entry);
    if (key == "nodes") return ReadNodes(value, "\"nodes\"", procedure.nodes);
    if (key == "exits") return ReadNodes(value, "\"exits\"", procedure.exits);
    return ReadFacts(value, "\"facts\"", procedure.facts);
  }

  absl::Status ReadField(std::string_view key, Value value, Document::Edge& edge) {
    if (key == "from") return ReadName(value, "\"from\"", edge.from);
    if (key == "to") return ReadName(value, "\"to\"", edge.to);
    if (key == "flow") return ReadFlows(value, "\"flow\"", edge.function.flows);
    return ReadFacts(value, "\"kill\"", edge.function.kills);
  }

  absl::Status ReadField(std::string_view key, Value value, Document::Call& call) {
    if (key == "site") return ReadName(value, "\"site\"", call.site);
    if (key == "callee") return ReadName(value, "\"callee\"", call.callee);
    if (key == "return") return ReadName(value, "\"return\"", call.return_node);
    if (key == "in") return ReadFlows(value, "\"in\"", call.in.flows);
    if (key == "out") return ReadFlows(value, "\"out\"", call.out.flows);
    if (key == "kill_in") return ReadFacts(value, "\"kill_in\"", call.in.kills);
    return ReadFacts(value, "\"kill_out\"", call.out.kills);
  }

  absl::Status ReadName(Value value, std::string_view what, Name& name) {
    name.position = JsonReader::Position(value);
    KNASTER_ASSIGN_OR_RETURN(name.text, json_.ReadName(value, what));
    return absl::OkStatus();
  }

  absl::Status ReadNodes(Value array, std::string_view what, Range& range) {
    range.begin = range.end = document_.nodes.size();
    return json_.ReadArray(array, what, [&](Value node) {
      ++range.end;
      return ReadName(node, "a node", document_.nodes.emplace_back());
    });
  }

  absl::Status ReadFacts(Value array, std::string_view what, Range& range) {
    range.begin = range.end = document_.facts.size();
    return json_.ReadArray(array, what, [&](Value fact) -> absl::Status {
      ++range.end;
      KNASTER_ASSIGN_OR_RETURN(document_.facts.emplace_back(), json_.ReadName(fact, "a fact"));
      return absl::OkStatus();
    });
  }

  absl::Status ReadFlows(Value array, std::string_view what, Range& range) {
    range.begin = range.end = document_.facts.size();
    return ReadPairs(array, what, "a pair of facts, [from, to],", [&](const Name& fact) {
      ++range.end;
      document_.facts.push_back(fact.text);
    });
  }

  absl::Status ReadPairs(Value array, std::string_view what, std::string_view each,
                         absl::FunctionRef<void(const Name&)> keep) {
    return json_.ReadArray(array, what, [&](Value pair) -> absl::Status {
      const char* position = JsonReader::Position(pair);
      size_t count = 0;
      KNASTER_RETURN_IF_ERROR(json_.ReadArray(pair, each, [&](Value value) -> absl::Status {
        Name name;
        KNASTER_RETURN_IF_ERROR(ReadName(value, "each half of a pair", name));
        keep(name);
        ++count;
        return absl::OkStatus();
      }));
      if (count == 2) return absl::OkStatus();
      return input_.ErrorAt(position, absl::StrCat(each, " must have 2 names, but has ", count));
    });
  }

  const Input& input_;
  const ReadOptions& options_;
  JsonReader json_;
  Document document_;
  std::vector<UnknownKey> unknown_keys_;
};

}  // namespace

absl::StatusOr<client::DataflowProblem> ReadDataflowJson(const Input& input, const ReadOptions& options) {
  return ProblemReader(input, options).Read();
}

}  // namespace knaster::formats
