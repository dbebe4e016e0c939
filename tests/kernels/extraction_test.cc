#include "tests/reference/extraction.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <set>

#include "base/status_macros.h"
#include "kernels/egraph/store/literals.h"
#include "kernels/extraction/extract.h"
#include "tests/kernels/egraph_harness.h"

namespace knaster::testing {
namespace {

using Costs = std::vector<double>;
using reference::Choices;
using reference::DagCost;

struct Options {
  Costs op_costs;
  bool dag = false;
  bool with_terms = true;
  uint64_t variants = 0;
  std::optional<std::vector<uint64_t>> exact_op_costs;
  StopCheck stop;
};

struct Answer {
  Costs costs;
  Ids nodes;
  Ids variant_counts;
  double total_cost = 0;
  Ids eclass, row, op, children_len, children;
  std::vector<uint8_t> literal_type;
  std::vector<uint64_t> literal_bits;

  bool operator==(const Answer&) const = default;
};

// An e-graph, and what the reference needs of it.
struct Subject {
  egraph::EGraph egraph;
  reference::EGraph model;
  // Of the model's rows.
  Ids ordinals;
  Ids roots;
};

std::vector<Row> Priced(std::vector<Row> rows, const Costs& op_costs) {
  for (Row& row : rows) {
    if (row.op < op_costs.size() && !std::isnan(op_costs[row.op])) row.cost = op_costs[row.op];
  }
  return rows;
}

// Class i is a parent of class i - 1.
Batch Chain(uint32_t depth) {
  Batch chain{{{0, 0}}};
  for (uint32_t i = 1; i <= depth; ++i) chain.rows.push_back({i, 1, {i - 1}});
  return chain;
}

class ExtractionTest : public EGraphHarness {
 protected:
  absl::StatusOr<Answer> Extract(const egraph::EGraph& egraph, const Ids& roots, const Options& options = {},
                                 AnyDevice* on = nullptr) {
    extraction::Request request{
        {"roots", Up(roots)}, options.op_costs, options.dag, options.with_terms, options.variants};
    request.exact_op_costs = options.exact_op_costs;
    request.stop = options.stop;
    KNASTER_ASSIGN_OR_RETURN(const extraction::Extracted result, On(on != nullptr ? *on : *device_, [&](auto& device) {
                               return extraction::Extract(device, egraph, std::move(request));
                             }));
    const extraction::Terms& terms = result.terms;
    return Answer{Down(result.costs),       Down(result.nodes),       Down(result.variant_counts),
                  result.total_cost,        Down(terms.eclass),       Numbers(terms.row),
                  Down(terms.op),           Down(terms.children_len), Down(terms.children),
                  Down(terms.literal_type), Down(terms.literal_bits)};
  }

  Answer Extract(const Batch& batch, const Ids& roots, const Options& options = {}) {
    return Unwrap(Extract(Unwrap(Create(Pack(batch))), roots, options));
  }

  // With ties, zero costs, cycles, merged classes and classes without a term. Most children of a `deep` one lie just
  // below their parent, and its rows come from the top down.
  Subject RandomSubject(uint32_t classes, bool deep, const Costs& costs) {
    Batch batch;
    for (uint32_t id = 0; id < classes; ++id) {
      batch.classes.push_back(id * 3);
      for (uint32_t i = Below(16) == 0 ? 0 : 1 + Below(5); i > 0; --i) {
        const uint32_t arity = id < 3 ? 0 : std::array{deep ? 1 : 0, 1, 1, 1, 2, 2, 2, 4}[Below(8)];
        Row row{id * 3, Below(6), Ids(arity), costs[Below(costs.size())], Below(12) == 0};
        for (uint32_t& child : row.children) child = 3 * (deep && Below(6) > 0 ? id - 1 - Below(3) : Below(classes));
        batch.rows.push_back(row);
      }
    }
    if (deep) std::ranges::reverse(batch.rows);
    Subject subject{Unwrap(Create(Pack(batch)))};
    subject.model.Add(batch.rows, {}, batch.classes);
    const Pairs merges = RandomPairs(Below(3), batch.classes);
    const uint64_t rounds = Below(2);
    subject.model.Canonicalize(merges, rounds);
    CHECK_OK(Canonicalize(subject.egraph, {}, merges, rounds).status());
    subject.ordinals = Numbers(Export(subject.egraph).ordinal);
    subject.roots.resize(Below(4) == 0 ? classes : 1 + Below(3));
    for (uint32_t& root : subject.roots) root = 3 * Below(classes);
    return subject;
  }

