#include "server/program/structure.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

// Together these fit the 4 KiB of a CUDA kernel's parameters.
constexpr uint64_t kMostBuffers = 64;
constexpr uint64_t kMostParameters = 256;
// What every supported GPU offers a block.
constexpr uint64_t kLargestWorkgroup = 1024;
constexpr uint64_t kMostSharedBytes = 48 << 10;
constexpr size_t kLongestName = 255;

template <typename... Pieces>
absl::Status Refuse(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

absl::Status CheckCount(const char* field, uint64_t count, uint64_t most) {
  return count <= most ? absl::OkStatus() : Refuse(field, " has ", count, " entries, but the limit is ", most);
}

bool IsSet(v1::ScalarType type) { return v1::ScalarType_IsValid(type) && type != v1::SCALAR_TYPE_UNSPECIFIED; }

template <typename Declaration>
absl::Status CheckNameAndType(const std::string& where, const Declaration& declared,
                              absl::flat_hash_set<std::string_view>& names) {
  if (declared.name().empty() || declared.name().size() > kLongestName) {
    return Refuse(where, ": a name has 1 to ", kLongestName, " bytes");
  }
  if (!names.insert(declared.name()).second) return Refuse(where, ": the name is declared twice");
  return IsSet(declared.type()) ? absl::OkStatus() : Refuse(where, ": it needs a type");
}

absl::Status CheckBuffers(const v1::Program& definition, program::Ir& ir) {
  absl::flat_hash_set<std::string_view> names;
  uint64_t shared_bytes = 0;
  for (const v1::BufferDeclaration& buffer : definition.buffers()) {
    const std::string where = absl::StrCat("buffers[", ir.buffers.size(), "] (", Quote(buffer.name()), ")");
    KNASTER_RETURN_IF_ERROR(CheckNameAndType(where, buffer, names));
    if (!v1::Access_IsValid(buffer.access()) || buffer.access() == v1::ACCESS_UNSPECIFIED) {
      return Refuse(where, ": it needs an access mode");
    }
    if ((buffer.access() == v1::ACCESS_SHARED) != (buffer.length() > 0)) {
      return Refuse(where, ": a shared buffer needs a length, and any other gets its own from the dispatch");
    }
    shared_bytes += uint64_t{buffer.length()} * BytesOf(TypeOf(buffer.type()));
    if (shared_bytes > kMostSharedBytes) {
      return Refuse(where, ": it brings shared memory to ", shared_bytes, " bytes, but the limit is ",
                    kMostSharedBytes);
    }
    const auto access = static_cast<program::Access>(buffer.access() - v1::ACCESS_READ_ONLY);
    ir.buffers.push_back({TypeOf(buffer.type()), access, buffer.length()});
  }
  return absl::OkStatus();
}

int OperandCountOf(v1::Op op) {
  const auto one_of = [op](auto... ops) { return ((op == ops) || ...); };
  if (one_of(v1::OP_SELECT, v1::OP_ATOMIC_COMPARE_EXCHANGE)) return 3;
  if (one_of(v1::OP_LOAD, v1::OP_NEGATE, v1::OP_BIT_NOT, v1::OP_POPCOUNT, v1::OP_NOT, v1::OP_CAST, v1::OP_LET,
             v1::OP_ASSIGN, v1::OP_IF)) {
    return 1;
  }
  return op < v1::OP_ADD || one_of(v1::OP_RETURN, v1::OP_BARRIER, v1::OP_REGION) ? 0 : 2;
}

// A complaint, or an empty string.
std::string CheckFields(const v1::Node& node) {
  const v1::Op op = node.op();
  const auto one_of = [op](auto... ops) { return ((op == ops) || ...); };
  if (!v1::Op_IsValid(op) || op == v1::OP_UNSPECIFIED) return absl::StrCat("there is no op ", static_cast<int>(op));
  if (node.operands_size() != OperandCountOf(op)) {
    return absl::StrCat("it has ", node.operands_size(), " operands, but takes ", OperandCountOf(op));
  }
  const bool named = IsAtomic(op) || one_of(v1::OP_VARIABLE, v1::OP_PARAMETER, v1::OP_LOAD, v1::OP_LENGTH, v1::OP_LET,
                                            v1::OP_ASSIGN, v1::OP_STORE, v1::OP_LOOP, v1::OP_REGION);
  const bool is_id = one_of(v1::OP_INVOCATION_ID, v1::OP_WORKGROUP_ID, v1::OP_LOCAL_ID);
  for (const auto& [field, set, read] : {
           std::tuple("name", !node.name().empty(), named),
           std::tuple("value", node.has_value(), op == v1::OP_LITERAL),
           std::tuple("type", node.type() != v1::SCALAR_TYPE_UNSPECIFIED, op == v1::OP_CAST),
           std::tuple("axis", node.axis() != 0, is_id),
           std::tuple("body", !node.body().empty(), one_of(v1::OP_IF, v1::OP_LOOP, v1::OP_REGION)),
           std::tuple("else_body", !node.else_body().empty(), op == v1::OP_IF),
       }) {
    if (set && !read) return absl::StrCat("it sets ", field, ", which this op does not read");
  }
  if (named && (node.name().empty() || node.name().size() > kLongestName)) {
    return absl::StrCat("it needs a name of 1 to ", kLongestName, " bytes");
  }
  if (op == v1::OP_LITERAL && !ConstantOf(node.value()).has_value()) return "it needs a value";
  if (op == v1::OP_CAST && !IsSet(node.type())) return "it needs a type";
  return node.axis() > 2 ? absl::StrCat("its axis is ", node.axis(), ", but must be 0, 1 or 2") : "";
}

using References = google::protobuf::RepeatedField<uint32_t>;

std::string CheckReferences(const v1::Program& definition, const char* field, const References& references,
                            bool statements) {
  for (int i = 0; i < references.size(); ++i) {
    const auto complaint = [&](const auto&... rule) {
      return absl::StrCat(field, "[", i, "] is node ", references[i], rule...);
    };
    if (references[i] >= static_cast<uint32_t>(definition.nodes_size())) {
      return complaint(", but the table has ", definition.nodes_size(), " nodes");
    }
    const v1::Op op = definition.nodes(static_cast<int>(references[i])).op();
    if (IsStatement(op) != statements && !IsAtomic(op)) {
      return complaint(statements ? ", which is an expression and no statement"
                                  : ", which is a statement and has no value");
    }
  }
  return "";
}

// The references of a node as one list. Empty past their end.
std::optional<uint32_t> ReferenceOf(const v1::Node& node, int i) {
  for (const References* list : {&node.operands(), &node.body(), &node.else_body()}) {
    if (i < list->size()) return (*list)[i];
    i -= list->size();
  }
  return std::nullopt;
}

// A depth-first search that measures each node's tree once.
absl::Status CheckTree(const CheckedProgram& checked) {
  struct Tree {
    bool on_path = false;
    // 0 until it is reached.
    uint32_t depth = 0;
    uint64_t size = 1;
    int references_done = 0;
  };
  const v1::Program& definition = checked.definition;
  std::vector<Tree> trees(definition.nodes_size());
  std::vector<uint32_t> path;
  const auto enter = [&](uint32_t node) {
    trees[node] = {.on_path = true, .depth = 1};
    path.push_back(node);
  };
  for (uint32_t root = 0; root < trees.size(); ++root) {
    if (trees[root].depth == 0) enter(root);
    while (!path.empty()) {
      const uint32_t node = path.back();
      Tree& tree = trees[node];
      const std::optional<uint32_t> next = ReferenceOf(definition.nodes(static_cast<int>(node)), tree.references_done);
      if (!next.has_value()) {
        tree.on_path = false;
        path.pop_back();
      } else if (trees[*next].on_path) {
        return Refuse(checked.Describe({node}), ": its reference to node ", *next, " forms a cycle");
      } else if (trees[*next].depth == 0) {
        enter(*next);
      } else {
        ++tree.references_done;
        tree.depth = std::max(tree.depth, trees[*next].depth + 1);
        tree.size += trees[*next].size;
        if (tree.depth > kDeepestNode)
          return Refuse(checked.Describe({node}), ": its depth is past the limit of ", kDeepestNode);
        if (tree.size > kMostNodes) {
          return Refuse(checked.Describe({node}),
                        ": with a copy of a node for each reference, it has more than the limit of ", kMostNodes,
                        " nodes; give a value that is used twice a variable");
        }
      }
    }
  }
  uint64_t size = 0;
  for (const uint32_t statement : definition.body()) size += trees[statement].size;
  if (size <= kMostNodes) return absl::OkStatus();
  return Refuse("with a copy of a node for each reference, body has ", size, " nodes, but the limit is ", kMostNodes);
}

}  // namespace

