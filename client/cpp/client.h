// The C++ client of knasterd: one blocking function for each RPC, with no limit on the size of what goes in or out.
//
// Thread-safe. Copies share one connection. Errors carry the daemon's gRPC code and message; nothing throws.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/cpp/call.h"
#include "client/cpp/columns.h"
#include "client/cpp/connection.h"
#include "client/cpp/options.h"
#include "client/cpp/results.h"

namespace knaster::client {

class Client {
 public:
  // Does not wait for the daemon: if there is none, calls fail with UNAVAILABLE.
  static absl::StatusOr<Client> Connect(const ConnectOptions& options = {});

  explicit Client(Connection connection) : connection_(std::move(connection)) {}

  // The same connection, with calls in another workspace.
  absl::StatusOr<Client> InWorkspace(std::string workspace) const;
  // The same connection, with calls on `cpu`, `cuda:N`, or `cuda` for any GPU. The images that they use move there.
  absl::StatusOr<Client> OnDevice(std::string device) const;
  // For exchange.h and for raw streams.
  const Connection& connection() const { return connection_; }

  absl::StatusOr<DaemonInfo> GetInfo(const CallOptions& options = {}) const;
  // The standard gRPC health check. OK when the daemon is serving.
  absl::Status CheckHealth(const CallOptions& options = {}) const;
  // Every page of those that have images, in byte order of the names.
  absl::StatusOr<std::vector<WorkspaceInfo>> ListWorkspaces(const CallOptions& options = {}) const;
  // Every page of the calls in progress, oldest first, in the workspaces that the token may read.
  absl::StatusOr<std::vector<CallInfo>> ListCalls(const CallOptions& options = {}) const;
  // Stops one of those. NOT_FOUND once it has ended.
  absl::Status CancelCall(std::string_view id, const CallOptions& options = {}) const;

  // Images of any kind.
  absl::StatusOr<ImageInfo> GetImage(std::string_view name, const CallOptions& options = {}) const;
  // GetImage that counts as a use, and so puts off the image's expiry.
  absl::StatusOr<ImageInfo> RenewImage(std::string_view name, const CallOptions& options = {}) const;
  // Every page, in byte order of the names.
  absl::StatusOr<std::vector<ImageInfo>> ListImages(const ListImagesOptions& options = {}) const;
  absl::StatusOr<ImageResult> ForkImage(std::string_view source, std::string_view name,
                                        const ChangeOptions& options = {}) const;
  absl::StatusOr<Statistics> DeleteImage(std::string_view name, const ChangeOptions& options = {}) const;
  // `retention` takes the place of that in `options.change`.
  absl::StatusOr<ImageResult> SetRetention(std::string_view name, const RetentionChange& retention,
                                           const ChangeOptions& options = {}) const;
  // The whole image in the stored format, which ImportImage takes on any daemon.
  absl::StatusOr<ExportImageResult> ExportImage(std::string_view name, const CallOptions& options = {}) const;
  // The same piece by piece, as in StreamBuffer.
  absl::StatusOr<ImageResult> StreamExport(std::string_view name,
                                           const std::function<absl::Status(absl::Span<const uint8_t>)>& consume,
                                           const CallOptions& options = {}) const;
  absl::StatusOr<ImageResult> ImportImage(std::string_view name, absl::Span<const uint8_t> data,
                                          const ImportImageOptions& options = {}) const;

  // Buffers.
  absl::StatusOr<ImageResult> UploadBuffer(std::string_view name, absl::Span<const uint8_t> data,
                                           const ChangeOptions& options = {}) const;
  absl::StatusOr<DownloadBufferResult> DownloadBuffer(std::string_view name, const CallOptions& options = {}) const;
  // Fills the front of `destination`. Fails with OUT_OF_RANGE when the buffer is longer.
  absl::StatusOr<ImageResult> DownloadBufferInto(std::string_view name, absl::Span<uint8_t> destination,
                                                 const CallOptions& options = {}) const;
  // Hands over each piece in order, without a copy. It is valid until `consume` returns. An error ends the call.
  absl::StatusOr<ImageResult> StreamBuffer(std::string_view name,
                                           const std::function<absl::Status(absl::Span<const uint8_t>)>& consume,
                                           const CallOptions& options = {}) const;

  // E-graphs.
  // An empty one, for rules to run on. ABORTED if the name is in use, unless the change has `replace` or a version.
  absl::StatusOr<ImageResult> CreateEGraph(std::string_view name, const ChangeOptions& options = {}) const;
  absl::StatusOr<ImageResult> UploadEGraph(std::string_view name, const EGraphView& egraph,
                                           const ChangeOptions& options = {}) const;
  absl::StatusOr<DownloadEGraphResult> DownloadEGraph(std::string_view name,
                                                      const DownloadEGraphOptions& options = {}) const;
  absl::StatusOr<ImageResult> AddRows(std::string_view name, const EGraphView& additions,
                                      const ChangeOptions& options = {}) const;
  absl::StatusOr<CanonicalizeResult> Canonicalize(std::string_view name, const CanonicalizeOptions& options = {}) const;
  absl::StatusOr<FindEquivalencesResult> FindEquivalences(std::string_view name,
                                                          const QueryOptions& options = {}) const;
  absl::StatusOr<CompactUnionsResult> CompactUnions(const ClassPairsView& pairs, const CallOptions& options = {}) const;
  absl::StatusOr<ImageResult> ApplyRewrites(std::string_view name, const RewritesView& rewrites,
                                            const ChangeOptions& options = {}) const;
  absl::StatusOr<FindRepresentativesResult> FindRepresentatives(std::string_view name, const IdsView& classes,
                                                                const QueryOptions& options = {}) const;
  absl::StatusOr<TestEqualityResult> TestEquality(std::string_view name, const ClassPairsView& pairs,
                                                  const CallOptions& options = {}) const;
  // Row i has `ops[i]` and the next `children_len[i]` of `children`.
  absl::StatusOr<LookUpRowsResult> LookUpRows(std::string_view name, const IdsView& ops,
                                              absl::Span<const uint32_t> children_len, const IdsView& children,
                                              const QueryOptions& options = {}) const;
  absl::StatusOr<ListClassesResult> ListClasses(std::string_view name, const IdsView& classes,
                                                const ListClassesOptions& options = {}) const;

