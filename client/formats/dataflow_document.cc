#include "client/formats/dataflow_document.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/interner.h"
#include "client/formats/name_table.h"
#include "client/formats/text.h"
#include "client/formats/threads.h"

namespace knaster::formats {
namespace {

using Document = DataflowDocument;
using Name = Document::Name;

template <typename T>
std::span<const T> Slice(const std::vector<T>& items, Document::Range range) {
  return std::span(items).subspan(range.begin, range.end - range.begin);
}

// Numbers each procedure's facts in order of first appearance, after the zero fact and the globals.
class FactNumbers {
 public:
  FactNumbers(std::span<const std::string_view> globals, size_t procedures) : local_spellings_(procedures) {
    spellings_.Add("0");
    for (const std::string_view global : globals) spellings_.Add(global);
    shared_ = spellings_.size();
  }

  uint32_t Of(uint32_t procedure, std::string_view name) {
    const uint32_t spelling = spellings_.Add(name).id;
    if (spelling < shared_) return spelling;
    std::vector<uint32_t>& locals = local_spellings_[procedure];
    const auto [entry, is_new] = local_ids_.try_emplace(uint64_t{procedure} << 32 | spelling, shared_ + locals.size());
    if (is_new) locals.push_back(spelling);
    return entry->second;
  }

  void Describe(client::DataflowProblem& problem) const {
    const std::vector<std::string> names = spellings_.CopyNames();
    problem.global_count = shared_ - 1;
    problem.global_names.assign(names.begin() + 1, names.begin() + shared_);
    problem.local_fact_names.reserve(local_ids_.size());
    for (const std::vector<uint32_t>& locals : local_spellings_) {
      problem.local_fact_counts.push_back(locals.size());
      for (const uint32_t spelling : locals) problem.local_fact_names.push_back(names[spelling]);
    }
  }

 private:
  NameTable spellings_;
  // The zero fact and the globals.
  uint32_t shared_;
  absl::flat_hash_map<uint64_t, uint32_t> local_ids_;
  std::vector<std::vector<uint32_t>> local_spellings_;
};

// All at once, which is several times as fast as looking them up one by one.
std::unique_ptr<Interner> NumberNodes(Document& document) {
  std::vector<Name*> names;
  names.reserve(document.nodes.size() + 2 * (document.edges.size() + document.calls.size()));
  const auto add = [&](Document::Range range) {
    for (uint32_t i = range.begin; i < range.end; ++i) names.push_back(&document.nodes[i]);
  };
  for (const Document::Procedure& procedure : document.procedures) add(procedure.nodes);
  for (Document::Procedure& procedure : document.procedures) {
    names.push_back(&procedure.entry);
    add(procedure.exits);
  }
  for (Document::Edge& edge : document.edges) names.insert(names.end(), {&edge.from, &edge.to});
  for (Document::Call& call : document.calls) names.insert(names.end(), {&call.site, &call.return_node});
  for (size_t i = 0; i < document.seeds.size(); i += 2) names.push_back(&document.seeds[i]);
  std::unique_ptr<Interner> nodes;
  const std::vector<uint32_t> numbers = NumberNames(names.size(), [&](size_t i) { return names[i]->text; }, nodes);
  InRanges(names.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) names[i]->number = numbers[i];
  });
  return nodes;
}

class Resolver {
 public:
  Resolver(const Document& document, const Input& input)
      : document_(document),
        input_(input),
        facts_(Slice(document.facts, document.globals), document.procedures.size()) {}

  absl::StatusOr<client::DataflowProblem> Resolve() && {
    for (const Document::Procedure& procedure : document_.procedures) KNASTER_RETURN_IF_ERROR(Define(procedure));
    for (uint32_t id = 0; id < document_.procedures.size(); ++id) KNASTER_RETURN_IF_ERROR(AddEntryAndExits(id));
    problem_.edges.reserve(3 * document_.edges.size());
    for (const Document::Edge& edge : document_.edges) KNASTER_RETURN_IF_ERROR(AddEdge(edge));
    for (const Document::Call& call : document_.calls) KNASTER_RETURN_IF_ERROR(AddCall(call));
    for (size_t i = 0; i < document_.seeds.size(); i += 2) {
      KNASTER_ASSIGN_OR_RETURN(const uint32_t node, NodeOf(document_.seeds[i]));
      problem_.seeds.insert(problem_.seeds.end(), {node, facts_.Of(procedure_of_[node], document_.seeds[i + 1].text)});
    }
    problem_.backward = document_.backward;
    problem_.unbalanced_returns = document_.unbalanced_returns;
    problem_.procedure_names = procedures_.CopyNames();
    facts_.Describe(problem_);
    return std::move(problem_);
  }

 private:
  // The pairs, and the kills, each sorted and without repeats.
  using Function = std::pair<std::vector<std::pair<uint32_t, uint32_t>>, std::vector<uint32_t>>;

  template <typename... Pieces>
  absl::Status Refuse(const Name& name, const Pieces&... pieces) const {
    return input_.ErrorAt(name.position, absl::StrCat(pieces...));
  }

  std::string Owner(uint32_t node) const { return Quoted(document_.procedures[procedure_of_[node]].name.text); }

  absl::StatusOr<uint32_t> NodeOf(const Name& name) const {
    if (name.number < procedure_of_.size()) return name.number;
    return Refuse(name, "node ", Quoted(name.text), " is not in any procedure");
  }