  Subject RandomSubject(int trial, const Costs& costs) {
    return RandomSubject(3 + Below(trial % 4 < 2 ? 12 : Scaled(200, 80)), trial % 2 == 1, costs);
  }

  egraph::ExportedRows Export(const egraph::EGraph& egraph, std::optional<egraph::ClassList> classes = std::nullopt) {
    return Unwrap(
        On(*device_, [&](auto& device) { return egraph::ExportRows(device, egraph, std::move(classes), true); }));
  }

  // The model's row for each node. Each node must spell its row, have its children before it, and be in use.
  static std::vector<size_t> RowsOf(const Answer& answer, const Subject& subject) {
    std::vector<size_t> rows;
    std::set<uint32_t> used(answer.nodes.begin(), answer.nodes.end());
    auto child = answer.children.begin();
    for (uint32_t node = 0; node < answer.row.size(); ++node) {
      rows.push_back(std::ranges::find(subject.ordinals, answer.row[node]) - subject.ordinals.begin());
      const Row& row = subject.model.rows().at(rows.back());
      Ids children;
      for (uint32_t i = 0; i < answer.children_len[node]; ++i, ++child) {
        EXPECT_LT(*child, node);
        used.insert(*child);
        children.push_back(answer.eclass.at(*child));
      }
      EXPECT_EQ((Row{answer.eclass[node], answer.op[node], children, row.cost, row.subsumed}), row);
    }
    used.erase(kNone);
    EXPECT_EQ(used.size(), rows.size());
    EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), rows.size());
    return rows;
  }

  void ExpectBestVariants(const Subject& subject, const Options& options) {
    const std::vector<Row> rows = Priced(subject.model.rows(), options.op_costs);
    const reference::BestTrees best = reference::FindBestTrees(rows);
    Answer expected;
    std::vector<size_t> heads;
    for (const uint32_t id : subject.roots) {
      const uint32_t root = subject.model.Find(id);
      const bool has_term = best.costs.contains(root);
      if (has_term) expected.total_cost += best.costs.at(root);
      if (options.variants == 0) {
        expected.costs.push_back(has_term ? best.costs.at(root) : HUGE_VAL);
        heads.push_back(has_term ? best.choices.at(root) : kNone);
        continue;
      }
      std::vector<reference::Variant> variants = reference::Variants(rows, best, root);
      variants.resize(std::min(variants.size(), options.variants));
      expected.variant_counts.push_back(variants.size());
      for (const auto& [cost, row] : variants) {
        expected.costs.push_back(cost);
        heads.push_back(row);
      }
    }

    const Answer answer = Unwrap(Extract(subject.egraph, subject.roots, options));
    EXPECT_EQ(answer.costs, expected.costs);
    EXPECT_EQ(answer.variant_counts, expected.variant_counts);
    EXPECT_EQ(answer.total_cost, expected.total_cost);
    if (!options.with_terms) {
      EXPECT_EQ(answer, expected);
      return;
    }
    const std::vector<size_t> row_of = RowsOf(answer, subject);
    std::vector<size_t> found;
    for (const uint32_t node : answer.nodes) found.push_back(node == kNone ? kNone : row_of.at(node));
    EXPECT_EQ(found, heads);
    for (const uint32_t child : answer.children) EXPECT_EQ(row_of.at(child), best.choices.at(answer.eclass.at(child)));
  }