  // Rules and extraction. Without a name, the e-graph lasts for the one call. With one, it must exist, unless the
  // options have `.egraph = EGraphView()` to start afresh, or `.change = {.expected_version = 0}` to make it.
  absl::StatusOr<RunEgglogResult> RunEgglog(std::string_view name, const EgglogProgram& program,
                                            const RunEgglogOptions& options = {}) const;
  // For a text that needs no files. Messages call it `program`.
  absl::StatusOr<RunEgglogResult> RunEgglog(std::string_view name, std::string_view text,
                                            const RunEgglogOptions& options = {}) const;
  absl::StatusOr<SaturateResult> Saturate(std::string_view name, const Terms& terms, absl::Span<const Rule> rules,
                                          const SaturateOptions& options = {}) const;
  // Each problem starts from a copy of the e-graph `name`, or without a name from an empty one. Nothing is kept.
  absl::StatusOr<SaturateBatchResult> SaturateBatch(std::string_view name, absl::Span<const BatchProblem> problems,
                                                    absl::Span<const Rule> rules,
                                                    const SaturateBatchOptions& options = {}) const;
  absl::StatusOr<SearchResult> Search(const EGraphSource& source, const SearchPattern& pattern,
                                      const SearchOptions& options = {}) const;
  // Adds rows to a relation, a function or a constructor that egglog has declared. There is a column for each argument,
  // and for a function one more for its value.
  absl::StatusOr<ImageResult> UploadFacts(std::string_view name, std::string_view table,
                                          absl::Span<const FactColumnView> columns,
                                          const UploadFactsOptions& options = {}) const;
  absl::StatusOr<DownloadFactsResult> DownloadFacts(std::string_view name, std::string_view table,
                                                    const CallOptions& options = {}) const;
  absl::StatusOr<ExtractResult> Extract(const EGraphSource& source, const ExtractOptions& options = {}) const;

  // Graphs.
  absl::StatusOr<ImageResult> UploadGraph(std::string_view name, const GraphView& graph,
                                          const ChangeOptions& options = {}) const;
  absl::StatusOr<DownloadGraphResult> DownloadGraph(std::string_view name,
                                                    const DownloadGraphOptions& options = {}) const;
  absl::StatusOr<StepResult> Step(std::string_view name, const NodeSetView& frontier,
                                  const StepOptions& options = {}) const;
  absl::StatusOr<ReachResult> Reach(std::string_view name, const NodeSetView& sources,
                                    const ReachOptions& options = {}) const;
  // `target` is exactly one node.
  absl::StatusOr<FindPathResult> FindPath(std::string_view name, const NodeSetView& sources, const IdsView& target,
                                          const FindPathOptions& options = {}) const;
  // Each of `sources` starts a search of its own, unless `options.source_offsets` groups them.
  absl::StatusOr<BatchReachResult> BatchReach(std::string_view name, const IdsView& sources,
                                              const BatchReachOptions& options = {}) const;
  absl::StatusOr<EditGraphResult> EditGraph(std::string_view name, const GraphEdit& edit,
                                            const ChangeOptions& options = {}) const;

  // Dataflow.
  absl::StatusOr<ExplodeResult> Explode(const ExplodeRulesView& rules, const ExplodeOptions& options = {}) const;
  absl::StatusOr<ImageResult> UploadProblem(std::string_view name, const DataflowProblemView& problem,
                                            const ChangeOptions& options = {}) const;
  absl::StatusOr<DownloadProblemResult> DownloadProblem(std::string_view name,
                                                        const DownloadProblemOptions& options = {}) const;
  absl::StatusOr<SolveResult> Solve(std::string_view name, const SolveOptions& options = {}) const;

  // Programs. program_builder.h writes them.
  absl::StatusOr<CompileProgramResult> CompileProgram(const ProgramSource& program,
                                                      const CompileProgramOptions& options = {}) const;
  absl::StatusOr<DownloadProgramResult> DownloadProgram(std::string_view name, const CallOptions& options = {}) const;
  absl::StatusOr<DispatchResult> Dispatch(absl::Span<const DispatchStep> steps,
                                          absl::Span<const DispatchBuffer> buffers,
                                          const DispatchOptions& options = {}) const;

  // Regions.
  absl::StatusOr<ImageResult> UploadRegions(std::string_view name, const RegionsView& regions,
                                            const ChangeOptions& options = {}) const;
  absl::StatusOr<DownloadRegionsResult> DownloadRegions(std::string_view name, const CallOptions& options = {}) const;
  absl::StatusOr<SortRegionsResult> SortRegions(const RegionSource& source,
                                                const SortRegionsOptions& options = {}) const;
  absl::StatusOr<ClusterRegionsResult> ClusterRegions(const RegionSource& source,
                                                      const CallOptions& options = {}) const;
  absl::StatusOr<RegionsResult> MergeRegions(const RegionSource& source, const MergeRegionsOptions& options = {}) const;

 private:
  Connection connection_;
};

}  // namespace knaster::client
