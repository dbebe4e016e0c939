// A client and the name of an image, with the calls of its kind. Making or destroying a handle makes no call.
//
//   const GraphHandle calls(client, "calls");
//   calls.Upload(graph);
//   calls.Reach({.ids = {0}});
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "client/cpp/client.h"

namespace knaster::client {

class ImageHandle {
 public:
  ImageHandle(Client client, std::string name) : client_(std::move(client)), name_(std::move(name)) {}

  const Client& client() const { return client_; }
  const std::string& name() const { return name_; }

  absl::StatusOr<ImageInfo> Info(const CallOptions& options = {}) const { return client().GetImage(name(), options); }
  absl::StatusOr<ImageInfo> Renew(const CallOptions& options = {}) const {
    return client().RenewImage(name(), options);
  }
  absl::StatusOr<ImageResult> Fork(std::string_view copy, const ChangeOptions& options = {}) const {
    return client().ForkImage(name(), copy, options);
  }
  absl::StatusOr<Statistics> Delete(const ChangeOptions& options = {}) const {
    return client().DeleteImage(name(), options);
  }
  absl::StatusOr<ImageResult> SetRetention(const RetentionChange& retention, const ChangeOptions& options = {}) const {
    return client().SetRetention(name(), retention, options);
  }
  absl::StatusOr<ExportImageResult> Export(const CallOptions& options = {}) const {
    return client().ExportImage(name(), options);
  }
  absl::StatusOr<ImageResult> Import(absl::Span<const uint8_t> data, const ImportImageOptions& options = {}) const {
    return client().ImportImage(name(), data, options);
  }

 private:
  Client client_;
  std::string name_;
};

class BufferHandle : public ImageHandle {
 public:
  using ImageHandle::ImageHandle;

  absl::StatusOr<ImageResult> Upload(absl::Span<const uint8_t> data, const ChangeOptions& options = {}) const {
    return client().UploadBuffer(name(), data, options);
  }
  absl::StatusOr<DownloadBufferResult> Download(const CallOptions& options = {}) const {
    return client().DownloadBuffer(name(), options);
  }
};

class EGraphHandle : public ImageHandle {
 public:
  using ImageHandle::ImageHandle;

  absl::StatusOr<ImageResult> Create(const ChangeOptions& options = {}) const {
    return client().CreateEGraph(name(), options);
  }
  absl::StatusOr<ImageResult> Upload(const EGraphView& egraph, const ChangeOptions& options = {}) const {
    return client().UploadEGraph(name(), egraph, options);
  }
  absl::StatusOr<DownloadEGraphResult> Download(const DownloadEGraphOptions& options = {}) const {
    return client().DownloadEGraph(name(), options);
  }
  absl::StatusOr<ImageResult> AddRows(const EGraphView& additions, const ChangeOptions& options = {}) const {
    return client().AddRows(name(), additions, options);
  }
  absl::StatusOr<CanonicalizeResult> Canonicalize(const CanonicalizeOptions& options = {}) const {
    return client().Canonicalize(name(), options);
  }
  absl::StatusOr<FindEquivalencesResult> FindEquivalences(const QueryOptions& options = {}) const {
    return client().FindEquivalences(name(), options);
  }
  absl::StatusOr<ImageResult> ApplyRewrites(const RewritesView& rewrites, const ChangeOptions& options = {}) const {
    return client().ApplyRewrites(name(), rewrites, options);
  }
  absl::StatusOr<FindRepresentativesResult> FindRepresentatives(const IdsView& classes,
                                                                const QueryOptions& options = {}) const {
    return client().FindRepresentatives(name(), classes, options);
  }
  absl::StatusOr<TestEqualityResult> TestEquality(const ClassPairsView& pairs, const CallOptions& options = {}) const {
    return client().TestEquality(name(), pairs, options);
  }
  absl::StatusOr<LookUpRowsResult> LookUpRows(const IdsView& ops, absl::Span<const uint32_t> children_len,
                                              const IdsView& children, const QueryOptions& options = {}) const {
    return client().LookUpRows(name(), ops, children_len, children, options);
  }
  absl::StatusOr<ListClassesResult> ListClasses(const IdsView& classes, const ListClassesOptions& options = {}) const {
    return client().ListClasses(name(), classes, options);
  }
  absl::StatusOr<RunEgglogResult> RunEgglog(const EgglogProgram& program, const RunEgglogOptions& options = {}) const {
    return client().RunEgglog(name(), program, options);
  }
  absl::StatusOr<RunEgglogResult> RunEgglog(std::string_view text, const RunEgglogOptions& options = {}) const {
    return client().RunEgglog(name(), text, options);
  }
  absl::StatusOr<SaturateResult> Saturate(const Terms& terms, absl::Span<const Rule> rules,
                                          const SaturateOptions& options = {}) const {
    return client().Saturate(name(), terms, rules, options);
  }
  absl::StatusOr<SaturateBatchResult> SaturateBatch(absl::Span<const BatchProblem> problems,
                                                    absl::Span<const Rule> rules,
                                                    const SaturateBatchOptions& options = {}) const {
    return client().SaturateBatch(name(), problems, rules, options);
  }
  absl::StatusOr<SearchResult> Search(const SearchPattern& pattern, const SearchOptions& options = {}) const {
    return client().Search(Resident{name()}, pattern, options);
  }
  absl::StatusOr<ImageResult> UploadFacts(std::string_view table, absl::Span<const FactColumnView> columns,
                                          const UploadFactsOptions& options = {}) const {
    return client().UploadFacts(name(), table, columns, options);
  }
  absl::StatusOr<DownloadFactsResult> DownloadFacts(std::string_view table, const CallOptions& options = {}) const {
    return client().DownloadFacts(name(), table, options);
  }
  absl::StatusOr<ExtractResult> Extract(const ExtractOptions& options = {}) const {
    return client().Extract(Resident{name()}, options);
  }
};

class GraphHandle : public ImageHandle {
 public:
  using ImageHandle::ImageHandle;

