// Client's calls to SaturationService.
#include "absl/functional/overload.h"
#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/egraph_wire.h"
#include "client/cpp/saturation_wire.h"
#include "knaster/v1/saturation.pb.h"
#include "proto/framing.h"

namespace knaster::client {
namespace {

using google::protobuf::Message;
using google::protobuf::RepeatedField;
using google::protobuf::RepeatedPtrField;
using wire::SinkInto;

void Encode(const std::vector<uint32_t>& nodes, RepeatedField<uint32_t>* out) { out->Add(nodes.begin(), nodes.end()); }

void Encode(const std::vector<NodePair>& pairs, RepeatedPtrField<v1::NodePair>* out) {
  for (const NodePair& pair : pairs) {
    v1::NodePair& added = *out->Add();
    added.set_left(pair.left);
    added.set_right(pair.right);
  }
}

void Encode(const std::vector<TermNode>& nodes, RepeatedPtrField<v1::TermNode>* out) {
  for (const TermNode& node : nodes) {
    v1::TermNode& added = *out->Add();
    std::visit(absl::Overload{[&](const Op& op) { added.set_op(op.name); },
                              [&](const OpNumber& op) { added.set_op_number(op.number); },
                              [&](const PatternVariable& variable) { added.set_variable(variable.name); },
                              [&](int64_t value) { added.set_i64(value); }, [&](double value) { added.set_f64(value); },
                              [&](bool value) { added.set_boolean(value); },
                              [&](const std::string& text) { added.set_text(text); }},
               node.kind);
    Encode(node.children, added.mutable_children());
  }
}

void Encode(const Query& query, v1::Query* out) {
  Encode(query.terms, out->mutable_terms());
  Encode(query.equal, out->mutable_equal());
  Encode(query.different, out->mutable_different());
}

void Encode(const Pattern& pattern, v1::Pattern* out) {
  Encode(pattern.nodes, out->mutable_nodes());
  Encode(pattern.query, out->mutable_query());
}

void Encode(const Rule& rule, v1::Rule* out) {
  out->set_name(rule.name);
  Encode(rule.nodes, out->mutable_nodes());
  Encode(rule.query, out->mutable_query());
  Encode(rule.additions, out->mutable_additions());
  Encode(rule.unions, out->mutable_unions());
  Encode(rule.subsumptions, out->mutable_subsumptions());
  Encode(rule.sets, out->mutable_sets());
  Encode(rule.deletions, out->mutable_deletions());
}

void Encode(const Terms& terms, v1::Terms* out) {
  Encode(terms.nodes, out->mutable_nodes());
  Encode(terms.roots, out->mutable_roots());
  Encode(terms.unions, out->mutable_unions());
}

void Encode(const SaturationLimits& limits, v1::SaturationLimits* out) {
  if (limits.max_rows.has_value()) out->set_max_rows(*limits.max_rows);
  if (limits.max_memory_bytes.has_value()) out->set_max_memory_bytes(*limits.max_memory_bytes);
  if (limits.max_seconds.has_value()) out->set_max_seconds(*limits.max_seconds);
  if (limits.max_iterations.has_value()) out->set_max_iterations(*limits.max_iterations);
}

void Encode(const BackOff& back_off, v1::Scheduler::BackOff* out) {
  if (back_off.match_limit.has_value()) out->set_match_limit(*back_off.match_limit);
  if (back_off.ban_length.has_value()) out->set_ban_length(*back_off.ban_length);
}

// Text travels as a column, which has no limit on its size and needs no copy.
void Encode(const EgglogProgram& program, v1::RunEgglogRequest& request) {
  absl::Cord data;
  for (const EgglogSource& source : program.sources) {
    v1::EgglogSource& added = *request.add_sources();
    added.set_file(source.file);
    added.set_line(source.line);
    added.set_column(source.column);
    added.set_inline_bytes(source.text.size());
    data.Append(BorrowColumn<char>(source.text));
  }
  for (const auto& [name, text] : program.files) {
    v1::InputFile& added = *request.add_files();
    added.set_name(name);
    added.set_inline_bytes(text.size());
    data.Append(BorrowColumn<char>(text));
  }
  request.set_data(data);
}

// A request with the fields that RunEgglog and Saturate share.
template <typename Request, typename Options>
Request RequestFor(std::string_view name, const Options& options) {
  Request request;
  request.set_name(name);
  wire::Encode(options.change, request.mutable_change());
  if (options.egraph.has_value()) wire::Encode(*options.egraph, request.mutable_egraph());
  request.set_dry_run(options.dry_run);
  Encode(options.limits, request.mutable_limits());
  if (options.back_off.has_value()) Encode(*options.back_off, request.mutable_scheduler()->mutable_back_off());
  request.set_with_progress(options.on_iteration != nullptr);
  request.set_with_plans(options.with_plans);
  return request;
}

StopReason Decode(v1::StopReason reason) {
  const bool known = reason >= 0 && reason <= static_cast<int>(StopReason::kMatchLimit);
  return known ? static_cast<StopReason>(reason) : StopReason::kUnknown;
}

PlanWay Decode(v1::PlanWay way) {
  const bool known = way >= 0 && way <= static_cast<int>(PlanWay::kEmpty);
  return known ? static_cast<PlanWay>(way) : PlanWay::kUnknown;
}

RuleProgress Decode(const v1::RuleProgress& rule) {
  RuleProgress decoded{rule.name(), rule.matches(), rule.seconds(), rule.banned()};
  for (const v1::PlanPass& pass : rule.plan()) {
    PlanPass& added = decoded.plan.emplace_back(PlanPass{.list = pass.list(), .given_up = pass.given_up()});
    for (const v1::PlanStep& step : pass.steps()) {
      added.steps.push_back({step.text(), Decode(step.way()), step.only_new(), step.candidates(), step.passed()});
    }
  }
  return decoded;
}

SaturationSummary Decode(const v1::SaturationSummary& summary) {
  return {Decode(summary.stop_reason()), summary.iterations(), summary.rows(), summary.classes(), summary.stopped_at()};
}

IterationProgress Decode(const v1::IterationProgress& progress) {
  IterationProgress decoded{.iteration = progress.iteration(),
                            .ruleset = progress.ruleset(),
                            .rows = progress.rows(),
                            .classes = progress.classes(),
                            .seconds = progress.seconds(),
                            .match_seconds = progress.match_seconds(),
                            .rebuild_seconds = progress.rebuild_seconds()};
  decoded.rules.reserve(progress.rules_size());
  for (const v1::RuleProgress& rule : progress.rules()) decoded.rules.push_back(Decode(rule));
  return decoded;
}

absl::StatusOr<BatchResult> Decode(v1::BatchResult& from) {
  BatchResult result{.status = absl::Status(static_cast<absl::StatusCode>(from.error_code()), from.error_message()),
                     .summary = Decode(from.summary())};
  // No sink has seen these columns, since they are inside an entry of a list.
  for (const ColumnSink& sink : wire::ExtractionSinks(result.extraction)) {
    const auto [holder, field] = framing::FindField(from, sink.path);
    const absl::Cord column = holder->GetReflection()->GetCord(*holder, field);
    for (const std::string_view piece : column.Chunks()) KNASTER_RETURN_IF_ERROR(sink.append(piece));
  }
  wire::TakeExtraction(from.mutable_extraction(), result.extraction);
  return result;
}

// Takes the events out of each part, so that they do not pile up in the reply.
template <typename Reply>
PartHook Delivering(const IterationHandler& on_iteration, const OutputHandler& on_output) {
  return [&on_iteration, &on_output](Message& part) -> absl::Status {
    auto& events = *google::protobuf::DownCastMessage<Reply>(part).mutable_events();
    for (v1::SaturationEvent& event : events) {
      if (event.has_progress() && on_iteration) on_iteration(Decode(event.progress()));
      if (!event.has_output() || !on_output) continue;
      v1::ProgramOutput& output = *event.mutable_output();
      KNASTER_RETURN_IF_ERROR(on_output({std::move(*output.mutable_text()), output.file(), output.replace()}));
    }
    events.Clear();
    return absl::OkStatus();
  };
}

OutputHandler GatheringInto(RunEgglogResult& result) {
  return [&result](const ProgramOutput& output) {
    std::string& text = output.file.empty() ? result.output : result.files[output.file];
    if (output.replace) text.clear();
    text += output.text;
    return absl::OkStatus();
  };
}

}  // namespace

absl::StatusOr<RunEgglogResult> Client::RunEgglog(std::string_view name, const EgglogProgram& program,
                                                  const RunEgglogOptions& options) const {
  auto request = RequestFor<v1::RunEgglogRequest>(name, options);
  Encode(program, request);
  if (options.on_output && !name.empty() && !options.dry_run) request.mutable_framing()->set_receipt(true);
  RunEgglogResult result;
  const OutputHandler on_output = options.on_output ? options.on_output : GatheringInto(result);
  v1::RunEgglogResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.SaturationService/RunEgglog", std::move(request), reply,
                                   options.call, {},
                                   Delivering<v1::RunEgglogResponse>(options.on_iteration, on_output)));
  wire::DecodeImageResult(reply, result);
  result.summary = Decode(reply.summary());
  return result;
}

