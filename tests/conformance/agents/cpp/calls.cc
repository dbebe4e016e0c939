#include "tests/conformance/agents/cpp/calls.h"

#include <bit>

#include "absl/functional/overload.h"
#include "absl/log/log.h"
#include "tests/conformance/agents/cpp/fields.h"

namespace knaster::client {

using agent::In;
using agent::Out;
using agent::Raw;

// The structs that the suite spells in another way than the library does.

void Fields(In& in, NodeSetView& set) {
  const auto ids = in.Get<IdsView>("ids");
  set = {ids.ids, ids.names, in.Get<Borrowed<uint32_t>>("bitset"), in.Get<std::string>("buffer")};
}

void Fields(Out& out, NodeSet& set) { out("ids", Ids{set.ids, set.names})("bitset", set.bitset); }

void Fields(In& in, OpCost& cost) {
  cost = {in.Get<std::string>("name"), in.Get<double>("cost")};
  if (in.Has("number")) cost.op = OpNumber{in.Get<uint32_t>("number")};
}

void Fields(In& in, TermNode& node) {
  in("children", node.children);
  if (in.Has("op")) node.kind = Op{in.Get<std::string>("op")};
  if (in.Has("op_number")) node.kind = OpNumber{in.Get<uint32_t>("op_number")};
  if (in.Has("variable")) node.kind = PatternVariable{in.Get<std::string>("variable")};
  if (in.Has("i64")) node.kind = in.Get<int64_t>("i64");
  if (in.Has("f64")) node.kind = in.Get<double>("f64");
  if (in.Has("boolean")) node.kind = in.Get<bool>("boolean");
  if (in.Has("text")) node.kind = in.Get<std::string>("text");
}

void Fields(In& in, DispatchBuffer& buffer) {
  in("name", buffer.name);
  if (in.Has("data")) buffer.source = InlineData{in.Base64("data")};
  if (in.Has("zero_bytes")) buffer.source = ZeroBytes{in.Get<uint64_t>("zero_bytes")};
  if (in.Has("resident")) buffer.source = Resident{in.Get<std::string>("resident")};
  if (in.Has("column")) buffer.source = in.Get<ImageColumn>("column");
  in("download", buffer.download);
  in("keep", buffer.keep);
  in("expected_version", buffer.expected_version);
  in("retention", buffer.retention);
  in("replace", buffer.replace);
}

struct Parameter {
  Scalar value;
};

void Fields(In& in, Parameter& parameter) {
  if (in.Has("u32")) parameter.value = in.Get<uint32_t>("u32");
  if (in.Has("i32")) parameter.value = in.Get<int32_t>("i32");
  if (in.Has("u64")) parameter.value = in.Get<uint64_t>("u64");
  if (in.Has("f32")) parameter.value = in.Get<float>("f32");
  if (in.Has("boolean")) parameter.value = in.Get<bool>("boolean");
}

void Fields(Out& out, std::vector<ImageInfo>& images) { out("images", images); }
void Fields(Out& out, std::vector<WorkspaceInfo>& workspaces) { out("workspaces", workspaces); }
void Fields(Out& out, std::vector<CallInfo>& calls) { out("calls", calls); }

void Fields(Out& out, DownloadBufferResult& result) {
  Fields(out("data", agent::Base64(result.data)), static_cast<ImageResult&>(result));
}

void Fields(Out& out, ExportImageResult& result) {
  Fields(out("data", agent::Base64(result.data)), static_cast<ImageResult&>(result));
}

void Fields(Out& out, DownloadProgramResult& result) { out("program", *result.program); }

void Fields(Out& out, SearchResult& result) {
  std::vector<std::vector<Raw>> rows;
  for (size_t i = 0; i < result.values.size(); ++i) {
    if (i % result.columns.size() == 0) rows.emplace_back();
    const uint64_t bits = result.values[i];
    const ValueType type = result.columns[i % result.columns.size()].type;
    std::string& json = rows.back().emplace_back(Out::Text(static_cast<int64_t>(bits))).json;
    if (type == ValueType::kUnit) json = "null";
    if (type == ValueType::kBool) json = Out::Text(bits != 0);
    if (type == ValueType::kF64) json = Out::Text(std::bit_cast<double>(bits));
    if (type == ValueType::kString) json = Out::Text(result.strings.at(bits));
  }
  out("columns", result.columns)("matches", result.matches)("stop_reason", result.stop_reason);
  out("rows", rows)("texts", result.texts);
}

void Fields(Out& out, DownloadFactsResult& result) {
  const absl::Overload text_of{[](const Units& units) { return Out::Text(std::vector<Raw>(units.count, Raw{"null"})); },
                               [](const std::vector<uint8_t>& flags) {
                                 std::vector<Raw> words;
                                 words.reserve(flags.size());
                                 for (const uint8_t flag : flags) words.push_back({Out::Text(flag != 0)});
                                 return Out::Text(words);
                               },
                               [](const auto& values) { return Out::Text(values); }};
  std::vector<Raw> values;
  values.reserve(result.values.size());
  for (const FactColumn& column : result.values) values.push_back({std::visit(text_of, column)});
  Fields(out("columns", result.columns)("rows", result.rows)("values", values), static_cast<ImageResult&>(result));
}

void Fields(Out& out, SolveResult& result) {
  std::vector<size_t> step_counts;
  Witness all;
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  for (const Witness& witness : result.witnesses) {
    step_counts.push_back(witness.moves.size());
    append(all.moves, witness.moves);
    for (const auto side : {&NodeFacts::nodes, &NodeFacts::facts}) {
      append((all.steps.*side).ids, (witness.steps.*side).ids);
      append((all.steps.*side).names, (witness.steps.*side).names);
    }
  }
  out("pairs", result.pairs)("rows", result.rows)("pair_count", result.pair_count);
  out("reached_contexts", result.reached_contexts)("new_contexts", result.new_contexts);
  out("witnesses", Out()("step_counts", step_counts)("steps", all.steps)("moves", all.moves).Close());
}

void Fields(Out& out, DispatchResult& result) {
  std::map<std::string, Out> members;
  for (const auto& [name, bytes] : result.outputs) members[name]("data", agent::Base64(bytes));
  for (const auto& [name, image] : result.kept) members[name]("kept", image);
  Out outputs;
  for (const auto& [name, output] : members) outputs(name, output.Close());
  out("outputs", outputs.Close())("passes", result.passes)("converged", result.converged);
  out("statistics", result.statistics);
}

namespace agent {
namespace {

class Call {
 public:
  Call(const Client& client, In& request, const CallOptions& call, Out& reply, std::string& output)
      : client_(client), in_(request), call_(call), reply_(reply), output_(output) {}

