#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using formats::Output;
using formats::Printable;
using formats::Quoted;

// In the order of client::WitnessMove.
constexpr const char* kMoveNames[] = {"unknown", "seed", "edge", "call", "return", "folded-call"};

// How a problem that is here spells its ids.
class Spellings {
 public:
  explicit Spellings(client::DataflowProblem problem) : problem_(std::move(problem)) {
    uint32_t local_facts = 0;
    for (size_t procedure = 0; procedure < problem_.node_counts.size(); ++procedure) {
      const uint32_t count = problem_.local_fact_counts[procedure];
      locals_of_node_.insert(locals_of_node_.end(), problem_.node_counts[procedure], {local_facts, count});
      local_facts += count;
    }
  }

  // These two need a problem that has names.
  std::string_view Node(uint32_t node) const { return problem_.node_names[node]; }
  std::string_view Fact(uint32_t node, uint32_t fact) const {
    if (fact == 0) return "0";
    if (fact <= problem_.global_count) return problem_.global_names[fact - 1];
    return problem_.local_fact_names[locals_of_node_[node].first + fact - problem_.global_count - 1];
  }

  // Where `text` may be cut into a node and a fact. If no cut gives a pair, those that at least give a node.
  std::vector<size_t> Cuts(std::string_view text) {
    if (node_ids_.empty()) {
      for (const std::string& name : problem_.node_names) node_ids_.emplace(name, node_ids_.size());
    }
    std::vector<size_t> of_nodes;
    std::vector<size_t> of_pairs;
    for (size_t cut = text.find(':'); cut != std::string_view::npos; cut = text.find(':', cut + 1)) {
      const auto node = node_ids_.find(text.substr(0, cut));
      if (node == node_ids_.end()) continue;
      of_nodes.assign(1, cut);
      if (HasFact(node->second, text.substr(cut + 1))) of_pairs.push_back(cut);
    }
    return of_pairs.empty() ? of_nodes : of_pairs;
  }

 private:
  bool HasFact(uint32_t node, std::string_view name) const {
    if (name == "0" || std::ranges::count(problem_.global_names, name) > 0) return true;
    const auto [first, count] = locals_of_node_[node];
    return !problem_.local_fact_names.empty() &&
           std::ranges::count(absl::MakeSpan(problem_.local_fact_names).subspan(first, count), name) > 0;
  }

  client::DataflowProblem problem_;
  // The first and the count.
  std::vector<std::pair<uint32_t, uint32_t>> locals_of_node_;
  absl::flat_hash_map<std::string_view, uint32_t> node_ids_;
};

class DataflowCommand {
 public:
  DataflowCommand(Session& session, const Arguments& arguments) : session_(session), arguments_(arguments) {}

  absl::Status Run() {
    KNASTER_RETURN_IF_ERROR(Open());
    KNASTER_ASSIGN_OR_RETURN(const client::NodeFacts seeds, SplitPairs(arguments_.seeds));
    KNASTER_ASSIGN_OR_RETURN(const client::NodeFacts why, SplitPairs(arguments_.why));
    KNASTER_ASSIGN_OR_RETURN(const client::SolveResult result, Solve(seeds, why));
    session_.Report(absl::StrCat("found ", Count(result.pair_count, "pair"), " in ",
                                 Count(result.reached_contexts, "context"), ", ", result.new_contexts, " new"),
                    result.statistics);
    if (why.size() > 0) return PrintWitnesses(why, result.witnesses);
    return session_.Print([&](Output& output) {
      if (arguments_.count_only) return output.Write(result.pair_count, "\n");
      for (size_t i = 0; i < result.pairs.size(); ++i) WritePair(result.pairs, i, "\n", output);
    });
  }

 private:
  absl::Status Open() {
    KNASTER_ASSIGN_OR_RETURN(OpenedProblem opened, OpenProblem(session_, arguments_));
    image_ = opened.image.name;
    is_file_ = opened.problem.has_value();
    if (opened.problem.has_value()) spellings_.emplace(*std::move(opened.problem));
    const client::DataflowInfo info = opened.image.dataflow.value_or(client::DataflowInfo());
    if (arguments_.backward && !info.backward) {
      return absl::FailedPreconditionError(
          absl::StrCat("image ", Quoted(image_), " is a forward problem; upload its file with --backward"));
    }
    if (info.seeds == 0 && arguments_.seeds.empty()) {
      session_.Say("warning: the problem has no seeds, so nothing holds; --seed NODE:FACT gives one");
    }
    return absl::OkStatus();
  }