absl::StatusOr<RunEgglogResult> Client::RunEgglog(std::string_view name, std::string_view text,
                                                  const RunEgglogOptions& options) const {
  EgglogProgram program;
  program.sources.push_back({.file = "program", .text = std::string(text)});
  return RunEgglog(name, program, options);
}

absl::StatusOr<SaturateResult> Client::Saturate(std::string_view name, const Terms& terms, absl::Span<const Rule> rules,
                                                const SaturateOptions& options) const {
  auto request = RequestFor<v1::SaturateRequest>(name, options);
  Encode(terms, request.mutable_terms());
  for (const Rule& rule : rules) Encode(rule, request.add_rules());
  wire::Encode(options.rulesets, request.mutable_rulesets());
  if (options.until.has_value()) Encode(*options.until, request.mutable_until());
  if (options.extract.has_value()) wire::Encode(*options.extract, request.mutable_extract());
  request.set_id_format(wire::IdFormat(options.as_names));
  SaturateResult result;
  std::vector<ColumnSink> sinks = wire::ExtractionSinks(result.extraction);
  sinks.push_back(SinkInto("classes.packed", result.classes.ids));
  v1::SaturateResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.SaturationService/Saturate", std::move(request), reply,
                                   options.call, sinks,
                                   Delivering<v1::SaturateResponse>(options.on_iteration, OutputHandler())));
  wire::DecodeImageResult(reply, result);
  result.summary = Decode(reply.summary());
  result.classes.names = wire::Take(reply.mutable_classes()->mutable_names());
  wire::TakeExtraction(reply.mutable_extraction(), result.extraction);
  return result;
}