  absl::Status Make(std::string_view rpc) {
    for (const auto service : {&Call::OfImages, &Call::OfEGraphs, &Call::OfGraphs, &Call::OfTheRest}) {
      if (const std::optional<absl::Status> status = (this->*service)(rpc); status.has_value()) return *status;
    }
    LOG(FATAL) << "unknown call " << rpc;
  }

 private:
  using Made = std::optional<absl::Status>;

  Made OfImages(std::string_view rpc) {
    const BufferHandle image(client_, name_);
    if (rpc == "Check") return client_.CheckHealth(call_);
    if (rpc == "GetInfo") return Give(client_.GetInfo(call_));
    if (rpc == "ListWorkspaces") return Give(client_.ListWorkspaces(call_));
    if (rpc == "ListCalls") return Give(client_.ListCalls(call_));
    if (rpc == "CancelCall") return client_.CancelCall(in_.Get<std::string>("id"), call_);
    if (rpc == "ListImages") return Give(client_.ListImages(Options()));
    if (rpc == "GetImage") return Give(in_.Get<bool>("renew") ? image.Renew(call_) : image.Info(call_), "image");
    if (rpc == "ForkImage") return Give(ImageHandle(client_, in_.Get<std::string>("source")).Fork(name_, Options()));
    if (rpc == "DeleteImage") return Give(image.Delete(Options()), "statistics");
    if (rpc == "ExportImage") return Give(image.Export(call_));
    if (rpc == "ImportImage") return Give(image.Import(in_.Base64("data"), Options()));
    if (rpc == "UploadBuffer") return Give(image.Upload(in_.Base64("data"), Options()));
    if (rpc == "DownloadBuffer") return Give(image.Download(call_));
    if (rpc != "SetRetention") return std::nullopt;
    const ChangeOptions options = Options();
    return Give(image.SetRetention(options.change.retention, options));
  }

