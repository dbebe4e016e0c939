#include <utility>

#include "absl/container/flat_hash_map.h"
#include "client/formats/dataflow_json.h"
#include "simdjson.h"

namespace knaster::formats {
namespace {

class ProblemWriter {
 public:
  ProblemWriter(const client::DataflowProblemView& problem, Output& output) : problem_(problem), output_(output) {}

  void Write() {
    Index();
    output_.Write("{\n");
    if (problem_.backward) output_.Write("  \"backward\": true,\n");
    if (problem_.unbalanced_returns) output_.Write("  \"unbalanced_returns\": true,\n");
    output_.Write("  \"globals\": ");
    WriteList(problem_.global_count, [&](uint32_t global) { WriteFact(0, global + 1); });
    WriteSection("procedures", problem_.node_counts.size(), [&](size_t i) { WriteProcedure(i); });
    WriteSection("edges", problem_.edges.size() / 3, [&](size_t i) { WriteEdge(&problem_.edges[3 * i]); });
    WriteSection("calls", problem_.calls.size() / 5, [&](size_t i) { WriteCall(&problem_.calls[5 * i]); });
    WriteSection("seeds", problem_.seeds.size() / 2, [&](size_t i) { WriteSeed(&problem_.seeds[2 * i]); });
    output_.Write("\n}\n");
  }

 private:
  struct Procedure {
    uint32_t first_node;
    uint32_t first_local_fact;
    std::vector<uint32_t> exits;
  };

  struct Function {
    std::vector<std::pair<uint32_t, uint32_t>> flows;
    std::vector<uint32_t> kills;
  };

  void Index() {
    uint32_t local_facts = 0;
    for (uint32_t procedure = 0; procedure < problem_.node_counts.size(); ++procedure) {
      procedures_.push_back({static_cast<uint32_t>(procedure_of_.size()), local_facts});
      procedure_of_.insert(procedure_of_.end(), problem_.node_counts[procedure], procedure);
      local_facts += problem_.local_fact_counts[procedure];
    }
    for (const uint32_t exit : problem_.exits) procedures_[procedure_of_[exit]].exits.push_back(exit);
    for (size_t i = 0; i < problem_.flows.size(); i += 3) {
      functions_[problem_.flows[i]].flows.emplace_back(problem_.flows[i + 1], problem_.flows[i + 2]);
    }
    for (size_t i = 0; i < problem_.kills.size(); i += 2) {
      functions_[problem_.kills[i]].kills.push_back(problem_.kills[i + 1]);
    }
  }

  void WriteList(size_t size, absl::FunctionRef<void(size_t)> write_item) {
    output_.Write("[");
    for (size_t i = 0; i < size; ++i) {
      if (i > 0) output_.Write(", ");
      write_item(i);
    }
    output_.Write("]");
  }

  // One item a line.
  void WriteSection(std::string_view key, size_t size, absl::FunctionRef<void(size_t)> write_item) {
    output_.Write(",\n  \"", key, "\": [");
    for (size_t i = 0; i < size; ++i) {
      output_.Write(i == 0 ? "\n    " : ",\n    ");
      write_item(i);
    }
    output_.Write(size == 0 ? "]" : "\n  ]");
  }

  // Without names, `number` stands in.
  void WriteName(absl::Span<const std::string> names, size_t index, uint32_t number) {
    if (index >= names.size()) return output_.Write("\"", number, "\"");
    escaper_.clear();
    escaper_.escape_and_append_with_quotes(std::string_view(names[index]));
    output_.Write(escaper_.view().value());
  }

  void WriteNode(std::string_view before, uint32_t node) {
    output_.Write(before);
    WriteName(problem_.node_names, node, node);
  }

  void WriteFact(uint32_t procedure, uint32_t fact) {
    if (fact == 0) return output_.Write("\"0\"");
    if (fact <= problem_.global_count) return WriteName(problem_.global_names, fact - 1, fact);
    WriteName(problem_.local_fact_names, procedures_[procedure].first_local_fact + fact - problem_.global_count - 1,
              fact);
  }

  void WriteProcedure(uint32_t id) {
    const Procedure& procedure = procedures_[id];
    output_.Write("{\"name\": ");
    WriteName(problem_.procedure_names, id, id);
    output_.Write(", \"nodes\": ");
    WriteList(problem_.node_counts[id], [&](size_t i) { WriteNode("", procedure.first_node + i); });
    WriteNode(", \"entry\": ", problem_.entries[id]);
    output_.Write(", \"exits\": ");
    WriteList(procedure.exits.size(), [&](size_t i) { WriteNode("", procedure.exits[i]); });
    output_.Write(", \"facts\": ");
    WriteList(problem_.local_fact_counts[id], [&](size_t i) { WriteFact(id, 1 + problem_.global_count + i); });
    output_.Write("}");
  }

  // The function leads from the facts of procedure `from` to those of `to`.
  void WriteFunction(std::string_view flow_key, std::string_view kill_key, uint32_t id, uint32_t from, uint32_t to) {
    const auto found = functions_.find(id);
    if (found == functions_.end()) return;
    const Function& function = found->second;
    if (!function.flows.empty()) {
      output_.Write(", \"", flow_key, "\": ");
      WriteList(function.flows.size(), [&](size_t i) {
        output_.Write("[");
        WriteFact(from, function.flows[i].first);
        output_.Write(", ");
        WriteFact(to, function.flows[i].second);
        output_.Write("]");
      });
    }
    if (!function.kills.empty()) {
      output_.Write(", \"", kill_key, "\": ");
      WriteList(function.kills.size(), [&](size_t i) { WriteFact(from, function.kills[i]); });
    }
  }

  void WriteEdge(const uint32_t* edge) {
    WriteNode("{\"from\": ", edge[0]);
    WriteNode(", \"to\": ", edge[1]);
    WriteFunction("flow", "kill", edge[2], procedure_of_[edge[0]], procedure_of_[edge[0]]);
    output_.Write("}");
  }

  void WriteCall(const uint32_t* call) {
    const uint32_t caller = procedure_of_[call[0]];
    const uint32_t callee = call[1];
    WriteNode("{\"site\": ", call[0]);
    output_.Write(", \"callee\": ");
    WriteName(problem_.procedure_names, callee, callee);
    WriteNode(", \"return\": ", call[2]);
    WriteFunction("in", "kill_in", call[3], caller, callee);
    WriteFunction("out", "kill_out", call[4], callee, caller);
    output_.Write("}");
  }

  void WriteSeed(const uint32_t* seed) {
    WriteNode("[", seed[0]);
    output_.Write(", ");
    WriteFact(procedure_of_[seed[0]], seed[1]);
    output_.Write("]");
  }

  const client::DataflowProblemView& problem_;
  Output& output_;
  std::vector<Procedure> procedures_;
  std::vector<uint32_t> procedure_of_;
  absl::flat_hash_map<uint32_t, Function> functions_;
  simdjson::builder::string_builder escaper_;
};

}  // namespace

void WriteDataflowJson(const client::DataflowProblemView& problem, Output& output) {
  ProblemWriter(problem, output).Write();
}

}  // namespace knaster::formats