  absl::Status Define(const Document::Procedure& procedure) {
    const auto [id, is_new] = procedures_.Add(procedure.name.text);
    if (!is_new) return Refuse(procedure.name, "procedure ", Quoted(procedure.name.text), " is defined twice");
    for (const Name& name : Slice(document_.nodes, procedure.nodes)) {
      if (name.number < procedure_of_.size()) {
        if (procedure_of_[name.number] == id) {
          return Refuse(name, "node ", Quoted(name.text), " is listed twice in procedure ", Owner(name.number));
        }
        return Refuse(name, "node ", Quoted(name.text), " is in two procedures, ", Owner(name.number), " and ",
                      Quoted(procedure.name.text));
      }
      procedure_of_.push_back(id);
    }
    problem_.node_counts.push_back(procedure.nodes.end - procedure.nodes.begin);
    for (const std::string_view fact : Slice(document_.facts, procedure.facts)) facts_.Of(id, fact);
    return absl::OkStatus();
  }

  absl::Status AddOwnNode(uint32_t procedure, std::string_view role, const Name& name, std::vector<uint32_t>& column) {
    const bool is_node = name.number < procedure_of_.size();
    if (!is_node || procedure_of_[name.number] != procedure) {
      return Refuse(name, role, " ", Quoted(name.text), " of procedure ",
                    Quoted(document_.procedures[procedure].name.text), " is not one of its nodes",
                    is_node ? "; it is in " + Owner(name.number) : "");
    }
    column.push_back(name.number);
    return absl::OkStatus();
  }

  absl::Status AddEntryAndExits(uint32_t id) {
    const Document::Procedure& procedure = document_.procedures[id];
    KNASTER_RETURN_IF_ERROR(AddOwnNode(id, "the entry", procedure.entry, problem_.entries));
    for (const Name& exit : Slice(document_.nodes, procedure.exits)) {
      KNASTER_RETURN_IF_ERROR(AddOwnNode(id, "the exit", exit, problem_.exits));
    }
    return absl::OkStatus();
  }

  // The function leads from the facts of procedure `from` to those of `to`.
  uint32_t FunctionOf(const Document::Function& spelled, uint32_t from, uint32_t to) {
    auto& [flows, kills] = scratch_;
    flows.clear();
    kills.clear();
    for (uint32_t i = spelled.flows.begin; i < spelled.flows.end; i += 2) {
      const uint32_t source = facts_.Of(from, document_.facts[i]);
      flows.emplace_back(source, facts_.Of(to, document_.facts[i + 1]));
    }
    for (const std::string_view fact : Slice(document_.facts, spelled.kills)) kills.push_back(facts_.Of(from, fact));
    std::ranges::sort(flows);
    flows.erase(std::ranges::unique(flows).begin(), flows.end());
    std::ranges::sort(kills);
    kills.erase(std::ranges::unique(kills).begin(), kills.end());

    const auto [entry, is_new] = functions_.try_emplace(scratch_, functions_.size());
    const uint32_t id = entry->second;
    if (!is_new) return id;
    for (const auto& [source, target] : flows) problem_.flows.insert(problem_.flows.end(), {id, source, target});
    for (const uint32_t fact : kills) problem_.kills.insert(problem_.kills.end(), {id, fact});
    return id;
  }

  absl::Status AddEdge(const Document::Edge& edge) {
    KNASTER_ASSIGN_OR_RETURN(const uint32_t from, NodeOf(edge.from));
    KNASTER_ASSIGN_OR_RETURN(const uint32_t to, NodeOf(edge.to));
    const uint32_t procedure = procedure_of_[from];
    if (procedure_of_[to] != procedure) {
      return Refuse(edge.from, "the edge from ", Quoted(edge.from.text), " to ", Quoted(edge.to.text),
                    " crosses from procedure ", Owner(from), " to ", Owner(to), "; only a call may do that");
    }
    problem_.edges.insert(problem_.edges.end(), {from, to, FunctionOf(edge.function, procedure, procedure)});
    return absl::OkStatus();
  }

  absl::Status AddCall(const Document::Call& call) {
    KNASTER_ASSIGN_OR_RETURN(const uint32_t site, NodeOf(call.site));
    KNASTER_ASSIGN_OR_RETURN(const uint32_t return_node, NodeOf(call.return_node));
    const std::optional<uint32_t> callee = procedures_.Find(call.callee.text);
    if (!callee.has_value()) {
      return Refuse(call.callee, "the call at ", Quoted(call.site.text), " has the unknown callee ",
                    Quoted(call.callee.text));
    }
    const uint32_t caller = procedure_of_[site];
    if (procedure_of_[return_node] != caller) {
      return Refuse(call.return_node, "the call at ", Quoted(call.site.text), " in procedure ", Owner(site),
                    " returns to ", Quoted(call.return_node.text), ", which is in ", Owner(return_node));
    }
    problem_.calls.insert(problem_.calls.end(), {site, *callee, return_node, FunctionOf(call.in, caller, *callee),
                                                 FunctionOf(call.out, *callee, caller)});
    return absl::OkStatus();
  }

  const Document& document_;
  const Input& input_;
  client::DataflowProblem problem_;
  NameTable procedures_;
  std::vector<uint32_t> procedure_of_;
  FactNumbers facts_;
  absl::flat_hash_map<Function, uint32_t> functions_;
  Function scratch_;
};

}  // namespace

absl::StatusOr<client::DataflowProblem> Resolve(DataflowDocument& document, const Input& input) {
  const std::unique_ptr<Interner> nodes = NumberNodes(document);
  KNASTER_ASSIGN_OR_RETURN(client::DataflowProblem problem, Resolver(document, input).Resolve());
  problem.node_names = nodes->CopyNames();
  return problem;
}

}  // namespace knaster::formats
