#include "tests/kernels/rules/engine_fixture.h"

#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "base/status_macros.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/store/marks.h"

namespace knaster::testing {
namespace {

// An export, on the host. A column that no row needs is empty.
struct Exported {
  Exported(AnyDevice& device, const egraph::EGraph& egraph) {
    const egraph::ExportedRows rows =
        Unwrap(On(device, [&](auto& on) { return egraph::ExportRows(on, egraph, std::nullopt, false); }));
    eclass = device.Download(rows.columns.eclass);
    op = device.Download(rows.columns.op);
    arity = device.Download(rows.columns.children_len);
    children = device.Download(rows.columns.children);
    subsumed = device.Download(rows.columns.subsumed);
    literal_type = device.Download(rows.literal_type);
    literal_bits = device.Download(rows.literal_bits);
    roots = device.Download(
        Unwrap(On(device, [&](auto& on) { return egraph::ExportRoots(on, egraph, 0, egraph.extent.roots); })));
  }

  bool IsLiteral(size_t row) const { return !literal_type.empty() && literal_type[row] != 0; }

  std::vector<uint32_t> eclass, op, arity, children, roots;
  std::vector<uint8_t> subsumed, literal_type;
  std::vector<uint64_t> literal_bits;
};

egraph::EGraph Upload(AnyDevice& device, std::span<const TestedEGraph::PlainRow> rows) {
  std::vector<uint32_t> eclass, op, arity, children;
  std::vector<double> cost;
  for (const TestedEGraph::PlainRow& row : rows) {
    eclass.push_back(row.eclass);
    op.push_back(row.op);
    arity.push_back(row.children.size());
    children.insert(children.end(), row.children.begin(), row.children.end());
    cost.push_back(row.cost);
  }
  egraph::Additions additions;
  additions.rows.eclass = device.Upload<uint32_t>(eclass);
  additions.rows.op = device.Upload<uint32_t>(op);
  additions.rows.children_len = device.Upload<uint32_t>(arity);
  additions.rows.children = device.Upload<uint32_t>(children);
  additions.rows.cost = device.Upload<double>(cost);
  return Unwrap(On(device, [&](auto& on) { return egraph::Create(on, std::move(additions)); }));
}

std::vector<rules::RuleState*> PointersTo(std::vector<rules::RuleState>& states) {
  std::vector<rules::RuleState*> pointers(states.size());
  std::iota(pointers.begin(), pointers.end(), states.data());
  return pointers;
}

}  // namespace

struct TestedEGraph::State {
  void ExpectSound() {
    EXPECT_OK(On(device, [&](auto& on) { return CheckInvariants(on, egraph); }));
    EXPECT_EQ(egraph.extent.duplicates, 0);
  }

  Iteration Iterate(std::span<rules::RuleState* const> chosen, const Limits& limits,
                    const std::optional<BackOff>& back_off) {
    Iteration iteration = Unwrap(engine->Iterate(chosen, limits, back_off));
    ExpectSound();
    return iteration;
  }

