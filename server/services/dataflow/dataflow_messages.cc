#include "server/services/dataflow/dataflow_messages.h"

#include <utility>

#include "server/text/quote.h"

namespace knaster::server {
namespace {

using dataflow::ProblemColumns;

constexpr std::pair<const char*, Buffer<uint32_t> ProblemColumns::*> kColumns[] = {
    {"problem.node_counts", &ProblemColumns::node_counts},
    {"problem.local_fact_counts", &ProblemColumns::local_fact_counts},
    {"problem.entries", &ProblemColumns::entries},
    {"problem.exits", &ProblemColumns::exits},
    {"problem.edges", &ProblemColumns::edges},
    {"problem.calls", &ProblemColumns::calls},
    {"problem.flows", &ProblemColumns::flows},
    {"problem.kills", &ProblemColumns::kills},
    {"problem.seeds", &ProblemColumns::seeds},
};

absl::Status AddEach(const Strings& names, const char* path, absl::FunctionRef<absl::Status(std::string_view)> add) {
  for (int i = 0; i < names.size(); ++i) {
    if (const absl::Status status = add(names[i]); !status.ok()) return AtEntry(path, i, status);
  }
  return absl::OkStatus();
}

absl::Status AddFactNames(const v1::DataflowProblem& message, ProblemNames& names) {
  constexpr char kGlobals[] = "problem.global_names";
  constexpr char kLocals[] = "problem.local_fact_names";
  if (message.global_names().empty() && message.local_fact_names().empty()) return absl::OkStatus();
  KNASTER_RETURN_IF_ERROR(
      CheckExactlyOnePer("global", message.global_count(), message.global_names().size(), kGlobals));
  KNASTER_RETURN_IF_ERROR(
      CheckExactlyOnePer("local fact", names.local_fact_count(), message.local_fact_names().size(), kLocals));
  KNASTER_RETURN_IF_ERROR(
      AddEach(message.global_names(), kGlobals, [&](std::string_view name) { return names.AddGlobal(name); }));
  return AddEach(message.local_fact_names(), kLocals, [&](std::string_view name) { return names.AddLocalFact(name); });
}

std::function<std::string(uint32_t)> QuoterOf(const NameTable& table) {
  if (table.size() == 0) return nullptr;
  return [&table](uint32_t id) {
    const std::optional<std::string> name = table.NameOf(id);
    return name.has_value() ? Quote(*name) : absl::StrCat(id);
  };
}

// There is one name for each node.
absl::StatusOr<std::vector<uint32_t>> FactsNamed(const Strings& facts, const std::vector<uint32_t>& nodes,
                                                 const std::string& path, const ProblemNames& names) {
  std::vector<uint32_t> ids;
  for (const std::string& name : facts) {
    const uint32_t node = nodes[ids.size()];
    if (node >= names.node_count()) {
      return absl::NotFoundError(absl::StrCat(path, ".nodes[", ids.size(), "]: there is no node ", node));
    }
    const uint32_t procedure = names.ProcedureOf(node);
    const std::optional<uint32_t> fact = names.FactNamed(procedure, name);
    if (!fact.has_value()) {
      return absl::NotFoundError(absl::StrCat(path, ".facts.names[", ids.size(), "]: there is no fact ", Quote(name),
                                              " in procedure ", Quote(Spelling{names.procedures}.NameOf(procedure)),
                                              ", which has node ", Quote(Spelling{names.nodes}.NameOf(node))));
    }
    ids.push_back(*fact);
  }
  return ids;
}

v1::WitnessMove ToProto(dataflow::Move move) {
  switch (move) {
    case dataflow::Move::kSeed:
      return v1::WITNESS_MOVE_SEED;
    case dataflow::Move::kEdge:
      return v1::WITNESS_MOVE_EDGE;
    case dataflow::Move::kCall:
      return v1::WITNESS_MOVE_CALL;
    case dataflow::Move::kReturn:
      return v1::WITNESS_MOVE_RETURN;
    case dataflow::Move::kFoldedCall:
      return v1::WITNESS_MOVE_FOLDED_CALL;
  }
  return v1::WITNESS_MOVE_UNSPECIFIED;
}

}  // namespace

ProblemColumns TakeProblemColumns(Call& call, const v1::DataflowProblem& message) {
  ProblemColumns columns{.global_count = message.global_count(), .backward = message.backward()};
  for (const auto& [path, column] : kColumns) columns.*column = call.columns().Take<uint32_t>(path);
  return columns;
}

absl::StatusOr<std::shared_ptr<const ProblemNames>> TakeProblemNames(Call& call, const v1::DataflowProblem& message,
                                                                     const ProblemColumns& columns) {
  const uint64_t procedures = columns.node_counts.size();
  KNASTER_RETURN_IF_ERROR(
      CheckExactlyOnePer("procedure", procedures, columns.local_fact_counts.size(), "problem.local_fact_counts"));
  auto names = std::make_shared<ProblemNames>(call.state().host.budget());
  KNASTER_RETURN_IF_ERROR(names->SetCounts(columns.global_count, call.device().Download(columns.node_counts),
                                           call.device().Download(columns.local_fact_counts)));
  KNASTER_RETURN_IF_ERROR(call.device().status());
  KNASTER_RETURN_IF_ERROR(
      CheckOnePer("procedure", procedures, message.procedure_names().size(), "problem.procedure_names"));
  KNASTER_RETURN_IF_ERROR(CheckOnePer("node", names->node_count(), message.node_names().size(), "problem.node_names"));
  KNASTER_RETURN_IF_ERROR(
      AddNames(*names->procedures, message.procedure_names(), "problem.procedure_names", std::identity()));
  KNASTER_RETURN_IF_ERROR(AddNames(*names->nodes, message.node_names(), "problem.node_names", std::identity()));
  KNASTER_RETURN_IF_ERROR(AddFactNames(message, *names));
  return names;
}

void AddProblem(Call& call, const ResidentProblem& resident, bool with_names, v1::DataflowProblem& message) {
  const ProblemColumns& columns = resident.problem->columns;
  message.set_global_count(columns.global_count);
  message.set_backward(columns.backward);
  message.set_unbalanced_returns(resident.unbalanced_returns);
  Reply& reply = call.reply();
  for (const auto& [path, column] : kColumns) reply.AddColumn(path, {resident.problem, columns.*column});
  if (!with_names) return;
  const std::shared_ptr<const ProblemNames> names = resident.names;
  reply.AddAllNames("problem.procedure_names", names->procedures);
  reply.AddAllNames("problem.node_names", names->nodes);
  if (!names->has_fact_names()) return;
  reply.AddTexts("problem.global_names", columns.global_count,
                 [names](uint64_t index, uint64_t /*key*/) { return names->NameOfFact(0, index + 1); });
  reply.AddTexts("problem.local_fact_names", names->local_fact_count(),
                 [names](uint64_t index, uint64_t /*key*/) { return names->NameOfLocalFact(index); });
}

dataflow::Spellings SpellingsOf(const ProblemNames& names) {
  return {.node = QuoterOf(*names.nodes), .procedure = QuoterOf(*names.procedures)};
}

Naming NodeNaming(const ProblemNames& names) { return {"node", {names.nodes}, names.node_count()}; }

absl::StatusOr<Buffer<uint32_t>> TakeNodeFacts(Call& call, const v1::NodeFacts& pairs, const std::string& path,
                                               const ProblemNames& names) {
  AnyDevice& device = call.device();
  KNASTER_ASSIGN_OR_RETURN(const Buffer<uint32_t> node_ids,
                           TakeIds(call, pairs.nodes(), path + ".nodes", NodeNaming(names)));
  // A fact's name depends on its node, so any stands for 0 until the lists are known to match.
  const Naming any_name = {.noun = "fact", .alias = [](std::string_view /*name*/) { return 0; }};
  KNASTER_ASSIGN_OR_RETURN(const Buffer<uint32_t> fact_ids, TakeIds(call, pairs.facts(), path + ".facts", any_name));
  KNASTER_RETURN_IF_ERROR(CheckExactlyOnePer("node", node_ids.size(), fact_ids.size(), path + ".facts"));
  const std::vector<uint32_t> nodes = device.Download(node_ids);
  std::vector<uint32_t> facts = device.Download(fact_ids);
  KNASTER_RETURN_IF_ERROR(device.status());
  if (!pairs.facts().names().empty()) {
    KNASTER_ASSIGN_OR_RETURN(facts, FactsNamed(pairs.facts().names(), nodes, path, names));
  }
  std::vector<uint32_t> tuples;
  tuples.reserve(2 * nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) tuples.insert(tuples.end(), {nodes[i], facts[i]});
  return device.Upload<uint32_t>(tuples);
}

void AddNodeFacts(Call& call, const std::string& path, dataflow::Pairs pairs, v1::IdFormat format,
                  const std::shared_ptr<const ProblemNames>& names) {
  const SharedBytes nodes = std::move(pairs.nodes);
  AddIds(call, path + ".nodes", nodes, format, {names->nodes});
  if (format != v1::ID_FORMAT_NAMES) return AddIds(call, path + ".facts", std::move(pairs.facts), format, {});
  call.reply().AddPairTexts(path + ".facts.names", nodes, std::move(pairs.facts),
                            [names](uint64_t /*index*/, uint64_t pair) {
                              return names->NameOfFact(names->ProcedureOf(pair >> 32), static_cast<uint32_t>(pair));
                            });
}

void AddWitnesses(Call& call, const std::vector<dataflow::Witness>& witnesses, v1::IdFormat format,
                  const std::shared_ptr<const ProblemNames>& names) {
  AnyDevice& device = call.device();
  std::vector<uint32_t> counts;
  counts.reserve(witnesses.size());
  for (const dataflow::Witness& witness : witnesses) counts.push_back(witness.size());
  const auto column = [&](absl::FunctionRef<uint32_t(const dataflow::WitnessStep&)> field) {
    std::vector<uint32_t> values;
    for (const dataflow::Witness& witness : witnesses) {
      for (const dataflow::WitnessStep& step : witness) values.push_back(field(step));
    }
    return device.Upload<uint32_t>(values);
  };
  call.reply().AddValues("witnesses.step_counts", device.Upload<uint32_t>(counts));
  AddNodeFacts(call, "witnesses.steps",
               {column([](const auto& step) { return step.node; }), column([](const auto& step) { return step.fact; })},
               format, names);
  call.reply().AddValues("witnesses.moves", column([](const auto& step) { return ToProto(step.move); }));
}

}  // namespace knaster::server