  Options RandomOptions() {
    Options options{.op_costs = Costs(Below(2) == 0 ? 0 : Below(8)), .with_terms = Below(6) > 0};
    for (double& cost : options.op_costs)
      cost = std::array{0.0, 2.0, 5.0, std::nan(""), std::nan(""), HUGE_VAL}[Below(6)];
    return options;
  }

  void Patch(egraph::EGraph& egraph, egraph::RowIndex index, uint32_t flag, uint64_t bits = 0) {
    egraph::Row row = device_->Read(egraph.rows.data() + index);
    row.shape |= flag;
    if (bits != 0) std::ranges::copy(std::array{Low(bits), High(bits)}, row.bits);
    device_->Write(std::span<const egraph::Row>(&row, 1), egraph.rows.data() + index);
  }
};

// In the last set, sums round, and a small cost is lost beside the large one.
Costs CostSet(int number) {
  return std::vector<Costs>{{1}, {0}, {0, 0, -0.0, 1, HUGE_VAL}, {1, 2, 3, 50}, {0.1, 0.2, 0.3, 1e17, 1e-3}}[number];
}

TEST_P(ExtractionTest, FindsTheReferencesTrees) {
  for (int trial = 0; trial < static_cast<int>(Scaled(200, 20)) && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    ExpectBestVariants(RandomSubject(trial, CostSet(trial % 5)), RandomOptions());
  }
}

TEST_P(ExtractionTest, FindsTheReferencesVariants) {
  for (int trial = 0; trial < static_cast<int>(Scaled(100, 10)) && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    Options options = RandomOptions();
    options.variants = std::array<uint64_t, 4>{1, 2, 3, UINT64_MAX}[Below(4)];
    ExpectBestVariants(RandomSubject(trial, CostSet(trial % 5)), options);
  }
}

// A cost has a large part and a small one. The order of sums is the same whether the large part counts in 2^53, where
// an f64 loses the small one, or in 2^30, where the reference is exact.
TEST_P(ExtractionTest, AddsIntegersExactly) {
  int compared = 0;
  int misled = 0;
  for (int trial = 0; trial < static_cast<int>(Scaled(200, 24)) && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const Subject subject = RandomSubject(trial, Costs{1});
    Options small{.variants = trial % 3 == 0 ? UINT64_MAX : 0};
    Options large = small;
    std::vector<uint64_t> exact;
    for (int op = 0; op < 6; ++op) {
      const uint64_t high = Below(4) > 0 ? 4 : 0;
      const uint64_t low = Below(4);
      small.op_costs.push_back(static_cast<double>((high << 30) + low));
      large.op_costs.push_back(static_cast<double>(exact.emplace_back((high << 53) + low)));
    }
    ExpectBestVariants(subject, small);
    const Answer expected = Unwrap(Extract(subject.egraph, subject.roots, small));
    if (std::ranges::any_of(expected.costs, [](double cost) { return cost >= 0x1p41 && cost != HUGE_VAL; })) continue;
    ++compared;
    misled += Unwrap(Extract(subject.egraph, subject.roots, large)).row != expected.row;
    large.exact_op_costs = exact;
    const Answer answer = Unwrap(Extract(subject.egraph, subject.roots, large));
    EXPECT_EQ(answer.row, expected.row);
    EXPECT_EQ(answer.nodes, expected.nodes);
  }
  EXPECT_GT(compared, 10);
  EXPECT_GT(misled, 0);
}

// As below, so that every way of settling has to add exactly.
TEST_P(ExtractionTest, AddsIntegersExactlyWhereClassesImproveAgainAndAgain) {
  const uint32_t depth = Scaled(2000, 200);
  Batch batch = Chain(depth);
  for (uint32_t id = 1; id <= depth; ++id) batch.rows.push_back({id, 2, {0}, 3.0 * id});
  std::ranges::reverse(batch.rows);
  const Answer answer = Extract(batch, {depth}, {.op_costs = {0x1p63}, .exact_op_costs = std::vector<uint64_t>()});
  EXPECT_EQ(answer.op.size(), depth + 1);
  EXPECT_EQ(std::ranges::count(answer.op, 1), depth);
}