  absl::StatusOr<ImageResult> Upload(const GraphView& graph, const ChangeOptions& options = {}) const {
    return client().UploadGraph(name(), graph, options);
  }
  absl::StatusOr<DownloadGraphResult> Download(const DownloadGraphOptions& options = {}) const {
    return client().DownloadGraph(name(), options);
  }
  absl::StatusOr<StepResult> Step(const NodeSetView& frontier, const StepOptions& options = {}) const {
    return client().Step(name(), frontier, options);
  }
  absl::StatusOr<ReachResult> Reach(const NodeSetView& sources, const ReachOptions& options = {}) const {
    return client().Reach(name(), sources, options);
  }
  absl::StatusOr<FindPathResult> FindPath(const NodeSetView& sources, const IdsView& target,
                                          const FindPathOptions& options = {}) const {
    return client().FindPath(name(), sources, target, options);
  }
  absl::StatusOr<BatchReachResult> BatchReach(const IdsView& sources, const BatchReachOptions& options = {}) const {
    return client().BatchReach(name(), sources, options);
  }
  absl::StatusOr<EditGraphResult> Edit(const GraphEdit& edit, const ChangeOptions& options = {}) const {
    return client().EditGraph(name(), edit, options);
  }
};

class ProblemHandle : public ImageHandle {
 public:
  using ImageHandle::ImageHandle;

  absl::StatusOr<ImageResult> Upload(const DataflowProblemView& problem, const ChangeOptions& options = {}) const {
    return client().UploadProblem(name(), problem, options);
  }
  absl::StatusOr<DownloadProblemResult> Download(const DownloadProblemOptions& options = {}) const {
    return client().DownloadProblem(name(), options);
  }
  absl::StatusOr<SolveResult> Solve(const SolveOptions& options = {}) const { return client().Solve(name(), options); }
};

class RegionsHandle : public ImageHandle {
 public:
  using ImageHandle::ImageHandle;

  absl::StatusOr<ImageResult> Upload(const RegionsView& regions, const ChangeOptions& options = {}) const {
    return client().UploadRegions(name(), regions, options);
  }
  absl::StatusOr<DownloadRegionsResult> Download(const CallOptions& options = {}) const {
    return client().DownloadRegions(name(), options);
  }
  absl::StatusOr<SortRegionsResult> Sort(const SortRegionsOptions& options = {}) const {
    return client().SortRegions(Resident{name()}, options);
  }
  absl::StatusOr<ClusterRegionsResult> Cluster(const CallOptions& options = {}) const {
    return client().ClusterRegions(Resident{name()}, options);
  }
  absl::StatusOr<RegionsResult> Merge(const MergeRegionsOptions& options = {}) const {
    return client().MergeRegions(Resident{name()}, options);
  }
};

class ProgramHandle : public ImageHandle {
 public:
  using ImageHandle::ImageHandle;

  absl::StatusOr<DownloadProgramResult> Download(const CallOptions& options = {}) const {
    return client().DownloadProgram(name(), options);
  }
  absl::StatusOr<CompileProgramResult> Upload(const v1::Program& program, const ChangeOptions& options = {}) const {
    return client().CompileProgram(program, {.keep = {name(), options.change}, .call = options.call});
  }
};

}  // namespace knaster::client