  Made OfEGraphs(std::string_view rpc) {
    const EGraphHandle egraph(client_, name_);
    if (rpc == "UploadEGraph") return Give(egraph.Upload(Get("egraph"), Options()));
    if (rpc == "DownloadEGraph") return Give(egraph.Download(Options()));
    if (rpc == "AddRows") return Give(egraph.AddRows(Get("additions"), Options()));
    if (rpc == "Canonicalize") return Give(egraph.Canonicalize(Options()));
    if (rpc == "FindEquivalences") return Give(egraph.FindEquivalences(Options()));
    if (rpc == "CompactUnions") return Give(client_.CompactUnions(Get("pairs"), call_));
    if (rpc == "ApplyRewrites") return Give(egraph.ApplyRewrites(Get("rewrites"), Options()));
    if (rpc == "FindRepresentatives") return Give(egraph.FindRepresentatives(Get("classes"), Options()));
    if (rpc == "TestEquality") return Give(egraph.TestEquality(Get("pairs"), call_));
    if (rpc == "ListClasses") return Give(egraph.ListClasses(Get("classes"), Options()));
    if (rpc == "LookUpRows") {
      return Give(
          egraph.LookUpRows(Get("op"), in_.Get<Borrowed<uint32_t>>("children_len"), Get("children"), Options()));
    }
    if (rpc == "RunEgglog") return RunEgglog(egraph);
    if (rpc == "Saturate") {
      return Give(egraph.Saturate(Get("terms"), in_.Get<std::vector<Rule>>("rules"), Options()));
    }
    if (rpc == "SaturateBatch") {
      return Give(egraph.SaturateBatch(in_.Get<std::vector<BatchProblem>>("problems"),
                                       in_.Get<std::vector<Rule>>("rules"), Options()));
    }
    if (rpc == "Search") {
      const SearchPattern pattern =
          in_.Has("text") ? SearchPattern(in_.Get<std::string>("text")) : in_.Get<Pattern>("pattern");
      if (!in_.Has("egraph")) return Give(egraph.Search(pattern, Options()));
      return Give(client_.Search(in_.Get<EGraphView>("egraph"), pattern, Options()));
    }
    if (rpc == "UploadFacts") {
      return Give(egraph.UploadFacts(in_.Get<std::string>("table"), ViewsOf(FactColumns()), Options()));
    }
    if (rpc == "DownloadFacts") return Give(egraph.DownloadFacts(in_.Get<std::string>("table"), call_));
    if (rpc != "Extract") return std::nullopt;
    ExtractOptions options = Options();
    in_("options", options.extraction);
    return Give(in_.Has("egraph") ? client_.Extract(in_.Get<EGraphView>("egraph"), options) : egraph.Extract(options));
  }

  Made OfGraphs(std::string_view rpc) {
    const GraphHandle graph(client_, name_);
    if (rpc == "UploadGraph") return Give(graph.Upload(Get("graph"), Options()));
    if (rpc == "DownloadGraph") return Give(graph.Download(Options()));
    if (rpc == "Step") return Give(graph.Step(Get("frontier"), Options()));
    if (rpc == "Reach") return Give(graph.Reach(Get("sources"), Options()));
    if (rpc == "FindPath") return Give(graph.FindPath(Get("sources"), Get("target"), Options()));
    if (rpc == "BatchReach") return Give(graph.BatchReach(Get("sources"), Options()));
    if (rpc != "EditGraph") return std::nullopt;
    GraphEdit edit;
    Fields(in_, edit);
    return Give(graph.Edit(edit, Options()));
  }

  Made OfTheRest(std::string_view rpc) {
    const ProblemHandle problem(client_, name_);
    const RegionsHandle regions(client_, name_);
    if (rpc == "Explode") return Give(client_.Explode(Get("rules"), Options()));
    if (rpc == "UploadProblem") return Give(problem.Upload(Get("problem"), Options()));
    if (rpc == "DownloadProblem") return Give(problem.Download(Options()));
    if (rpc == "Solve") return Give(problem.Solve(Options()));
    if (rpc == "UploadRegions") return Give(regions.Upload(Get("regions"), Options()));
    if (rpc == "DownloadRegions") return Give(regions.Download(call_));
    if (rpc == "SortRegions") return Give(client_.SortRegions(SourceOfRegions(), Options()));
    if (rpc == "ClusterRegions") return Give(client_.ClusterRegions(SourceOfRegions(), call_));
    if (rpc == "MergeRegions") return Give(client_.MergeRegions(SourceOfRegions(), Options()));
    if (rpc == "CompileProgram") return Give(client_.CompileProgram(ProgramOf(in_), Options()));
    if (rpc == "DownloadProgram") return Give(ProgramHandle(client_, name_).Download(call_));
    if (rpc == "Dispatch") return Dispatch();
    return std::nullopt;
  }

  absl::Status RunEgglog(const EGraphHandle& egraph) {
    EgglogProgram program;
    in_("sources", program.sources);
    in_.Each("files", [&](In& file) { file("text", program.files[file.Get<std::string>("name")]); });
    std::map<std::string, std::string> files;
    RunEgglogOptions options = Options();
    options.on_output = [&](const ProgramOutput& piece) {
      std::string& text = piece.file.empty() ? output_ : files[piece.file];
      text = (piece.replace ? "" : text) + piece.text;
      return absl::OkStatus();
    };
    absl::Status status = Give(egraph.RunEgglog(program, options));
    reply_("output", output_)("files", files);
    return status;
  }

  std::vector<FactColumn> FactColumns() {
    const auto types = in_.Get<std::vector<ValueType>>("types");
    const auto values = in_.Get<std::vector<Json>>("values");
    std::vector<FactColumn> columns;
    columns.reserve(types.size());
    for (size_t i = 0; i < types.size(); ++i) columns.push_back(FactColumnOf(types[i], values.at(i)));
    return columns;
  }

