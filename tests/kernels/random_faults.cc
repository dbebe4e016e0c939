#include <functional>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "tests/kernels/random_program.h"

namespace knaster::testing {
namespace {

class Saboteur {
 public:
  Saboteur(Case& valid, std::mt19937_64& random) : c_(valid), random_(random) {}

  std::string Plant(uint32_t kind) {
    std::vector<std::function<std::string()>> faults;
    for (const auto& group : {OfDeclarations(), OfStructure(), OfTypesAndScopes(), OfBarriers()}) {
      faults.insert(faults.end(), group.begin(), group.end());
    }
    CHECK_EQ(faults.size(), kKindsOfFault);
    return faults[kind]();
  }

 private:
  using Faults = std::vector<std::function<std::string()>>;

  uint32_t Below(uint64_t bound) { return random_() % bound; }
  uint32_t AnyNode() { return Below(c_.program.nodes_size()); }
  v1::BufferDeclaration& AnyBuffer() {
    return *c_.program.mutable_buffers(static_cast<int>(Below(c_.program.buffers_size())));
  }
  uint32_t Real() { return c_.Literal(v1::SCALAR_TYPE_F32, 0); }
  uint32_t Truth() { return c_.Literal(v1::SCALAR_TYPE_BOOL, 1); }
  uint32_t Read(const std::string& variable) { return c_.Add(v1::OP_VARIABLE, {}, variable); }

  static std::string About(uint32_t node) { return absl::StrCat("nodes\\[", node, "\\] \\(.*\\): "); }

  // Into the program's body, after the statements that declare `self` and `lane`.
  void Insert(uint32_t statement, bool first = false) {
    std::vector<uint32_t> body(c_.program.body().begin(), c_.program.body().end());
    body.insert(body.begin() + 2 + (first ? 0 : Below(body.size() - 1)), statement);
    c_.program.mutable_body()->Assign(body.begin(), body.end());
  }

  std::string Statement(uint32_t node, const std::string& rule) {
    Insert(Below(2) ? node : c_.Block(v1::OP_IF, {Truth()}, "", {}, {node}));
    return About(node) + rule;
  }

  std::string Expression(uint32_t node, const std::string& rule) {
    Insert(c_.Add(v1::OP_LET, {node}, "planted"));
    return About(node) + rule;
  }

  std::string Change(uint32_t node, const std::function<void(v1::Node&)>& change, const std::string& rule) {
    change(c_.node(node));
    return About(node) + rule;
  }

  uint32_t Varying() {
    const std::array sources = {Read("self"), c_.Id(v1::OP_LOCAL_ID, Below(3)),
                                c_.Add(v1::OP_LOAD, {c_.U32(0)}, "own1"), c_.Add(v1::OP_LOAD, {c_.U32(0)}, "shared1"),
                                c_.Add(v1::OP_ATOMIC_ADD, {c_.U32(0), c_.U32(1)}, "own1")};
    return sources[Below(sources.size())];
  }
  uint32_t VaryingTruth() { return c_.Add(v1::OP_LESS, {Varying(), c_.U32(3)}); }

  // First, so that it comes before any barrier that it makes divergent too.
  std::string Divergent(const std::function<std::vector<uint32_t>(uint32_t)>& around) {
    const uint32_t barrier = c_.Add(v1::OP_BARRIER);
    Insert(c_.Block(v1::OP_REGION, {}, "planted", around(barrier)), true);
    return absl::StrCat("nodes\\[", barrier, "\\] \\(OP_BARRIER, in region \"planted\"\\): .*divergent");
  }

  Faults OfDeclarations() {
    return {
        [&] { return AnyBuffer().clear_type(), "buffers.*needs a type"; },
        [&] { return AnyBuffer().set_access(static_cast<v1::Access>(Below(2) * 9)), "buffers.*needs an access mode"; },
        [&] {
          return *c_.program.add_parameters() = v1::ParameterDeclaration(c_.program.parameters(0)), "declared twice";
        },
        [&] {
          return c_.Declare("big", v1::SCALAR_TYPE_U64, v1::ACCESS_SHARED, std::vector<uint64_t>(6144)),
                 "shared memory.*limit";
        },
        [&] {
          return c_.program.mutable_workgroup_size()->set_y(std::array{0U, 1025U, 1U << 31}[Below(3)]),
                 "workgroup_size";
        },
    };
  }

