// The optional arguments of Client's functions. Set them by name, as in `{.backward = true}`: releases add fields.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/call.h"
#include "client/cpp/columns.h"
#include "client/cpp/dataflow.h"
#include "client/cpp/dispatch.h"
#include "client/cpp/facts.h"
#include "client/cpp/retention.h"
#include "client/cpp/rules.h"

namespace knaster::client {

// Conditions on a change to an image.
struct Change {
  // Fails with ABORTED unless the image is at this version. 0 means that it must not exist, and so asks to make it.
  std::optional<uint64_t> expected_version;
  // A change whose id the workspace has already seen is answered again, not applied again. The same id on any
  // other request is INVALID_ARGUMENT.
  std::string request_id;
  // How the image is kept from this change on.
  RetentionChange retention;
  // Lets a new image take the place of one of another kind, and a fork the place of any image.
  bool replace = false;
};

// Where a result stays resident. With no name, it does not.
struct Keep {
  std::string name;
  Change change;
};

struct ChangeOptions {
  Change change;
  CallOptions call;
};

struct QueryOptions {
  // Answers with names rather than ids.
  bool as_names = false;
  CallOptions call;
};

struct ListImagesOptions {
  std::string prefix;
  CallOptions call;
};

struct ImportImageOptions {
  // The image gets the version that it had, unless the name has had that version or a later one here.
  bool keep_version = false;
  Change change;
  CallOptions call;
};

struct DownloadEGraphOptions {
  bool with_signatures = false;
  bool omit_names = false;
  bool omit_rows = false;
  CallOptions call;
};

struct CanonicalizeOptions {
  // Added, and then merged, before the first round.
  std::optional<EGraphView> additions;
  ClassPairsView merges;
  std::optional<uint64_t> max_rounds;
  bool as_names = false;
  bool omit_rewrites = false;
  Change change;
  CallOptions call;
};

struct ListClassesOptions {
  bool with_signatures = false;
  CallOptions call;
};

// An e-graph for one call alone, or an image.
using EGraphSource = std::variant<EGraphView, Resident>;

enum class CostModel : uint8_t { kTree, kDag };

struct OpCost {
  std::variant<std::string, OpNumber> op;
  double cost = 1;
};

struct ExtractionOptions {
  CostModel model = CostModel::kTree;
  // These replace the costs of the ops' rows.
  std::vector<OpCost> op_costs;
  // If not 0, each root gets at most this many terms, cheapest first. Only for tree costs.
  uint64_t variants = 0;
  bool omit_terms = false;
};

struct ExtractOptions {
  // By default, the e-graph's own.
  IdsView roots;
  ExtractionOptions extraction;
  bool as_names = false;
  CallOptions call;
};

// Both run on the calling thread while the daemon works. An error from an OutputHandler cancels the call.
using IterationHandler = std::function<void(const IterationProgress&)>;
using OutputHandler = std::function<absl::Status(const ProgramOutput&)>;

struct RunEgglogOptions {
  // Starts from this e-graph, and replaces an e-graph that has the name. `EGraphView()` is an empty one, whereas `{}`
  // leaves the option unset.
  std::optional<EGraphView> egraph;
  // Leaves the image as it is.
  bool dry_run = false;
  SaturationLimits limits;
  // Without one, every iteration applies every rule.
  std::optional<BackOff> back_off;
  IterationHandler on_iteration;
  // Takes the output in place of the result. It also gets what was printed before a failure. The image changes only
  // once it has returned OK for all of the output, so it must not leave any in a buffer.
  OutputHandler on_output;
  Change change;
  CallOptions call;
  // Fills each rule's `plan` in what `on_iteration` gets.
  bool with_plans = false;
};

struct SaturateOptions {
  // As in RunEgglogOptions.
  std::optional<EGraphView> egraph;
  bool dry_run = false;
  // Stops once this has a match.
  std::optional<Pattern> until;
  SaturationLimits limits;
  std::optional<BackOff> back_off;
  IterationHandler on_iteration;
  // Extracts the roots of the terms at the end, or without any the e-graph's roots.
  std::optional<ExtractionOptions> extract;
  bool as_names = false;
  Change change;
  CallOptions call;
  // Rule sets that egglog commands declared, to run together with the rules. The empty name is the default one.
  std::vector<std::string> rulesets;
  // As in RunEgglogOptions.
  bool with_plans = false;
};

// Each is as in SaturateOptions, and holds for every problem by itself.
struct SaturateBatchOptions {
  SaturationLimits limits;
  std::optional<BackOff> back_off;
  ExtractionOptions extract;
  std::vector<std::string> rulesets;
  CallOptions call;
};

// The text has egglog's facts, as in `(= sum (Add a (Num n))) (> n 0)`.
using SearchPattern = std::variant<Pattern, std::string>;

struct SearchOptions {
  std::optional<uint64_t> max_matches;
  // Only those on memory and time.
  SaturationLimits limits;
  // Fills `texts` in place of `values` and `strings`.
  bool as_text = false;
  CallOptions call;
};

struct UploadFactsOptions {
  // By default the length of the columns, so only a table without columns needs it.
  std::optional<uint64_t> rows;
  Change change;
  CallOptions call;
};

struct DownloadGraphOptions {
  bool omit_names = false;
  CallOptions call;
};

// An edge passes when its kind shares a bit with `allow_mask`, or has a bit that `allow_names` lists.
struct EdgeFilter {
  uint32_t allow_mask = 0;
  std::vector<std::string> allow_names;
};

// Which field of a NodeSet a result fills.
enum class NodeSetFormat : uint8_t { kIds, kNames, kBitset, kNone };

struct StepOptions {
  // Without one, every edge passes.
  std::optional<EdgeFilter> filter;
  // Pulls when the frontier holds at least this share of the nodes. Without it, edge counts decide.
  std::optional<uint32_t> dense_threshold_pct;
  NodeSetFormat format = NodeSetFormat::kIds;
  Keep keep;
  // ORs the targets into the buffer of `keep`.
  bool accumulate = false;
  CallOptions call;
};

struct ReachOptions {
  std::optional<EdgeFilter> filter;
  bool backward = false;
  std::optional<uint32_t> max_depth;
  bool with_depths = false;
  NodeSetFormat format = NodeSetFormat::kIds;
  Keep keep;
  CallOptions call;
  // Follows only paths whose returns match their calls. It excludes `max_depth` and `with_depths`.
  bool matched_calls = false;
};

struct BatchReachOptions {
  // Search i starts from the sources between offsets i and i + 1.
  absl::Span<const uint64_t> source_offsets;
  std::optional<EdgeFilter> filter;
  bool backward = false;
  std::optional<uint32_t> max_depth;
  bool matched_calls = false;
  // The nodes that the result is about, in its order. Without them, all nodes.
  std::optional<IdsView> sinks;
  // kBitset fills `table`, and kNone only `counts`.
  NodeSetFormat format = NodeSetFormat::kIds;
  CallOptions call;
};

// graph.proto says what these two mean.
struct EdgeListView {
  IdsView sources;
  IdsView targets;
  absl::Span<const uint32_t> kinds;
  absl::Span<const int32_t> sites;
  absl::Span<const std::string> kind_names;
  absl::Span<const std::string> site_names;
};

struct GraphEdit {
  EdgeListView remove;
  bool ignore_missing = false;
  EdgeListView add;
  absl::Span<const std::string> new_node_names;
  uint64_t new_node_count = 0;
};

struct FindPathOptions {
  std::optional<EdgeFilter> filter;
  bool as_names = false;
  CallOptions call;
};

struct ExplodeOptions {
  Keep keep;
  // Returns only the counts.
  bool omit_csr = false;
  CallOptions call;
};

struct DownloadProblemOptions {
  bool omit_names = false;
  CallOptions call;
};

// The first two fill a result's `pairs`.
enum class SolutionFormat : uint8_t { kIds, kNames, kRows, kNone };

struct SolveOptions {
  // Without these two, the problem's own count.
  std::optional<NodeFactsView> seeds;
  std::optional<bool> unbalanced_returns;
  // The nodes to report on, in the order wanted. Without them, all.
  std::optional<IdsView> nodes;
  bool with_zero = false;
  SolutionFormat format = SolutionFormat::kIds;
  // The pairs that need a witness.
  NodeFactsView explain;
  // A witness takes one step over a call that returns.
  bool fold_calls = false;
  bool witnesses_as_names = false;
  // Neither reads the image's summaries nor adds to them.
  bool without_summaries = false;
  CallOptions call;
};

struct CompileProgramOptions {
  Keep keep;
  bool with_cuda_source = false;
  bool with_ptx = false;
  CallOptions call;
};

struct DispatchOptions {
  // Repeats the steps until all bytes of this buffer are zero, or for this many passes, whichever comes first.
  std::string until_zero;
  std::optional<uint64_t> max_passes;
  // Saves copying the resident buffers that are written. A failure while the steps run leaves them invalid.
  bool in_place = false;
  std::optional<uint32_t> loop_budget;
  std::string request_id;
  CallOptions call;
};

// The names of three buffer images.
struct RegionBuffers {
  std::string pattern;
  std::string start;
  std::string end;
};

using RegionSource = std::variant<RegionsView, Resident, RegionBuffers>;

struct SortRegionsOptions {
  bool with_permutation = false;
  Keep keep;
  bool omit_regions = false;
  CallOptions call;
};

struct MergeRegionsOptions {
  Keep keep;
  bool omit_regions = false;
  CallOptions call;
};

}  // namespace knaster::client