absl::StatusOr<SaturateBatchResult> Client::SaturateBatch(std::string_view name,
                                                          absl::Span<const BatchProblem> problems,
                                                          absl::Span<const Rule> rules,
                                                          const SaturateBatchOptions& options) const {
  v1::SaturateBatchRequest request;
  request.set_name(name);
  for (const BatchProblem& problem : problems) {
    v1::BatchProblem& added = *request.add_problems();
    Encode(problem.terms, added.mutable_terms());
    if (problem.until.has_value()) Encode(*problem.until, added.mutable_until());
    Encode(problem.limits, added.mutable_limits());
  }
  for (const Rule& rule : rules) Encode(rule, request.add_rules());
  wire::Encode(options.rulesets, request.mutable_rulesets());
  Encode(options.limits, request.mutable_limits());
  if (options.back_off.has_value()) Encode(*options.back_off, request.mutable_scheduler()->mutable_back_off());
  wire::Encode(options.extract, request.mutable_extract());
  v1::SaturateBatchResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Exchange(connection_, "/knaster.v1.SaturationService/SaturateBatch", std::move(request), reply, options.call));
  SaturateBatchResult batch;
  wire::DecodeImageResult(reply, batch);
  for (v1::BatchResult& result : *reply.mutable_results()) {
    KNASTER_ASSIGN_OR_RETURN(batch.results.emplace_back(), Decode(result));
  }
  return batch;
}

absl::StatusOr<SearchResult> Client::Search(const EGraphSource& source, const SearchPattern& pattern,
                                            const SearchOptions& options) const {
  v1::SearchRequest request;
  wire::EncodeSource(source, request);
  if (const auto* nodes = std::get_if<Pattern>(&pattern)) Encode(*nodes, request.mutable_pattern());
  if (const auto* text = std::get_if<std::string>(&pattern)) request.set_text(*text);
  if (options.max_matches.has_value()) request.set_max_matches(*options.max_matches);
  Encode(options.limits, request.mutable_limits());
  request.set_as_text(options.as_text);
  SearchResult result;
  v1::SearchResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.SaturationService/Search", std::move(request), reply,
                                   options.call, {SinkInto("values", result.values)}));
  wire::DecodeImageResult(reply, result);
  for (const v1::MatchColumn& column : reply.columns()) result.columns.push_back(wire::Decode(column));
  result.matches = reply.matches();
  result.stop_reason = Decode(reply.stop_reason());
  result.strings = wire::Take(reply.mutable_strings());
  result.texts = wire::Take(reply.mutable_texts());
  return result;
}

}  // namespace knaster::client
