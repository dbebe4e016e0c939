// A dataflow problem as its JSON spells it, before any name is looked up, since a name may be used before it is
// defined. Internal.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/dataflow.h"
#include "client/formats/input.h"

namespace knaster::formats {

struct DataflowDocument {
  struct Name {
    std::string_view text;
    // In the input. Null when the name was not given.
    const char* position = nullptr;
    // Of a node, once Resolve has numbered them. The nodes that procedures list come first.
    uint32_t number = 0;
  };

  // A stretch of `nodes` or of `facts`.
  struct Range {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  struct Function {
    // Two facts for each pair.
    Range flows;
    Range kills;
  };

  struct Procedure {
    Name name;
    Name entry;
    Range nodes;
    Range exits;
    Range facts;
  };

  struct Edge {
    Name from;
    Name to;
    Function function;
  };

  struct Call {
    Name site;
    Name callee;
    Name return_node;
    Function in;
    Function out;
  };

  bool backward = false;
  bool unbalanced_returns = false;
  Range globals;
  std::vector<Procedure> procedures;
  std::vector<Edge> edges;
  std::vector<Call> calls;
  // A node and a fact for each seed.
  std::vector<Name> seeds;
  std::vector<Name> nodes;
  std::vector<std::string_view> facts;
};

// Numbers the names, and checks that they fit together.
absl::StatusOr<client::DataflowProblem> Resolve(DataflowDocument& document, const Input& input);

}  // namespace knaster::formats