  FactColumn FactColumnOf(ValueType type, Json json) {
    if (type == ValueType::kClass) return in_.As<std::vector<uint32_t>>(json);
    if (type == ValueType::kI64) return in_.As<std::vector<int64_t>>(json);
    if (type == ValueType::kF64) return in_.As<std::vector<double>>(json);
    if (type == ValueType::kString) return in_.As<std::vector<std::string>>(json);
    const auto cells = in_.As<std::vector<Json>>(json);
    if (type == ValueType::kUnit) return Units{cells.size()};
    std::vector<uint8_t> flags;
    flags.reserve(cells.size());
    for (const Json cell : cells) flags.push_back(in_.As<bool>(cell) ? 1 : 0);
    return flags;
  }

  absl::Status Dispatch() {
    std::vector<DispatchStep> steps;
    in_.Each("steps", [&](In& in) {
      DispatchStep& step = steps.emplace_back(ProgramOf(in));
      in("bindings", step.bindings);
      for (const auto& [name, parameter] : in.Get<std::map<std::string, Parameter>>("parameters")) {
        step.parameters[name] = parameter.value;
      }
      in.Within("grid", [&](In& grid) {
        auto& [x, y, z] = step.grid.emplace(std::array<uint32_t, 3>{1, 1, 1});
        grid("x", x);
        grid("y", y);
        grid("z", z);
      });
    });
    DispatchOptions options = Options();
    in_.Within("repeat", [&](In& repeat) {
      repeat("until_zero", options.until_zero);
      repeat("max_passes", options.max_passes);
    });
    return Give(client_.Dispatch(steps, in_.Get<std::vector<DispatchBuffer>>("buffers"), options));
  }

  static ProgramSource ProgramOf(In& holder) {
    ProgramSource source("");
    holder.Within("program", [&](In& in) {
      in("image", source.image);
      if (in.Has("definition")) source = in.Get<v1::Program>("definition");
    });
    return source;
  }

  RegionSource SourceOfRegions() {
    RegionSource source;
    in_.Within("source", [&](In& in) {
      if (in.Has("regions")) source = in.Get<RegionsView>("regions");
      if (in.Has("image")) source = Resident{in.Get<std::string>("image")};
      if (in.Has("buffers")) source = in.Get<RegionBuffers>("buffers");
    });
    return source;
  }

  // These two become whatever type the library's function asks for.
  struct AnyMember {
    template <typename T>
    operator T() const {  // NOLINT(google-explicit-constructor)
      return in.Get<T>(key);
    }

    In& in;
    std::string_view key;
  };

  struct AnyOptions {
    template <typename T>
    operator T() const {  // NOLINT(google-explicit-constructor)
      return call.ReadOptions<T>();
    }

    Call& call;
  };

  AnyMember Get(std::string_view key) { return {in_, key}; }
  AnyOptions Options() { return {*this}; }

  template <typename T>
  T ReadOptions() {
    T options;
    options.call = call_;
    const auto names_in = [&](std::string_view key) { return in_.Get<std::string>(key) == "ID_FORMAT_NAMES"; };
    if constexpr (!std::is_same_v<T, QueryOptions>) Fields(in_, options);
    if constexpr (requires { options.as_names; }) options.as_names = names_in("id_format");
    if constexpr (requires { options.witnesses_as_names; }) options.witnesses_as_names = names_in("witness_format");
    if constexpr (requires { options.back_off; }) {
      in_.Within("scheduler", [&](In& scheduler) {
        scheduler.Within("simple", [](In& /*simple*/) {});
        scheduler("back_off", options.back_off);
      });
    }
    if constexpr (requires { options.on_iteration; }) {
      if (in_.Get<bool>("with_progress")) {
        options.on_iteration = [this](const IterationProgress& progress) { iterations_.push_back(progress); };
      }
    }
    return options;
  }

  template <typename T>
  absl::Status Give(absl::StatusOr<T> result) {
    if (result.ok()) Fields(reply_("iterations", iterations_), *result);
    return result.status();
  }

  template <typename T>
  absl::Status Give(absl::StatusOr<T> result, std::string_view key) {
    if (result.ok()) reply_(key, *result);
    return result.status();
  }

  const Client& client_;
  In& in_;
  const CallOptions& call_;
  Out& reply_;
  std::string& output_;
  std::string name_ = in_.Get<std::string>("name");
  std::vector<IterationProgress> iterations_;
};

}  // namespace

absl::Status MakeCall(const Client& client, std::string_view rpc, In& request, const CallOptions& call, Out& reply,
                      std::string& output) {
  return Call(client, request, call, reply, output).Make(rpc);
}

}  // namespace agent
}  // namespace knaster::client