// Every class has a leaf that is dearer than the way down, so each step of that way improves all classes above.
TEST_P(ExtractionTest, FindsTheReferencesTreesWhereClassesImproveAgainAndAgain) {
  for (int trial = 0; trial < static_cast<int>(Scaled(4, 1)); ++trial) {
    Batch batch;
    for (uint32_t id = 300; id > 0; --id) {
      batch.rows.push_back({id, 0, {}, 10.0 * id + Below(5)});
      batch.rows.push_back({id, 1, {id - 1}, 1.0 * Below(3)});
      if (Below(4) == 0) batch.rows.push_back({id, 2, {Below(300), Below(4), 0}, 1.0 * Below(600)});
    }
    batch.rows.push_back({0, 0, {}, 0});
    Subject subject{Unwrap(Create(Pack(batch))), {}, Ids(batch.rows.size()), {300, 150, Below(300)}};
    subject.model.Add(batch.rows);
    std::iota(subject.ordinals.begin(), subject.ordinals.end(), 0);
    ExpectBestVariants(subject, {.variants = trial % 2 * uint64_t{3}});
  }
}

// Costs are whole numbers, so that sums are exact in any order.
TEST_P(ExtractionTest, NoChangeOfOneRowImprovesTheDag) {
  const std::unique_ptr<Backend> serial = Unwrap(NewCpuBackend({.threads = 1}));
  int improved = 0;
  for (int trial = 0; trial < static_cast<int>(Scaled(120, 16)) && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const std::mt19937_64 seed = random_;
    const Subject subject = RandomSubject(3 + Below(60), trial % 4 > 0, CostSet(std::array{0, 2, 3}[trial % 3]));
    const std::vector<Row>& rows = subject.model.rows();
    const Choices trees = reference::FindBestTrees(rows).choices;
    const Answer answer = Unwrap(Extract(subject.egraph, subject.roots, {.dag = true}));
    Choices choices = trees;
    const std::vector<size_t> row_of = RowsOf(answer, subject);
    for (const size_t row : row_of) choices[rows[row].eclass] = row;
    EXPECT_EQ(std::set(answer.eclass.begin(), answer.eclass.end()).size(), answer.eclass.size());

    Ids roots;
    for (size_t i = 0; i < subject.roots.size(); ++i) {
      const uint32_t root = subject.model.Find(subject.roots[i]);
      EXPECT_EQ(answer.costs[i], DagCost(rows, choices, {root}).value_or(HUGE_VAL));
      EXPECT_EQ(answer.nodes[i] == kNone ? kNone : answer.eclass[answer.nodes[i]], trees.contains(root) ? root : kNone);
      if (trees.contains(root)) roots.push_back(root);
    }
    const auto no_root_loses = [&](const Choices& tried) {
      return std::ranges::all_of(roots, [&](uint32_t root) {
        return DagCost(rows, tried, {root}).value_or(HUGE_VAL) <= DagCost(rows, trees, {root});
      });
    };
    EXPECT_TRUE(no_root_loses(choices));
    EXPECT_EQ(answer.total_cost, DagCost(rows, choices, roots));
    EXPECT_LE(answer.total_cost, DagCost(rows, trees, roots));
    improved += answer.total_cost < DagCost(rows, trees, roots);

    // The answer does not show the rows of unused classes, so only changes that need none of them can be tried.
    for (size_t row = 0; row < rows.size(); ++row) {
      Choices tried;
      for (const size_t own : row_of) tried[rows[own].eclass] = own;
      tried[rows[row].eclass] = row;
      EXPECT_FALSE(DagCost(rows, tried, roots).value_or(HUGE_VAL) < answer.total_cost && no_root_loses(tried)) << row;
    }

    // The heuristic too has one answer on every device.
    std::unique_ptr<AnyDevice> own = std::exchange(device_, serial->NewDevice(nullptr));
    random_ = seed;
    const Subject again = RandomSubject(3 + Below(60), trial % 4 > 0, CostSet(std::array{0, 2, 3}[trial % 3]));
    EXPECT_EQ(Unwrap(Extract(again.egraph, again.roots, {.dag = true})), answer);
    device_ = std::move(own);
  }
  EXPECT_GT(improved, 0);
}