  AnyDevice& device;
  MemoryBudget host_budget{1 << 30, ""};
  egraph::EGraph egraph;
  rules::Database database{host_budget};
  std::unique_ptr<rules::Engine> engine;
  std::vector<rules::RuleState> rules;
};

TestedEGraph::TestedEGraph(AnyDevice& device, std::span<const PlainRow> rows) : state_(new State{device}) {
  if (!rows.empty()) state_->egraph = Upload(device, rows);
  Reopen();
}

TestedEGraph::~TestedEGraph() = default;

void TestedEGraph::Reopen() {
  state_->engine.reset();
  On(state_->device, [&](auto& on) { Consolidate(on, state_->egraph); });
  FreeScratch(state_->egraph);
  state_->engine = rules::Engine::Open(state_->device, state_->egraph, state_->database);
  EXPECT_FALSE(Unwrap(state_->engine->RestoreCongruence()).has_value());
}

void TestedEGraph::Declare(const rules::Function& function) {
  state_->database.AddFunction(std::make_shared<rules::Function>(function));
}

void TestedEGraph::AddRule(const rules::Rule& rule) { state_->rules.push_back({std::make_shared<rules::Rule>(rule)}); }

void TestedEGraph::ExpectSound() { state_->ExpectSound(); }

Executed TestedEGraph::Execute(const rules::Rule& block) { return Unwrap(state_->engine->Execute(block)); }

Iteration TestedEGraph::Iterate(const Limits& limits, const std::optional<BackOff>& back_off) {
  return state_->Iterate(PointersTo(state_->rules), limits, back_off);
}

Iteration TestedEGraph::IterateOnly(std::span<const size_t> numbers) {
  std::vector<rules::RuleState*> chosen;
  for (const size_t number : numbers) chosen.push_back(&state_->rules[number]);
  return state_->Iterate(chosen, {}, std::nullopt);
}

absl::Status TestedEGraph::TryIteration(AnyDevice& device) {
  egraph::EGraph& egraph = state_->egraph;
  const egraph::Mark mark = On(state_->device, [&](auto& on) { return TakeMark(on, egraph); });
  const rules::Database::Mark database = state_->database.TakeMark();
  const uint64_t digest = ExactDigest();
  std::vector<rules::RuleState> states = state_->rules;
  const absl::Status status =
      rules::Engine::Open(device, egraph, state_->database)->Iterate(PointersTo(states), {}, BackOff{}).status();
  On(device, [&](auto& on) { Undo(on, egraph, mark); });
  state_->database.Undo(database);
  KeepJournalFor(device, egraph, nullptr);
  ExpectSound();
  EXPECT_EQ(ExactDigest(), digest);
  return status;
}

TestedEGraph::Found TestedEGraph::Search(const rules::Rule& query, uint64_t most) {
  const rules::Matches matches = Unwrap(state_->engine->Search(query, most, {}));
  return {matches.count, state_->device.Download(matches.values)};
}

std::vector<uint64_t> TestedEGraph::CountRows(uint32_t ops) {
  std::vector<uint32_t> all(ops);
  std::iota(all.begin(), all.end(), 0);
  return Unwrap(state_->engine->CountRows(all));
}

std::vector<uint32_t> TestedEGraph::Representatives(const std::vector<uint32_t>& ids) {
  AnyDevice& device = state_->device;
  return device.Download(Unwrap(On(device, [&](auto& on) {
    return egraph::FindRepresentatives(on, state_->egraph, {"ids", device.Upload<uint32_t>(ids)});
  })));
}

uint64_t TestedEGraph::rows() const { return state_->engine->size().rows; }
uint64_t TestedEGraph::classes() const { return state_->engine->size().classes; }
uint64_t TestedEGraph::dead_rows() const { return state_->egraph.extent.rows - state_->egraph.extent.live_rows; }
uint32_t TestedEGraph::bans(size_t rule) const { return state_->rules[rule].clock.bans; }
std::string TestedEGraph::text(uint64_t string) const { return std::string((*state_->database.strings)[string]); }

Contents TestedEGraph::Read() {
  const Exported exported(state_->device, state_->egraph);
  absl::flat_hash_map<uint32_t, Value> literals;
  for (size_t i = 0; i < exported.op.size(); ++i) {
    if (!exported.IsLiteral(i)) continue;
    literals[exported.eclass[i]] = {static_cast<rules::Type>(exported.literal_type[i]), exported.literal_bits[i]};
  }
  const auto value_of = [&](uint32_t id) { return literals.contains(id) ? literals.at(id) : Class(id); };
  Contents contents;
  contents.rows.reserve(exported.op.size());
  auto child = exported.children.begin();
  for (size_t i = 0; i < exported.op.size(); ++i) {
    Contents::Row row{exported.op[i], {}, value_of(exported.eclass[i])};
    for (uint32_t left = exported.arity[i]; left > 0; --left) row.children.push_back(value_of(*child++));
    row.subsumed = !exported.subsumed.empty() && exported.subsumed[i] != 0;
    if (!exported.IsLiteral(i)) contents.rows.push_back(std::move(row));
  }
  for (const uint32_t root : exported.roots) contents.roots.push_back(value_of(root));
  return contents;
}

uint64_t TestedEGraph::ExactDigest() {
  const Exported all(state_->device, state_->egraph);
  uint64_t digest = 0;
  const auto fold = [&](const auto&... columns) {
    ((digest = std::accumulate(columns.begin(), columns.end(), Fold(digest, columns.size()), Fold)), ...);
  };
  fold(all.eclass, all.op, all.arity, all.children, all.subsumed, all.literal_type, all.literal_bits, all.roots);
  return digest;
}

}  // namespace knaster::testing
