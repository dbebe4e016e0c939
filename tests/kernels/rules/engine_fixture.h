// The tests' only way to the engine. They take its plain results from engine.h, and engine_fixture.cc makes every call.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/rules/engine.h"
#include "tests/kernels/harness.h"
#include "tests/kernels/rules/contents.h"
#include "tests/kernels/rules/naive_join.h"

namespace knaster::testing {

using rules::BackOff;
using rules::Cut;
using rules::Executed;
using rules::Fault;
using rules::Iteration;
using rules::Limits;

// An e-graph with its functions, rules and engine. A call that fails ends the test.
class TestedEGraph {
 public:
  struct PlainRow {
    uint32_t eclass;
    uint32_t op;
    std::vector<uint32_t> children;
    double cost;
  };

  struct Found {
    uint64_t count;
    // For each match, a value for each of the query's outputs.
    std::vector<uint64_t> values;
  };

  // The rows arrive as an upload's do, with ids of their own.
  explicit TestedEGraph(AnyDevice& device, std::span<const PlainRow> rows = {});
  ~TestedEGraph();

  // Ends one request and begins the next.
  void Reopen();

  void Declare(const rules::Function& function);
  void DeclareFacts(const egraph::FactSchema& schema);
  // For tables whose columns are all i64s. Without DeclareFacts a table has rows.
  void DeclareFacts(uint32_t op, uint32_t keys);
  void Load(uint32_t op, uint32_t keys, const TupleSet& tuples);
  TupleSet TuplesOf(uint32_t op, uint32_t keys);
  // Rules are numbered from 0.
  void AddRule(const rules::Rule& rule);

  // Checks the e-graph's invariants, which takes waits of its own.
  void ExpectSound();

  Executed Execute(const rules::Rule& block);
  // These two end with ExpectSound.
  Iteration Iterate(const Limits& limits = {}, const std::optional<BackOff>& back_off = std::nullopt);
  Iteration IterateOnly(std::span<const size_t> numbers);

  // An iteration of all rules under the default back-off, on a device that may stop. It is then undone.
  absl::Status TryIteration(AnyDevice& device);

  Found Search(const rules::Rule& query, uint64_t most = UINT64_MAX);
  std::vector<uint64_t> CountRows(uint32_t ops);
  std::vector<uint32_t> Representatives(const std::vector<uint32_t>& ids);
  uint64_t rows() const;
  uint64_t classes() const;
  uint64_t dead_rows() const;
  void Explain();
  uint32_t bans(size_t rule) const;
  std::string text(uint64_t string) const;

  Contents Read();
  // Of all that an export shows: the rows in their order, with the ids of their classes and literals, and the roots.
  uint64_t ExactDigest();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

class EngineTest : public KernelTest {
 protected:
  void SetUp() override {
    KernelTest::SetUp();
    egraph_ = std::make_unique<TestedEGraph>(*device_);
  }

  void TearDown() override {
    egraph_.reset();
    KernelTest::TearDown();
  }

  // Unlike Scaled, it gives a real GPU the full size.
  uint32_t UnlessSimulated(uint32_t size, uint32_t simulated) const {
    return backend_->traits().name == "cudasim" ? simulated : size;
  }

  std::unique_ptr<TestedEGraph> egraph_;
};

}  // namespace knaster::testing