TEST_P(ExtractionTest, SharesASubtermThatATreeWouldPayForTwice) {
  const Batch batch{{{0, 0, {}, 10}, {1, 1, {}, 15}, {2, 2, {0, 0}}, {2, 3, {1}}}};
  EXPECT_EQ(Extract(batch, {2}).costs, Costs{16});
  EXPECT_EQ(Extract(batch, {2}, {.dag = true}).costs, Costs{11});
}

TEST_P(ExtractionTest, OneRootPaysForAnotherOnlyUnderACommonParent) {
  const Batch batch{{{0, 0, {}, 10}, {1, 1, {}, 5}, {1, 2, {0}}, {2, 3, {0, 1}, 0}}};
  const Answer apart = Extract(batch, {0, 1}, {.dag = true});
  EXPECT_EQ(apart.costs, (Costs{10, 5}));
  EXPECT_EQ(apart.total_cost, 15);
  EXPECT_EQ(Extract(batch, {2}, {.dag = true}).total_cost, 11);
}

TEST_P(ExtractionTest, ATreeTooCostlyForADoubleIsStillATerm) {
  Batch batch = Chain(1100);
  for (Row& row : batch.rows) row.children.resize(2 * row.children.size(), row.eclass - 1);
  const Answer tree = Extract(batch, {1100, 1100});
  EXPECT_EQ(tree.costs, (Costs{DBL_MAX, DBL_MAX}));
  EXPECT_EQ(tree.total_cost, DBL_MAX);
  EXPECT_EQ(tree.row.size(), 1101);
  EXPECT_EQ(Extract(batch, {1100}, {.dag = true}).costs, Costs{1101});
}

// Each launch, a Loop too, does bounded work, so their number shows a quadratic algorithm without a clock.
TEST_P(ExtractionTest, TheWorkOnAChainIsLinear) {
  for (const bool with_leaves : {false, true}) {
    const auto launches = [&](uint32_t depth) {
      Batch batch = Chain(depth);
      for (uint32_t id = 1; with_leaves && id <= depth; ++id) batch.rows.push_back({id, 2, {}, 3.0 * id});
      std::ranges::reverse(batch.rows);
      const egraph::EGraph egraph = Unwrap(Create(Pack(batch)));
      const uint64_t before = device_->counters().launches;
      const Answer answer = Unwrap(Extract(egraph, {depth}));
      EXPECT_EQ(answer.costs, Costs{depth + 1.0});
      EXPECT_EQ(answer.row.size(), depth + 1);
      return device_->counters().launches - before;
    };
    EXPECT_LE(launches(Scaled(100'000, 1000)), 20 * launches(Scaled(10'000, 100)));
  }
}