  Faults OfStructure() {
    return {
        [&] {
          return Change(
              AnyNode(), [&](v1::Node& node) { node.set_op(static_cast<v1::Op>(Below(2) * 999)); }, "there is no op");
        },
        [&] {
          return Change(AnyNode(), [&](v1::Node& node) { node.add_operands(0); }, "it has . operands, but takes");
        },
        [&] { return Change(c_.U32(1), [&](v1::Node& node) { node.set_name("x"); }, "it sets name"); },
        [&] { return Expression(c_.Id(v1::OP_LOCAL_ID, 3 + Below(9)), "its axis"); },
        [&] { return Expression(c_.Add(v1::OP_LITERAL), "it needs a value"); },
        [&] {
          return Expression(c_.Add(v1::OP_NEGATE, {UINT32_MAX >> Below(8)}),
                            "operands.0. is node .*, but the table has");
        },
        [&] { return Expression(c_.Add(v1::OP_NOT, {c_.program.body(0)}), ".*is a statement"); },
        [&] { return Statement(c_.Block(v1::OP_REGION, {}, "r", {c_.U32(1)}), ".*is an expression"); },
        [&] {
          const uint32_t first = c_.Add(v1::OP_NEGATE, {0});
          uint32_t last = first;
          for (uint32_t more = Below(5); more > 0; --more) last = c_.Add(v1::OP_NEGATE, {last});
          return c_.node(first).set_operands(0, last), "nodes.*forms a cycle";
        },
        [&] {
          uint32_t node = c_.U32(1);
          for (int i = 0; i < 64; ++i) node = c_.Add(v1::OP_ADD, {node, node});
          return Expression(node, ""), "nodes.*limit of 65536 nodes";
        },
        [&] {
          uint32_t node = c_.U32(1);
          for (int i = 0; i < 20'000; ++i) node = c_.Add(v1::OP_NEGATE, {node});
          return Expression(node, ""), "nodes.*depth is past the limit";
        },
        [&] {
          uint32_t node = c_.Add(v1::OP_RETURN);
          for (int i = 0; i < 65; ++i) node = c_.Block(v1::OP_IF, {Truth()}, "", {node});
          return Statement(node, ""), "nodes.*nest deeper";
        },
    };
  }

  Faults OfTypesAndScopes() {
    return {
        [&] {
          return Expression(c_.Add(Below(2) ? v1::OP_ADD : v1::OP_LESS, {c_.U32(1), Real()}),
                            "the operands are u32 and f32");
        },
        [&] {
          return Expression(c_.Add(Below(2) ? v1::OP_MAX : v1::OP_GREATER, {Truth(), Truth()}), "an operand is bool");
        },
        [&] {
          return Expression(c_.Add(Below(2) ? v1::OP_SHIFT_LEFT : v1::OP_BIT_OR, {c_.U32(1), Real()}),
                            ".*must be an integer");
        },
        [&] { return Statement(c_.Block(v1::OP_IF, {c_.U32(1)}, "", {}), "the condition is u32"); },
        [&] {
          return Statement(c_.Add(v1::OP_STORE, {c_.U32(0), Real()}, "out1"),
                           "the value is f32, but buffer \"out1\" holds u32");
        },
        [&] {
          return Statement(c_.Add(Below(2) ? v1::OP_STORE : v1::OP_ATOMIC_OR, {c_.U32(0), c_.U32(0)}, "in1"),
                           ".*is read-only");
        },
        [&] { return Expression(c_.Add(v1::OP_LOAD, {c_.U32(0)}, "out1"), ".*is write-only"); },
        [&] { return Expression(c_.Add(v1::OP_ATOMIC_ADD, {c_.U32(0), Real()}, "own4"), ".*must be an integer"); },
        [&] {
          return Expression(c_.Add(std::array{v1::OP_VARIABLE, v1::OP_PARAMETER, v1::OP_LENGTH}[Below(3)], {}, "x"),
                            "no .* \"x\"");
        },
        [&] { return Statement(c_.Add(v1::OP_LET, {Real()}, "self"), ".*already in scope"); },
        [&] {
          const uint32_t read = Read("x");
          Insert(c_.Block(v1::OP_IF, {Truth()}, "", {c_.Add(v1::OP_LET, {Real()}, "x")},
                          {c_.Add(v1::OP_LET, {read}, "y")}));
          return About(read) + "no variable \"x\" is in scope";
        },
        [&] {
          const uint32_t assign = c_.Add(v1::OP_ASSIGN, {c_.U32(0)}, "i");
          Insert(c_.Block(v1::OP_LOOP, {c_.U32(0), c_.U32(1)}, "i", {assign}));
          return About(assign) + ".*cannot be assigned";
        },
    };
  }

  Faults OfBarriers() {
    using Body = std::vector<uint32_t>;
    const auto leave = [this] { return c_.Block(v1::OP_IF, {VaryingTruth()}, "", {c_.Add(v1::OP_RETURN)}); };
    return {
        [&] {
          return Divergent(
              [&](uint32_t barrier) { return Body{c_.Block(v1::OP_IF, {VaryingTruth()}, "", {}, {barrier})}; });
        },
        [&] {
          return Divergent(
              [&](uint32_t barrier) { return Body{c_.Block(v1::OP_LOOP, {c_.U32(0), Varying()}, "i", {barrier})}; });
        },
        [this, leave] { return Divergent([&](uint32_t barrier) { return Body{leave(), barrier}; }); },
        [this, leave] {
          return Divergent([&](uint32_t barrier) {
            return Body{c_.Block(v1::OP_LOOP, {c_.U32(0), c_.U32(2)}, "i", {barrier, leave()})};
          });
        },
        [&] {
          return Divergent([&](uint32_t barrier) {
            return Body{c_.Add(v1::OP_LET, {Truth()}, "x"),
                        c_.Block(v1::OP_IF, {VaryingTruth()}, "", {c_.Add(v1::OP_ASSIGN, {Truth()}, "x")}),
                        c_.Block(v1::OP_IF, {Read("x")}, "", {barrier})};
          });
        },
    };
  }

  Case& c_;
  std::mt19937_64& random_;
};

}  // namespace

std::string PlantFault(Case& valid, uint32_t kind, std::mt19937_64& random) {
  return Saboteur(valid, random).Plant(kind);
}

}  // namespace knaster::testing
