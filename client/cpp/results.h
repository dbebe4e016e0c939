// What Client's functions return. proto/knaster/v1 says what each field means. Releases add fields.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/columns.h"
#include "client/cpp/dataflow.h"
#include "client/cpp/dispatch.h"
#include "client/cpp/facts.h"
#include "client/cpp/retention.h"

namespace knaster::client {

enum class Backend : uint8_t { kUnknown, kCpu, kCuda };

// "cpu", "cuda" or "unknown".
constexpr const char* BackendName(Backend backend) {
  if (backend == Backend::kUnknown) return "unknown";
  return backend == Backend::kCpu ? "cpu" : "cuda";
}

struct Statistics {
  Backend backend = Backend::kUnknown;
  std::string device;
  double queue_seconds = 0;
  double run_seconds = 0;
  uint64_t launches = 0;
  uint64_t host_waits = 0;
  uint64_t bytes_to_device = 0;
  uint64_t bytes_from_device = 0;
  uint64_t cache_hits = 0;
  bool replayed = false;
  std::string device_id;
  uint32_t images_loaded = 0;
  bool chose_cpu = false;
  bool moved_to_gpu = false;
  uint32_t restarts = 0;
};

struct EGraphInfo {
  uint64_t rows = 0;
  uint64_t classes = 0;
  bool canonical = false;
  uint64_t next_class_id = 0;
  uint64_t named_ops = 0;
  uint64_t literals = 0;
  bool has_egglog_state = false;
};

struct GraphInfo {
  uint64_t nodes = 0;
  uint64_t edges = 0;
  bool has_kinds = false;
  bool has_sites = false;
  bool has_node_names = false;
  uint32_t first_node_number = 0;
};

struct BufferInfo {
  uint64_t length_bytes = 0;
  bool invalid = false;
};

struct ProgramInfo {
  uint64_t nodes = 0;
};

struct RegionsInfo {
  uint64_t rows = 0;
  uint64_t named_patterns = 0;
};

struct DataflowInfo {
  uint64_t procedures = 0;
  uint64_t nodes = 0;
  uint64_t edges = 0;
  uint64_t calls = 0;
  uint64_t globals = 0;
  uint64_t local_facts = 0;
  uint64_t seeds = 0;
  bool backward = false;
  bool unbalanced_returns = false;
  uint64_t summarized_contexts = 0;
};

struct ImageInfo {
  std::string name;
  uint64_t version = 0;
  uint64_t size_bytes = 0;
  // One is set, or none for a kind that is newer than this library.
  std::optional<EGraphInfo> egraph;
  std::optional<GraphInfo> graph;
  std::optional<BufferInfo> buffer;
  std::optional<ProgramInfo> program;
  std::optional<RegionsInfo> regions;
  std::optional<DataflowInfo> dataflow;
  Retention retention;
  Residence residence = Residence::kUnknown;
  // With Residence::kDevice.
  std::string device_id;
  // Only in the result of a change that put this image in the place of another. The kind is named as the members above
  // are. For a damaged image they are 0 and `damaged`.
  uint64_t replaced_version = 0;
  std::string replaced_kind;
};

struct DeviceInfo {
  Backend backend = Backend::kUnknown;
  std::string name;
  uint32_t processors = 0;
  uint64_t memory_used_bytes = 0;
  uint64_t memory_peak_bytes = 0;
  uint64_t memory_limit_bytes = 0;
  // What Client::OnDevice takes.
  std::string id;
};

struct CacheInfo {
  std::string name;
  uint64_t entries = 0;
  uint64_t size_bytes = 0;
  uint64_t hits = 0;
  uint64_t misses = 0;
  uint64_t evictions = 0;
};

struct WorkspaceInfo {
  std::string name;
  uint64_t images = 0;
  uint64_t size_bytes = 0;
  std::optional<uint64_t> quota_images;
  std::optional<uint64_t> quota_bytes;
};

struct StorageInfo {
  uint64_t images_on_device = 0;
  uint64_t images_on_host = 0;
  uint64_t images_on_disk = 0;
  uint64_t durable_images = 0;
  uint64_t durable_bytes = 0;
  uint64_t evicted_host_bytes = 0;
  uint64_t evicted_disk_bytes = 0;
  uint64_t evictions = 0;
  uint64_t loads = 0;
  uint64_t expirations = 0;
  uint64_t damaged_files = 0;
  uint64_t mended_files = 0;
};

// A call in progress.
struct CallInfo {
  // What Client::CancelCall takes.
  std::string id;
  std::string method;
  std::string workspace;
  double age_seconds = 0;
  uint64_t memory_bytes = 0;
  std::string phase;
  uint64_t received_bytes = 0;
  uint64_t sent_bytes = 0;
  uint64_t iterations = 0;
  uint64_t rows = 0;
  std::string request_id;
  std::string token_name;
};

struct DaemonInfo {
  std::string version;
  // The GPUs in use, and then the CPU.
  std::vector<DeviceInfo> devices;
  std::vector<CacheInfo> caches;
  uint32_t running_jobs = 0;
  uint32_t queued_jobs = 0;
  // Caches, jobs, storage and the memory used are left out, since the token may not read every workspace.
  bool usage_withheld = false;
  // The caller's own.
  WorkspaceInfo workspace;
  // Images may be durable.
  bool can_store = false;
  StorageInfo storage;
};

// The image as the call left it, and what the call cost.
struct ImageResult {
  ImageInfo image;
  Statistics statistics;
};

struct DownloadBufferResult : ImageResult {
  std::vector<uint8_t> data;
};

struct ExportImageResult : ImageResult {
  std::vector<uint8_t> data;
};

struct DownloadEGraphResult : ImageResult {
  EGraph egraph;
};

struct CanonicalizeResult : ImageResult {
  Rewrites rewrites;
  uint64_t rewrite_count = 0;
  uint64_t rounds = 0;
  bool converged = false;
};

struct FindEquivalencesResult : ImageResult {
  ClassPairs equivalences;
};

struct CompactUnionsResult {
  ClassPairs pairs;
  Ids affected;
  Rewrites rewrites;
  uint64_t self_pairs = 0;
  uint64_t duplicate_pairs = 0;
  Statistics statistics;
};

struct FindRepresentativesResult : ImageResult {
  Ids representatives;
};

struct TestEqualityResult : ImageResult {
  std::vector<uint8_t> equal;
};

struct LookUpRowsResult : ImageResult {
  std::vector<uint8_t> found;
  // One for each row that was found.
  Ids classes;
};

struct ListClassesResult : ImageResult {
  Rows rows;
  // Only if a row is a literal.
  std::vector<std::string> op_names;
};

struct ExtractResult : ImageResult {
  Extraction extraction;
};

// In the order of v1::StopReason.
enum class StopReason : uint8_t {
  kUnknown,
  kCompleted,
  kSaturated,
  kGoal,
  kRowLimit,
  kMemoryLimit,
  kTimeLimit,
  kIterationLimit,
  kMatchLimit
};

struct SaturationSummary {
  StopReason stop_reason = StopReason::kUnknown;
  uint64_t iterations = 0;
  uint64_t rows = 0;
  uint64_t classes = 0;
  // Where the command that reached a limit begins, as FILE:LINE:COLUMN.
  std::string stopped_at;
};

struct RunEgglogResult : ImageResult {
  SaturationSummary summary;
  // Unless `on_output` took them: what the program printed, and what it gave to each file. No file is written.
  std::string output;
  std::map<std::string, std::string> files;
};

struct SaturateResult : ImageResult {
  SaturationSummary summary;
  // The representative of each root of the terms.
  Ids classes;
  Extraction extraction;
};

struct BatchResult {
  // A problem fails alone, and the rest is then empty.
  absl::Status status;
  SaturationSummary summary;
  // With names.
  Extraction extraction;
};

struct SaturateBatchResult : ImageResult {
  // One for each problem.
  std::vector<BatchResult> results;
};

// In the order of v1::ValueType.
enum class ValueType : uint8_t { kUnknown, kClass, kUnit, kBool, kI64, kF64, kString };

struct MatchColumn {
  std::string name;
  ValueType type = ValueType::kUnknown;
  std::string sort;
};

struct SearchResult : ImageResult {
  std::vector<MatchColumn> columns;
  uint64_t matches = 0;
  StopReason stop_reason = StopReason::kUnknown;
  // For every match, one value a column: a class id, the bits of a literal, or a place in `strings`.
  std::vector<uint64_t> values;
  std::vector<std::string> strings;
  // The same as text.
  std::vector<std::string> texts;
};

struct DownloadFactsResult : ImageResult {
  // The table's arguments, and then a function's value or a constructor's class. They have no names.
  std::vector<MatchColumn> columns;
  uint64_t rows = 0;
  // One for each of `columns`. A type of a later release comes as its bits, in int64_t.
  std::vector<FactColumn> values;
};

struct DownloadGraphResult : ImageResult {
  Graph graph;
};

enum class StepMethod : uint8_t { kUnknown, kPush, kPull };

struct StepResult : ImageResult {
  NodeSet nodes;
  uint64_t node_count = 0;
  StepMethod method = StepMethod::kUnknown;
  std::optional<ImageInfo> kept;
};

struct ReachResult : ImageResult {
  NodeSet nodes;
  uint64_t node_count = 0;
  // One for each reached node, in ascending order of id.
  std::vector<uint32_t> depths;
  uint32_t max_depth = 0;
  std::optional<ImageInfo> kept;
};

struct BatchReachResult : ImageResult {
  // For each search, how many of the sinks it reaches.
  std::vector<uint64_t> counts;
  // Those sinks, search after search.
  Ids nodes;
  // A row of ceil(sinks / 32) words for each search. Bit j, low bit first, says that it reaches sink j.
  std::vector<uint32_t> table;
};

struct EditGraphResult : ImageResult {
  uint64_t removed_edges = 0;
  uint64_t added_edges = 0;
  uint64_t added_nodes = 0;
};

struct FindPathResult : ImageResult {
  bool found = false;
  Ids nodes;
};

struct ExplodeResult {
  uint64_t node_count = 0;
  uint64_t edge_count = 0;
  std::vector<uint64_t> row_ptr;
  std::vector<uint32_t> col_idx;
  std::optional<ImageInfo> kept;
  Statistics statistics;
};

struct DownloadProblemResult : ImageResult {
  DataflowProblem problem;
};

struct SolveResult : ImageResult {
  NodeFacts pairs;
  // For each node a bitset of its procedure's facts, in whole words.
  std::vector<uint32_t> rows;
  uint64_t pair_count = 0;
  uint64_t reached_contexts = 0;
  uint64_t new_contexts = 0;
  // One for each pair of `explain`.
  std::vector<Witness> witnesses;
};

struct CompileProgramResult {
  std::string digest;
  std::string cuda_source;
  std::string ptx;
  std::optional<ImageInfo> kept;
  Statistics statistics;
};

struct DownloadProgramResult : ImageResult {
  std::shared_ptr<const v1::Program> program;
};

struct DispatchResult {
  // A copy of an output as values, empty if there is none of that name. Read bools as uint8_t.
  template <typename T>
  std::vector<T> Values(const std::string& buffer) const {
    const auto bytes = outputs.find(buffer);
    std::vector<T> values(bytes == outputs.end() ? 0 : bytes->second.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), bytes->second.data(), values.size() * sizeof(T));
    return values;
  }

  // Both by the names that the request gave its buffers.
  std::map<std::string, std::vector<uint8_t>> outputs;
  std::map<std::string, ImageInfo> kept;
  uint64_t passes = 0;
  bool converged = false;
  Statistics statistics;
};

struct DownloadRegionsResult : ImageResult {
  Regions regions;
};

struct RegionsResult {
  uint64_t row_count = 0;
  Regions regions;
  std::optional<ImageInfo> kept;
  Statistics statistics;
};

struct SortRegionsResult : RegionsResult {
  std::vector<uint32_t> permutation;
};

struct ClusterRegionsResult {
  uint64_t cluster_count = 0;
  std::vector<uint8_t> survivor;
  std::vector<uint32_t> merged_end;
  Statistics statistics;
};

}  // namespace knaster::client