TEST_P(ExtractionTest, TheDagSearchEndsAtItsBudget) {
  const uint32_t depth = Scaled(100'000, 300);
  Batch batch = Chain(depth);
  for (uint32_t id = 1; id <= depth; ++id) batch.rows.push_back({id, 2, {}, 3.0 * id});
  EXPECT_EQ(Extract(batch, {depth}, {.dag = true}).costs, Costs{depth + 1.0});
}

TEST_P(ExtractionTest, ValuesAreLeavesAndFunctionsAreNoTerms) {
  using egraph::Type;
  const uint32_t i64 = egraph::OpOf(Type::kI64);
  const uint64_t bits = 0xFFFF'FFFF'0000'0007;
  // The function maps the literal 0 to class 2 and, with a merge to come, to class 3 too.
  egraph::EGraph egraph = Unwrap(Create(Pack(
      Batch{{{0, i64, {}, 9}, {1, egraph::OpOf(Type::kF64)}, {2, 0, {0, 1}, 5}, {2, 1, {0}, -1}, {3, 1, {0}, -1}}})));
  Patch(egraph, egraph::RowIndex{0}, egraph::Row::kLiteral);
  Patch(egraph, egraph::RowIndex{1}, egraph::Row::kLiteral, bits);
  for (const uint32_t row : {3, 4}) Patch(egraph, egraph::RowIndex{row}, egraph::Row::kFunction);

  const Answer answer = Unwrap(Extract(egraph, {2, 3}, {.variants = 5}));
  EXPECT_EQ(answer.costs, Costs{7});
  EXPECT_EQ(answer.variant_counts, (Ids{1, 0}));
  EXPECT_EQ(answer.literal_type, (std::vector<uint8_t>{3, 4, 0}));
  EXPECT_EQ(answer.literal_bits, (std::vector<uint64_t>{0, bits, 0}));

  const egraph::ExportedRows all = Export(egraph);
  EXPECT_EQ(Down(all.literal_type), (std::vector<uint8_t>{3, 4, 0, 0, 0}));
  EXPECT_EQ(Down(all.literal_bits), (std::vector<uint64_t>{0, bits, 0, 0, 0}));
  EXPECT_EQ(Down(all.is_function), (std::vector<uint8_t>{0, 0, 0, 1, 1}));
  const egraph::ExportedRows members = Export(egraph, egraph::ClassList{"classes", Up(Ids{2, 3})});
  EXPECT_EQ(Numbers(members.ordinal), Ids{2});
  EXPECT_TRUE(members.literal_type.empty() && members.is_function.empty());
  On(*device_, [&](auto& device) {
    EXPECT_EQ(Unpack(Unwrap(egraph::FindEquivalences(device, egraph))), Pairs{});
    const egraph::FoundRows found =
        Unwrap(egraph::LookUpRows(device, egraph, {Up(Ids{i64, 1}), Up(Ids{0, 1}), {"children", Up(Ids{0})}}));
    EXPECT_EQ(Down(found.found), (std::vector<uint8_t>{0, 1}));
    EXPECT_EQ(Down(found.classes), Ids{2});
  });
}

TEST_P(ExtractionTest, NeedsNoRowsAndNoRoots) {
  for (const Options& options : {Options{}, Options{.dag = true}, Options{.variants = 2}}) {
    EXPECT_EQ(Extract(Batch{}, {}, options), Answer{});
    const Answer answer = Extract(Batch{.classes = {7}}, {7}, options);
    EXPECT_EQ(answer, options.variants > 0 ? Answer{.variant_counts = {0}} : (Answer{{HUGE_VAL}, {kNone}}));
  }
}

TEST_P(ExtractionTest, NamesWhatIsWrong) {
  const egraph::EGraph egraph = Unwrap(Create(Pack(Batch{{{0, 0}, {1, 1, {0}, -2.5}, {2, 1, {1}, -1}}})));
  EXPECT_REFUSAL(Extract(egraph, {0}).status(), kInvalidArgument, "row 1 has the negative cost -2.5");
  EXPECT_REFUSAL(Extract(egraph, {0}, {.op_costs = {1, -4}}).status(), kInvalidArgument, "op 1 has the negative cost");
  EXPECT_REFUSAL(Extract(egraph, {0, 9}).status(), kNotFound, "roots[1]: the e-graph has no class 9");
  EXPECT_REFUSAL(Extract(egraph, {0}, {.dag = true, .variants = 1}).status(), kInvalidArgument, "variants");
  EXPECT_EQ(Unwrap(Extract(egraph, {2}, {.op_costs = {NAN, 4}})).costs, Costs{9});
  On(*device_, [&](auto& device) {
    const auto describe = [](egraph::RowIndex row) { return " of " + std::to_string(row + 2); };
    EXPECT_REFUSAL(extraction::Extract(device, egraph, {.describe_row = describe}).status(), kInvalidArgument,
                   "row 1 of 3 has");
  });
}

TEST_P(ExtractionTest, StopsAtAnyPoint) {
  Batch batch = Chain(150);
  for (uint32_t id = 1; id <= 150; ++id) batch.rows.push_back({id, 2, {}, 3.0 * id});
  batch.rows.insert(batch.rows.end(), {{151, 3, {150, 150}}, {151, 4, {}, 200}});
  std::ranges::reverse(batch.rows);
  const egraph::EGraph egraph = Unwrap(Create(Pack(batch)));
  for (const Options& options : {Options{.dag = true}, Options{.variants = 2}}) {
    const Answer expected = Unwrap(Extract(egraph, {151, 3}, options));
    for (uint64_t poll = 0; !HasFailure(); poll += 1 + poll / Scaled(200, 2)) {
      const absl::StatusOr<Answer> answer = Extract(egraph, {151, 3}, options, DeviceThatStopsAt(poll).get());
      if (answer.ok()) {
        EXPECT_EQ(*answer, expected);
        EXPECT_GT(poll, 10);
        break;
      }
      EXPECT_TRUE(absl::IsCancelled(answer.status())) << answer.status();
    }
  }
}

TEST_P(ExtractionTest, HeedsTheRequestsOwnStop) {
  Batch batch = Chain(150);
  batch.rows.insert(batch.rows.end(), {{151, 3, {150, 150}}, {151, 4, {}, 200}});
  std::ranges::reverse(batch.rows);
  const egraph::EGraph egraph = Unwrap(Create(Pack(batch)));
  const auto polls_of = [&](Options options) {
    const Answer expected = Unwrap(Extract(egraph, {151, 3}, options));
    for (int allowed = 0;; allowed += 1 + allowed / static_cast<int>(Scaled(200, 4))) {
      int polls = 0;
      options.stop = [&] { return ++polls > allowed ? absl::AbortedError("late") : absl::OkStatus(); };
      const absl::StatusOr<Answer> answer = Extract(egraph, {151, 3}, options, DeviceThatStopsAt(UINT64_MAX).get());
      if (answer.ok()) {
        EXPECT_EQ(*answer, expected);
        return polls;
      }
      EXPECT_EQ(answer.status(), absl::AbortedError("late"));
    }
  };
  const int of_trees = polls_of({});
  EXPECT_GT(of_trees, 8);
  EXPECT_GT(polls_of({.dag = true}), of_trees);
}

TEST_P(ExtractionTest, ASmallPartOfALargeEGraphGivesWhatItWouldAlone) {
  for (uint32_t trial = 0; trial < Scaled(12, 3); ++trial) {
    Batch batch = RandomBatch(30, {}, 20, /*sparse=*/false, /*attributes=*/false);
    for (Row& row : batch.rows) row.cost = 1 + Below(3);
    const Options options{.dag = trial % 3 == 1, .variants = trial % 3 == 2 ? 4U : 0U};
    const Ids roots = {Below(20), Below(20)};
    const Answer alone = Extract(batch, roots, options);
    for (uint32_t id = 20; id < 12'000; ++id) batch.rows.push_back({id, 1, {id - 1, Below(20)}});
    const egraph::EGraph egraph = Unwrap(Create(Pack(batch)));
    EXPECT_EQ(Unwrap(Extract(egraph, roots, options)), alone);
    const auto device = backend_->NewDevice(nullptr);
    const Reservation ballast = LeaveOnly(backend_->budget(), 48 << 10);
    EXPECT_EQ(Unwrap(Extract(egraph, roots, options, device.get())), alone) << "memory follows the part";
  }
}

KNASTER_KERNEL_SUITE(ExtractionTest);

}  // namespace
}  // namespace knaster::testing
