#include "server/services/saturation/saturation_messages.h"

#include <algorithm>

#include "kernels/rules/facts/columns.h"
#include "server/services/egraph/egraph_messages.h"
#include "server/text/quote.h"
#include "utf8_validity.h"

namespace knaster::server {
namespace {

using egglog::ActionForm;
using egglog::Node;
using egraph::Type;
using Nodes = google::protobuf::RepeatedPtrField<v1::TermNode>;

constexpr size_t kLongestLocation = 4 << 10;
// So that a very short limit still leaves the time to extract from a small e-graph on a busy machine.
constexpr absl::Duration kLeastAllowance = absl::Seconds(2);

// Hands out a request's `data`, from its start on.
class InlineText {
 public:
  explicit InlineText(Call& call) : device_(call.device()), data_(call.columns().Take<char>("data")) {}

  absl::StatusOr<std::string> TextOf(const auto& holder, const std::string& field) {
    if (!holder.has_inline_bytes()) return std::string(holder.text());
    if (holder.inline_bytes() > left()) {
      return absl::InvalidArgumentError(absl::StrCat(field, ".inline_bytes is ", holder.inline_bytes(),
                                                     ", but data has only ", left(), " bytes left"));
    }
    std::string text(holder.inline_bytes(), '\0');
    device_.Read(data_.data() + taken_, std::span(text));
    taken_ += text.size();
    if (const size_t valid = utf8_range::SpanStructurallyValid(text); valid < text.size()) {
      const auto line = std::ranges::count(std::string_view(text).substr(0, valid), '\n') + 1;
      return absl::InvalidArgumentError(absl::StrCat(field, " is not UTF-8, at byte ", valid, " in its line ", line));
    }
    return text;
  }

  uint64_t left() const { return data_.size() - taken_; }