absl::Status CheckCounts(const v1::Program& definition) {
  KNASTER_RETURN_IF_ERROR(CheckCount("buffers", definition.buffers_size(), kMostBuffers));
  KNASTER_RETURN_IF_ERROR(CheckCount("parameters", definition.parameters_size(), kMostParameters));
  return CheckCount("nodes", definition.nodes_size(), kMostNodes);
}

absl::Status CheckDeclarations(CheckedProgram& checked) {
  program::Ir& ir = checked.ir;
  ir.workgroup_size = SizeOf(checked.definition.workgroup_size());
  if (std::ranges::max(ir.workgroup_size) > kLargestWorkgroup || ir.invocations_per_workgroup() == 0 ||
      ir.invocations_per_workgroup() > kLargestWorkgroup) {
    return Refuse("workgroup_size is ", absl::StrJoin(ir.workgroup_size, " x "), ", but a workgroup has from 1 to ",
                  kLargestWorkgroup, " invocations");
  }
  KNASTER_RETURN_IF_ERROR(CheckBuffers(checked.definition, ir));
  absl::flat_hash_set<std::string_view> names;
  for (const v1::ParameterDeclaration& parameter : checked.definition.parameters()) {
    const std::string where = absl::StrCat("parameters[", ir.parameters.size(), "] (", Quote(parameter.name()), ")");
    KNASTER_RETURN_IF_ERROR(CheckNameAndType(where, parameter, names));
    ir.parameters.push_back(RegisterTypeOf(TypeOf(parameter.type())));
  }
  return absl::OkStatus();
}

absl::Status CheckNodeTable(const CheckedProgram& checked) {
  const v1::Program& definition = checked.definition;
  const auto check_each = [&](auto complaint_about) {
    for (int i = 0; i < definition.nodes_size(); ++i) {
      const std::string complaint = complaint_about(definition.nodes(i));
      if (!complaint.empty()) return Refuse(checked.Describe({static_cast<uint32_t>(i)}), ": ", complaint);
    }
    return absl::OkStatus();
  };
  KNASTER_RETURN_IF_ERROR(check_each(CheckFields));
  KNASTER_RETURN_IF_ERROR(check_each([&](const v1::Node& node) {
    std::string complaint = CheckReferences(definition, "operands", node.operands(), false);
    if (complaint.empty()) complaint = CheckReferences(definition, "body", node.body(), true);
    return complaint.empty() ? CheckReferences(definition, "else_body", node.else_body(), true) : complaint;
  }));
  const std::string complaint = CheckReferences(definition, "body", definition.body(), true);
  return complaint.empty() ? CheckTree(checked) : Refuse(complaint);
}

}  // namespace knaster::server
