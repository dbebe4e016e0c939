// The optional arguments of Client's functions. Set them by name, as in `{.backward = true}`: releases add fields.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/cpp/call.h"
#include "client/cpp/columns.h"
#include "client/cpp/dispatch.h"

namespace knaster::client {

// Conditions on a change to an image.
struct Change {
  // Fails with ABORTED unless the image is at this version. 0 means that it must not exist.
  std::optional<uint64_t> expected_version;
  // A change whose id the workspace has already seen is answered again, not applied again.
  std::string request_id;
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
