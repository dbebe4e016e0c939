#include "server/catalog/resident_problem.h"
#include "server/codec/columns.h"
#include "server/codec/headers.pb.h"
#include "server/codec/kinds.h"
#include "server/codec/names.h"

namespace knaster::server {
namespace {

using dataflow::ProblemColumns;

constexpr std::string_view kProblemHeader = "dataflow.header";
constexpr std::pair<std::string_view, Buffer<uint32_t> ProblemColumns::*> kColumns[] = {
    {"dataflow.node_counts", &ProblemColumns::node_counts},
    {"dataflow.local_fact_counts", &ProblemColumns::local_fact_counts},
    {"dataflow.entries", &ProblemColumns::entries},
    {"dataflow.exits", &ProblemColumns::exits},
    {"dataflow.edges", &ProblemColumns::edges},
    {"dataflow.calls", &ProblemColumns::calls},
    {"dataflow.flows", &ProblemColumns::flows},
    {"dataflow.kills", &ProblemColumns::kills},
    {"dataflow.seeds", &ProblemColumns::seeds},
};
constexpr std::string_view kProcedureNames = "names.procedures";
constexpr std::string_view kProblemNodeNames = "names.nodes";
constexpr std::string_view kGlobalNames = "names.globals";
constexpr std::string_view kLocalNames = "names.local_facts";

absl::StatusOr<std::shared_ptr<const ProblemNames>> ReadProblemNames(AnyDevice& device, MemoryBudget& host_budget,
                                                                     const storage::SectionReader& reader,
                                                                     const ProblemColumns& columns) {
  auto names = std::make_shared<ProblemNames>(host_budget);
  KNASTER_RETURN_IF_ERROR(names->SetCounts(columns.global_count, device.Download(columns.node_counts),
                                           device.Download(columns.local_fact_counts)));
  KNASTER_RETURN_IF_ERROR(ReadNames(device, reader, kProcedureNames, *names->procedures));
  KNASTER_RETURN_IF_ERROR(CheckNoneOrAll(kProcedureNames, names->procedures->size(), columns.node_counts.size()));
  KNASTER_RETURN_IF_ERROR(ReadNames(device, reader, kProblemNodeNames, *names->nodes));
  KNASTER_RETURN_IF_ERROR(CheckNoneOrAll(kProblemNodeNames, names->nodes->size(), names->node_count()));
  const auto add_global = [&](std::string_view name) { return names->AddGlobal(name); };
  const auto add_local = [&](std::string_view name) { return names->AddLocalFact(name); };
  KNASTER_ASSIGN_OR_RETURN(const uint64_t globals, ReadNames(device, reader, kGlobalNames, add_global));
  KNASTER_ASSIGN_OR_RETURN(const uint64_t locals, ReadNames(device, reader, kLocalNames, add_local));
  if (names->has_fact_names() && (globals != columns.global_count || locals != names->local_fact_count())) {
    return storage::Malformed("the facts have names, but not one each");
  }
  return names;
}

}  // namespace

absl::Status EncodeKind(AnyDevice& device, const DataflowImage& image, storage::SectionWriter& writer) {
  const ProblemColumns& columns = image.resident->problem->columns;
  stored::DataflowHeader header;
  header.set_global_count(columns.global_count);
  header.set_backward(columns.backward);
  header.set_unbalanced_returns(image.resident->unbalanced_returns);
  KNASTER_RETURN_IF_ERROR(storage::WriteMessage(writer, kProblemHeader, header));
  for (const auto& [name, column] : kColumns) storage::WriteColumn(writer, name, device, columns.*column);

  const ProblemNames& names = *image.resident->names;
  WriteNames(device, writer, kProcedureNames, *names.procedures);
  WriteNames(device, writer, kProblemNodeNames, *names.nodes);
  if (!names.has_fact_names()) return absl::OkStatus();
  WriteNames(device, writer, kGlobalNames, columns.global_count,
             [&](uint32_t id) { return names.NameOfFact(0, id + 1); });
  WriteNames(device, writer, kLocalNames, names.local_fact_count(),
             [&](uint32_t id) { return names.NameOfLocalFact(id); });
  return absl::OkStatus();
}

absl::StatusOr<Image> DecodeDataflow(AnyDevice& device, MemoryBudget& host_budget,
                                     const storage::SectionReader& reader) {
  stored::DataflowHeader header;
  KNASTER_RETURN_IF_ERROR(storage::ReadMessage(reader, kProblemHeader, header));
  ProblemColumns columns{.global_count = header.global_count(), .backward = header.backward()};
  for (const auto& [name, column] : kColumns) {
    KNASTER_ASSIGN_OR_RETURN(columns.*column, storage::ReadColumn<uint32_t>(reader, name, device));
  }
  auto problem = On(device, [&](auto& own) { return dataflow::Create(own, std::move(columns), {}); });
  if (!problem.ok()) return Refusal(device, problem.status());

  auto resident = std::make_shared<ResidentProblem>();
  resident->problem = *std::move(problem);
  resident->unbalanced_returns = header.unbalanced_returns();
  KNASTER_ASSIGN_OR_RETURN(resident->names, ReadProblemNames(device, host_budget, reader, resident->problem->columns));
  return DataflowImage{std::move(resident)};
}

}  // namespace knaster::server