  // Names may have colons, and then the problem's own names say which one parts the node from the fact.
  absl::StatusOr<size_t> CutOf(const std::string& text) {
    if (text.find(':') == text.rfind(':')) return text.find(':');
    if (!spellings_.has_value()) {
      KNASTER_ASSIGN_OR_RETURN(client::DownloadProblemResult result,
                               session_.client().DownloadProblem(image_, {.call = session_.CallOptions()}));
      spellings_.emplace(std::move(result.problem));
    }
    const std::vector<size_t> cuts = spellings_->Cuts(text);
    if (cuts.size() <= 1) return cuts.empty() ? text.rfind(':') : cuts[0];
    return absl::InvalidArgumentError(absl::StrCat(Quoted(text), " may be about node ", Quoted(text.substr(0, cuts[0])),
                                                   " or node ", Quoted(text.substr(0, cuts[1])),
                                                   "; put a tab in place of the colon that you mean"));
  }

  absl::StatusOr<client::NodeFacts> SplitPairs(const std::vector<std::string>& texts) {
    client::NodeFacts pairs;
    for (const std::string& text : texts) {
      size_t cut = text.find('\t');
      if (cut == std::string::npos) {
        KNASTER_ASSIGN_OR_RETURN(cut, CutOf(text));
      }
      pairs.nodes.names.push_back(text.substr(0, cut));
      pairs.facts.names.push_back(text.substr(cut + 1));
    }
    return pairs;
  }

  absl::StatusOr<client::SolveResult> Solve(const client::NodeFacts& seeds, const client::NodeFacts& why) {
    // The pairs of a file travel as ids, which is several times cheaper than as names.
    client::SolveOptions options{.unbalanced_returns = arguments_.unbalanced_returns,
                                 .with_zero = arguments_.with_zero,
                                 .format = is_file_ ? client::SolutionFormat::kIds : client::SolutionFormat::kNames,
                                 .explain = why,
                                 .fold_calls = arguments_.fold_calls,
                                 .witnesses_as_names = !is_file_,
                                 .without_summaries = is_file_,
                                 .call = session_.CallOptions()};
    if (seeds.size() > 0) options.seeds = seeds;
    if (!arguments_.nodes.empty()) options.nodes = client::IdsView{.names = arguments_.nodes};
    if (why.size() > 0 || arguments_.count_only) options.format = client::SolutionFormat::kNone;
    absl::StatusOr<client::SolveResult> result = NamingInput(arguments_, session_.client().Solve(image_, options));
    if (!absl::IsResourceExhausted(result.status())) return result;
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot solve ", arguments_.input, ": ", result.status().message()));
  }

  void WritePair(const client::NodeFacts& pairs, size_t i, std::string_view end, Output& output) const {
    if (!is_file_ || !spellings_.has_value()) {
      return output.Write(Printable(pairs.nodes.names[i]), "\t", Printable(pairs.facts.names[i]), end);
    }
    const uint32_t node = pairs.nodes.ids[i];
    output.Write(Printable(spellings_->Node(node)), "\t", Printable(spellings_->Fact(node, pairs.facts.ids[i])), end);
  }

  absl::Status PrintWitnesses(const client::NodeFacts& why, const std::vector<client::Witness>& witnesses) {
    std::vector<std::string> missing;
    KNASTER_RETURN_IF_ERROR(session_.Print([&](Output& output) {
      for (size_t pair = 0; pair < witnesses.size(); ++pair) {
        const auto& [steps, moves] = witnesses[pair];
        if (moves.empty()) {
          missing.push_back(absl::StrCat("fact ", Quoted(why.facts.names[pair]), " does not hold at node ",
                                         Quoted(why.nodes.names[pair])));
        } else if (pair > missing.size()) {
          output.Write("\n");
        }
        for (size_t i = 0; i < moves.size(); ++i) {
          WritePair(steps, i, arguments_.moves ? "\t" : "\n", output);
          if (arguments_.moves) output.Write(kMoveNames[static_cast<int>(moves[i])], "\n");
        }
      }
    }));
    return missing.empty() ? absl::OkStatus() : absl::NotFoundError(absl::StrJoin(missing, "; "));
  }

  Session& session_;
  const Arguments& arguments_;
  std::string image_;
  bool is_file_ = false;
  // A file's from the start, and an image's only once they are needed.
  std::optional<Spellings> spellings_;
};

}  // namespace

absl::Status Dataflow(Session& session, const Arguments& arguments) {
  return DataflowCommand(session, arguments).Run();
}

}  // namespace knaster::cli
