// Terms and rules for callers that have no text. Messages name a part by `field` and its index.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace knaster::egglog {

struct Node {
  // In a plain state there are no values or primitives: a literal is the op without children that is spelled like it.
  enum class Kind : uint8_t {
    // `text` names a variable or a global.
    kVariable,
    // `text` names a table or a primitive.
    kCall,
    // A call of op number `integer`.
    kOp,
    kUnit,
    // `integer` is 0 or 1.
    kBool,
    kI64,
    kF64,
    kString,
  };

  Kind kind = Kind::kVariable;
  std::string text;
  int64_t integer = 0;
  double real = 0;
  // Earlier nodes, which may be shared.
  std::vector<uint32_t> children;
};

// The node `term` has a value, which is that of the node `equals`, or with `differs` is not.
struct FactForm {
  uint32_t term = 0;
  std::optional<uint32_t> equals;
  bool differs = false;
};

struct QueryForm {
  std::string field;
  std::vector<Node> nodes;
  std::vector<FactForm> facts;
};

struct ActionForm {
  enum class Kind : uint8_t {
    kInsert,
    // These two take the node `value` too.
    kUnion,
    kSet,
    kSubsume,
    kDelete,
    // Takes only `message`.
    kPanic,
  };

  Kind kind = Kind::kInsert;
  uint32_t term = 0;
  uint32_t value = 0;
  std::string message;
};

struct TermsForm {
  std::string field;
  std::vector<Node> nodes;
  std::vector<uint32_t> roots;
  std::vector<ActionForm> actions;
};

// A rewrite is one fact, its left side, and a union of that node with the right side.
struct RuleForm {
  // `query.field` if empty.
  std::string name;
  QueryForm query;
  // Over the nodes of `query`.
  std::vector<ActionForm> actions;
};

}  // namespace knaster::egglog