 private:
  AnyDevice& device_;
  const Buffer<char> data_;
  uint64_t taken_ = 0;
};

std::optional<Node> LeafOf(const v1::TermNode& node) {
  switch (node.kind_case()) {
    case v1::TermNode::kOp:
      return Node{.kind = Node::Kind::kCall, .text = node.op()};
    case v1::TermNode::kOpNumber:
      return Node{.kind = Node::Kind::kOp, .integer = node.op_number()};
    case v1::TermNode::kVariable:
      return Node{.kind = Node::Kind::kVariable, .text = node.variable()};
    case v1::TermNode::kI64:
      return Node{.kind = Node::Kind::kI64, .integer = node.i64()};
    case v1::TermNode::kF64:
      return Node{.kind = Node::Kind::kF64, .real = node.f64()};
    case v1::TermNode::kBoolean:
      return Node{.kind = Node::Kind::kBool, .integer = node.boolean() ? 1 : 0};
    case v1::TermNode::kText:
      return Node{.kind = Node::Kind::kString, .text = node.text()};
    case v1::TermNode::KIND_NOT_SET:
      break;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<Node>> NodesOf(const Nodes& given, const std::string& field) {
  std::vector<Node> nodes;
  nodes.reserve(given.size());
  for (const v1::TermNode& node : given) {
    const auto refuse = [&](std::string_view cause) {
      return absl::InvalidArgumentError(absl::StrCat(field, ".nodes[", nodes.size(), "] ", cause));
    };
    std::optional<Node> form = LeafOf(node);
    if (!form.has_value()) return refuse("is no op, variable or literal");
    if (!node.children().empty() && !node.has_op() && !node.has_op_number())
      return refuse("has children, but is no op");
    form->children.assign(node.children().begin(), node.children().end());
    nodes.push_back(*std::move(form));
  }
  return nodes;
}

absl::StatusOr<egglog::QueryForm> QueryOf(const Nodes& nodes, const v1::Query& query, const std::string& field) {
  egglog::QueryForm form{.field = field};
  KNASTER_ASSIGN_OR_RETURN(form.nodes, NodesOf(nodes, field));
  for (const uint32_t term : query.terms()) form.facts.push_back({.term = term});
  for (const v1::NodePair& pair : query.equal()) form.facts.push_back({.term = pair.left(), .equals = pair.right()});
  for (const v1::NodePair& pair : query.different()) {
    form.facts.push_back({.term = pair.left(), .equals = pair.right(), .differs = true});
  }
  return form;
}

void AddActions(ActionForm::Kind kind, const google::protobuf::RepeatedField<uint32_t>& terms,
                std::vector<ActionForm>& actions) {
  for (const uint32_t term : terms) actions.push_back({.kind = kind, .term = term});
}

void AddActions(ActionForm::Kind kind, const google::protobuf::RepeatedPtrField<v1::NodePair>& pairs,
                std::vector<ActionForm>& actions) {
  for (const v1::NodePair& pair : pairs) actions.push_back({.kind = kind, .term = pair.left(), .value = pair.right()});
}

v1::StopReason ToProto(egglog::StopReason reason) {
  switch (reason) {
    case egglog::StopReason::kFinished:
      return v1::STOP_REASON_COMPLETED;
    case egglog::StopReason::kSaturated:
      return v1::STOP_REASON_SATURATED;
    case egglog::StopReason::kGoalReached:
      return v1::STOP_REASON_GOAL;
    case egglog::StopReason::kIterationLimit:
      return v1::STOP_REASON_ITERATION_LIMIT;
    case egglog::StopReason::kRowLimit:
      return v1::STOP_REASON_ROW_LIMIT;
    case egglog::StopReason::kMemoryLimit:
      return v1::STOP_REASON_MEMORY_LIMIT;
    case egglog::StopReason::kTimeLimit:
      return v1::STOP_REASON_TIME_LIMIT;
  }
  return v1::STOP_REASON_UNSPECIFIED;
}

v1::ValueType ToProto(Type type) {
  switch (type) {
    case Type::kClass:
      return v1::VALUE_TYPE_CLASS;
    case Type::kUnit:
      return v1::VALUE_TYPE_UNIT;
    case Type::kBool:
      return v1::VALUE_TYPE_BOOL;
    case Type::kI64:
      return v1::VALUE_TYPE_I64;
    case Type::kF64:
      return v1::VALUE_TYPE_F64;
    case Type::kString:
      return v1::VALUE_TYPE_STRING;
  }
  return v1::VALUE_TYPE_UNSPECIFIED;
}

// Turns the numbers of strings into places in a table that has only those which the matches hold.
std::vector<Type> DescribeColumns(const egglog::Found& found,
                                  google::protobuf::RepeatedPtrField<v1::MatchColumn>& out) {
  std::vector<Type> types;
  for (const egglog::Column& column : found.columns) {
    v1::MatchColumn& described = *out.Add();
    described.set_name(column.variable);
    described.set_sort(column.sort);
    described.set_type(ToProto(column.type));
    types.push_back(column.type);
  }
  return types;
}

void AddStrings(Call& call, const std::shared_ptr<const rules::Strings>& strings) {
  if (strings == nullptr) return;
  call.reply().AddTexts("strings", strings->size(),
                        [strings](uint64_t index, uint64_t) { return std::string((*strings)[index]); });
}

absl::StatusOr<std::shared_ptr<const rules::Strings>> KeepStrings(Call& call, const std::vector<Type>& types,
                                                                  rules::Matches& matches) {
  if (std::ranges::count(types, Type::kString) == 0) return nullptr;
  KeptStrings kept(call, matches.strings.get());
  std::vector<uint64_t> values = call.device().Download(matches.values);
  for (size_t i = 0; i < values.size() && call.device().ok(); ++i) {
    if (types[i % types.size()] == Type::kString) KNASTER_RETURN_IF_ERROR(kept.Renumber(values[i]));
  }
  call.device().Write<uint64_t>(values, matches.values.data());
  return kept.strings();
}

}  // namespace

absl::StatusOr<egglog::Program> TakeProgram(Call& call, const v1::RunEgglogRequest& request) {
  InlineText data(call);
  egglog::Program program;
  for (const v1::EgglogSource& source : request.sources()) {
    KNASTER_ASSIGN_OR_RETURN(std::string text,
                             data.TextOf(source, absl::StrCat("sources[", program.sources.size(), "]")));
    program.sources.push_back(
        {{source.file(), std::max(source.line(), 1U), std::max(source.column(), 1U)}, std::move(text)});
  }
  for (const v1::InputFile& file : request.files()) {
    const std::string field = absl::StrCat("files[", program.inputs.size(), "]");
    KNASTER_ASSIGN_OR_RETURN(std::string text, data.TextOf(file, field));
    if (!program.inputs.emplace(file.name(), std::move(text)).second) {
      return absl::InvalidArgumentError(absl::StrCat(field, " repeats the name ", Quote(file.name())));
    }
  }
  if (data.left() > 0) {
    return absl::InvalidArgumentError(absl::StrCat("data has ", data.left(), " bytes that no inline_bytes takes"));
  }
  KNASTER_RETURN_IF_ERROR(call.device().status());
  return program;
}

absl::StatusOr<egglog::QueryForm> FormOf(const v1::Pattern& pattern, const std::string& field) {
  KNASTER_ASSIGN_OR_RETURN(egglog::QueryForm form, QueryOf(pattern.nodes(), pattern.query(), field));
  if (form.facts.empty()) return absl::InvalidArgumentError(absl::StrCat(field, ".query is empty"));
  return form;
}

absl::StatusOr<egglog::RuleForm> FormOf(const v1::Rule& rule, const std::string& field) {
  egglog::RuleForm form{.name = rule.name()};
  KNASTER_ASSIGN_OR_RETURN(form.query, QueryOf(rule.nodes(), rule.query(), field));
  AddActions(ActionForm::Kind::kInsert, rule.additions(), form.actions);
  AddActions(ActionForm::Kind::kUnion, rule.unions(), form.actions);
  AddActions(ActionForm::Kind::kSet, rule.sets(), form.actions);
  AddActions(ActionForm::Kind::kSubsume, rule.subsumptions(), form.actions);
  AddActions(ActionForm::Kind::kDelete, rule.deletions(), form.actions);
  return form;
}

absl::StatusOr<egglog::TermsForm> FormOf(const v1::Terms& terms, const std::string& field) {
  egglog::TermsForm form{.field = field};
  KNASTER_ASSIGN_OR_RETURN(form.nodes, NodesOf(terms.nodes(), field));
  form.roots.assign(terms.roots().begin(), terms.roots().end());
  AddActions(ActionForm::Kind::kUnion, terms.unions(), form.actions);
  return form;
}

absl::StatusOr<egglog::Saturation> SaturationOf(const google::protobuf::RepeatedPtrField<v1::Rule>& rules,
                                                const google::protobuf::RepeatedPtrField<std::string>& rulesets) {
  egglog::Saturation saturation{.rulesets = {rulesets.begin(), rulesets.end()}};
  for (const v1::Rule& rule : rules) {
    KNASTER_ASSIGN_OR_RETURN(egglog::RuleForm form, FormOf(rule, absl::StrCat("rules[", saturation.rules.size(), "]")));
    saturation.rules.push_back(std::move(form));
  }
  return saturation;
}

absl::StatusOr<std::optional<egraph::ClassList>> AddedRoots(Call& call, const EGraphImage& image,
                                                            const v1::Terms& terms) {
  const size_t count = terms.roots().size();
  if (count == 0) return std::nullopt;
  KNASTER_ASSIGN_OR_RETURN(Buffer<egraph::ClassId> roots,
                           RootsOf(call, image, image.arrays->extent.roots - count, count));
  return egraph::ClassList{"terms.roots", std::move(roots)};
}

absl::Status CheckLimits(const v1::SaturationLimits& limits) {
  if (limits.max_seconds() >= 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("limits.max_seconds is ", limits.max_seconds(), ", but must be 0 or more"));
}

rules::Limits LimitsOf(const v1::SaturationLimits& limits, absl::Time start) {
  rules::Limits result;
  if (limits.has_max_rows()) result.rows = limits.max_rows();
  if (limits.has_max_memory_bytes()) result.bytes = limits.max_memory_bytes();
  if (limits.has_max_seconds()) result.deadline = start + absl::Seconds(limits.max_seconds());
  return result;
}

absl::Duration AllowanceOf(const v1::SaturationLimits& limits) {
  return std::max(absl::Seconds(limits.max_seconds()), kLeastAllowance);
}

egglog::Overtime OvertimeOf(const v1::SaturationLimits& limits, absl::Time start) {
  return {LimitsOf(limits, start).deadline, AllowanceOf(limits)};
}

absl::StatusOr<std::optional<rules::BackOff>> BackOffOf(const v1::Scheduler& scheduler) {
  if (!scheduler.has_back_off()) return std::nullopt;
  const v1::Scheduler::BackOff& given = scheduler.back_off();
  rules::BackOff back_off;
  if (given.has_match_limit()) back_off.match_limit = given.match_limit();
  if (given.has_ban_length()) back_off.ban_length = given.ban_length();
  if (back_off.match_limit > 0 && back_off.ban_length > 0) return back_off;
  return absl::InvalidArgumentError(absl::StrCat(
      "scheduler.back_off.", back_off.match_limit == 0 ? "match_limit" : "ban_length", " is 0, but must be 1 or more"));
}

v1::SaturationSummary SummaryOf(const egglog::Outcome& outcome) {
  v1::SaturationSummary summary;
  summary.set_stop_reason(ToProto(outcome.stop_reason));
  summary.set_iterations(outcome.iterations);
  summary.set_rows(outcome.size.rows);
  summary.set_classes(outcome.size.classes);
  if (const std::optional<egglog::Location>& at = outcome.stopped_at; at.has_value() && at->line != 0) {
    summary.set_stopped_at(absl::StrCat(Prefix(at->file, kLongestLocation), ":", at->line, ":", at->column));
  }
  return summary;
}

absl::Status AddMatches(Call& call, const v1::SearchRequest& request, const EGraphImage& image, egglog::Found found,
                        v1::SearchResponse& response) {
  const std::vector<Type> types = DescribeColumns(found, *response.mutable_columns());
  rules::Matches& matches = found.matches;
  response.set_matches(matches.count);
  if (request.has_max_matches() && matches.count > request.max_matches()) {
    response.set_matches(request.max_matches());
    response.set_stop_reason(v1::STOP_REASON_MATCH_LIMIT);
  } else if (matches.cut == rules::Cut::kNone) {
    response.set_stop_reason(v1::STOP_REASON_COMPLETED);
  } else {
    response.set_stop_reason(matches.cut == rules::Cut::kTime ? v1::STOP_REASON_TIME_LIMIT
                                                              : v1::STOP_REASON_MEMORY_LIMIT);
  }
  matches.values.Truncate(response.matches() * types.size());

  KNASTER_ASSIGN_OR_RETURN(const std::shared_ptr<const rules::Strings> strings, KeepStrings(call, types, matches));
  if (request.as_text()) {
    call.reply().AddTexts("texts", std::move(matches.values),
                          [types, strings, classes = Spelling{image.class_names}](uint64_t i, uint64_t bits) {
                            const Type type = types[i % types.size()];
                            return type == Type::kClass ? classes.NameOf(bits)
                                                        : egglog::LiteralText({type, bits}, strings.get());
                          });
    return absl::OkStatus();
  }
  AddStrings(call, strings);
  call.reply().AddColumn("values", std::move(matches.values));
  return absl::OkStatus();
}

absl::StatusOr<egglog::FactColumns> TakeFacts(Call& call, const v1::UploadFactsRequest& request) {
  egglog::FactColumns columns{.table = request.table(),
                              .rows = request.rows(),
                              .values = call.columns().Take<uint64_t>("values"),
                              .strings = {request.strings().begin(), request.strings().end()}};
  constexpr Type kTypes[] = {Type::kClass, Type::kUnit, Type::kBool, Type::kI64, Type::kF64, Type::kString};
  for (const int given : request.types()) {
    const Type* type = std::ranges::find(kTypes, given, [](Type each) { return int{ToProto(each)}; });
    if (type == std::end(kTypes))
      return absl::InvalidArgumentError(
          absl::StrCat("types[", columns.types.size(), "] is ", given, ", which is no type"));
    columns.types.push_back(*type);
  }
  KNASTER_RETURN_IF_ERROR(call.device().status());
  return columns;
}

absl::Status AddFacts(Call& call, egglog::Found found, v1::DownloadFactsResponse& response) {
  const std::vector<Type> types = DescribeColumns(found, *response.mutable_columns());
  response.set_rows(found.matches.count);
  KNASTER_ASSIGN_OR_RETURN(const std::shared_ptr<const rules::Strings> strings,
                           KeepStrings(call, types, found.matches));
  AddStrings(call, strings);
  call.reply().AddColumn("values", On(call.device(), [&](auto& device) {
                           return rules::ColumnsOfRows(device, found.matches.values, types.size());
                         }));
  return call.device().Wait();
}

}  // namespace knaster::server
