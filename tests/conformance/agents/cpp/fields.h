// The names that the suite gives to the members of the client's structs, and to the values of its enums.
#pragma once

#include <string_view>
#include <vector>

#include "tests/conformance/agents/cpp/json.h"

// In the client's namespace, where argument-dependent lookup finds them.
namespace knaster::client {

// clang-format off
#define NAMES(Enum, ...) inline std::vector<std::string_view> NamesOf(Enum /*value*/) { return {__VA_ARGS__}; }
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be put in parentheses.
#define FIELDS(Struct, members) void Fields(auto& visit, Struct& value) { members }
#define COLUMNS(Struct, members) template <template <typename> class Column> FIELDS(Struct<Column>, members)
// NOLINTEND(bugprone-macro-parentheses)
#define F(member) visit(#member, value.member);
#define BASE(Struct) Fields(visit, static_cast<Struct&>(value));

NAMES(Backend, "BACKEND_UNSPECIFIED", "BACKEND_CPU", "BACKEND_CUDA")
NAMES(Residence, "RESIDENCE_UNSPECIFIED", "RESIDENCE_DEVICE", "RESIDENCE_HOST", "RESIDENCE_DISK")
NAMES(CostModel, "COST_MODEL_TREE", "COST_MODEL_DAG")
NAMES(NodeSetFormat, "NODE_SET_FORMAT_PACKED", "NODE_SET_FORMAT_NAMES", "NODE_SET_FORMAT_BITSET",
    "NODE_SET_FORMAT_NONE")
NAMES(SolutionFormat, "SOLUTION_FORMAT_PACKED", "SOLUTION_FORMAT_NAMES", "SOLUTION_FORMAT_ROWS", "SOLUTION_FORMAT_NONE")
NAMES(StepMethod, "STEP_METHOD_UNSPECIFIED", "STEP_METHOD_PUSH", "STEP_METHOD_PULL")
NAMES(StopReason, "STOP_REASON_UNSPECIFIED", "STOP_REASON_COMPLETED", "STOP_REASON_SATURATED", "STOP_REASON_GOAL",
    "STOP_REASON_ROW_LIMIT", "STOP_REASON_MEMORY_LIMIT", "STOP_REASON_TIME_LIMIT", "STOP_REASON_ITERATION_LIMIT",
    "STOP_REASON_MATCH_LIMIT")
NAMES(ValueType, "VALUE_TYPE_UNSPECIFIED", "VALUE_TYPE_CLASS", "VALUE_TYPE_UNIT", "VALUE_TYPE_BOOL", "VALUE_TYPE_I64",
    "VALUE_TYPE_F64", "VALUE_TYPE_STRING")
NAMES(PlanWay, "PLAN_WAY_UNSPECIFIED", "PLAN_WAY_SCAN", "PLAN_WAY_INDEX", "PLAN_WAY_FEWEST", "PLAN_WAY_LOOK_UP",
    "PLAN_WAY_EXISTS", "PLAN_WAY_LOOK_AHEAD", "PLAN_WAY_TEST", "PLAN_WAY_EMPTY")
NAMES(WitnessMove, "WITNESS_MOVE_UNSPECIFIED", "WITNESS_MOVE_SEED", "WITNESS_MOVE_EDGE", "WITNESS_MOVE_CALL",
    "WITNESS_MOVE_RETURN", "WITNESS_MOVE_FOLDED_CALL")

COLUMNS(BasicClassPairs, F(left) F(right))
COLUMNS(BasicRewrites, F(eclass) F(representative))
COLUMNS(BasicRows, F(eclass) F(op) F(children_offset) F(children_len) F(children) F(cost) F(subsumed) F(signature)
    F(names))
COLUMNS(BasicClasses, F(ids) F(names) F(data))
COLUMNS(BasicEGraph, F(rows) F(roots) F(op_names) F(classes))
COLUMNS(BasicGraph, F(node_count) F(offsets) F(sources) F(targets) F(kinds) F(sites) F(node_names) F(kind_names)
    F(site_names) F(first_node_number))
COLUMNS(BasicExplodeRules, F(num_procs) F(blocks_per_proc) F(facts_per_proc) F(intra_edges) F(inter_edges) F(flow_gen)
    F(flow_kill))
COLUMNS(BasicRegions, F(pattern) F(start) F(end) F(pattern_names))
COLUMNS(BasicNodeFacts, F(nodes) F(facts))
COLUMNS(BasicDataflowProblem, F(global_count) F(backward) F(unbalanced_returns) F(node_counts) F(local_fact_counts)
    F(entries) F(exits) F(edges) F(calls) F(flows) F(kills) F(seeds) F(procedure_names) F(node_names) F(global_names)
    F(local_fact_names))

FIELDS(RetentionChange, F(durable) F(pinned) F(expiry_seconds))
FIELDS(Change, F(expected_version) F(request_id) F(retention) F(replace))
FIELDS(Keep, F(name) F(change))
FIELDS(ExtractionOptions, F(model) F(op_costs) F(variants) F(omit_terms))
FIELDS(SaturationLimits, F(max_rows) F(max_memory_bytes) F(max_seconds) F(max_iterations))
FIELDS(EgglogSource, F(file) F(line) F(column) F(text))
FIELDS(NodePair, F(left) F(right))
FIELDS(Query, F(terms) F(equal) F(different))
FIELDS(Pattern, F(nodes) F(query))
FIELDS(Rule, F(name) F(nodes) F(query) F(additions) F(unions) F(subsumptions) F(sets) F(deletions))
FIELDS(Terms, F(nodes) F(roots) F(unions))
FIELDS(BackOff, F(match_limit) F(ban_length))
FIELDS(EdgeFilter, F(allow_mask) F(allow_names))
FIELDS(EdgeListView, F(sources) F(targets) F(kinds) F(sites) F(kind_names) F(site_names))
FIELDS(GraphEdit, F(remove) F(ignore_missing) F(add) F(new_node_names) F(new_node_count))
FIELDS(RegionBuffers, F(pattern) F(start) F(end))
FIELDS(ImageColumn, F(image) F(column))

FIELDS(ChangeOptions, F(change))
FIELDS(ListImagesOptions, F(prefix))
FIELDS(ImportImageOptions, F(keep_version) F(change))
FIELDS(DownloadEGraphOptions, F(with_signatures) F(omit_names) F(omit_rows))
FIELDS(CanonicalizeOptions, F(additions) F(merges) F(max_rounds) F(omit_rewrites) F(change))
FIELDS(ListClassesOptions, F(with_signatures))
FIELDS(ExtractOptions, F(roots))
FIELDS(RunEgglogOptions, F(egraph) F(dry_run) F(limits) F(change) F(with_plans))
FIELDS(SaturateOptions, F(egraph) F(dry_run) F(until) F(limits) F(extract) F(change) F(rulesets) F(with_plans))
FIELDS(BatchProblem, F(terms) F(until) F(limits))
FIELDS(SaturateBatchOptions, F(limits) F(extract) F(rulesets))
FIELDS(SearchOptions, F(max_matches) F(limits) F(as_text))
FIELDS(UploadFactsOptions, F(rows) F(change))
FIELDS(DownloadGraphOptions, F(omit_names))
FIELDS(StepOptions, F(filter) F(dense_threshold_pct) F(format) F(keep) F(accumulate))
FIELDS(ReachOptions, F(filter) F(backward) F(max_depth) F(with_depths) F(format) F(keep) F(matched_calls))
FIELDS(BatchReachOptions, F(source_offsets) F(filter) F(backward) F(max_depth) F(matched_calls) F(sinks) F(format))
FIELDS(FindPathOptions, F(filter))
FIELDS(ExplodeOptions, F(keep) F(omit_csr))
FIELDS(DownloadProblemOptions, F(omit_names))
FIELDS(SolveOptions, F(seeds) F(unbalanced_returns) F(nodes) F(with_zero) F(format) F(explain) F(fold_calls)
    F(without_summaries))
FIELDS(CompileProgramOptions, F(keep) F(with_cuda_source) F(with_ptx))
FIELDS(DispatchOptions, F(in_place) F(loop_budget) F(request_id))
FIELDS(SortRegionsOptions, F(with_permutation) F(keep) F(omit_regions))
FIELDS(MergeRegionsOptions, F(keep) F(omit_regions))

FIELDS(Statistics, F(backend) F(device) F(device_id) F(cache_hits) F(replayed) F(images_loaded) F(chose_cpu)
    F(moved_to_gpu) F(restarts))
FIELDS(Retention, F(durable) F(pinned) F(expiry_seconds))
FIELDS(EGraphInfo, F(rows) F(classes) F(canonical) F(next_class_id) F(named_ops) F(literals) F(has_egglog_state))
FIELDS(GraphInfo, F(nodes) F(edges) F(has_kinds) F(has_sites) F(has_node_names) F(first_node_number))
FIELDS(BufferInfo, F(length_bytes) F(invalid))
FIELDS(ProgramInfo, F(nodes))
FIELDS(RegionsInfo, F(rows) F(named_patterns))
FIELDS(DataflowInfo, F(procedures) F(nodes) F(edges) F(calls) F(globals) F(local_facts) F(seeds) F(backward)
    F(unbalanced_returns))
FIELDS(ImageInfo, F(name) F(version) F(size_bytes) F(egraph) F(graph) F(buffer) F(program) F(regions) F(dataflow)
    F(retention) F(residence) F(device_id) F(replaced_version) F(replaced_kind))
FIELDS(DeviceInfo, F(backend) F(name) F(processors) F(memory_used_bytes) F(memory_peak_bytes) F(memory_limit_bytes)
    F(id))
FIELDS(CacheInfo, F(name) F(entries) F(size_bytes) F(hits) F(misses) F(evictions))
FIELDS(WorkspaceInfo, F(name) F(images) F(size_bytes) F(quota_images) F(quota_bytes))
FIELDS(StorageInfo, F(images_on_device) F(durable_images) F(durable_bytes) F(damaged_files) F(mended_files))
FIELDS(CallInfo, F(id) F(method) F(workspace) F(age_seconds) F(memory_bytes) F(phase) F(received_bytes) F(sent_bytes)
    F(iterations) F(rows) F(request_id) F(token_name))
FIELDS(DaemonInfo, F(version) F(devices) F(caches) F(running_jobs) F(queued_jobs) F(usage_withheld) F(workspace)
    F(can_store) F(storage))
FIELDS(TermDag, F(eclass) F(op) F(children_len) F(children) F(row_names) F(literal_nodes) F(literals))
FIELDS(Extraction, F(roots) F(costs) F(nodes) F(variant_counts) F(total_cost) F(terms))
FIELDS(SaturationSummary, F(stop_reason) F(iterations) F(rows) F(classes) F(stopped_at))
FIELDS(PlanStep, F(text) F(way) F(only_new) F(candidates) F(passed))
FIELDS(PlanPass, F(list) F(given_up) F(steps))
FIELDS(RuleProgress, F(name) F(matches) F(seconds) F(banned) F(plan))
FIELDS(IterationProgress, F(iteration) F(ruleset) F(rows) F(classes) F(seconds) F(rules))
FIELDS(MatchColumn, F(name) F(type) F(sort))

FIELDS(ImageResult, F(image) F(statistics))
FIELDS(DownloadEGraphResult, BASE(ImageResult) F(egraph))
FIELDS(CanonicalizeResult, BASE(ImageResult) F(rewrites) F(rewrite_count) F(rounds) F(converged))
FIELDS(FindEquivalencesResult, BASE(ImageResult) F(equivalences))
FIELDS(CompactUnionsResult, F(pairs) F(affected) F(rewrites) F(self_pairs) F(duplicate_pairs) F(statistics))
FIELDS(FindRepresentativesResult, BASE(ImageResult) F(representatives))
FIELDS(TestEqualityResult, BASE(ImageResult) F(equal))
FIELDS(LookUpRowsResult, BASE(ImageResult) F(found) F(classes))
FIELDS(ListClassesResult, BASE(ImageResult) F(rows) F(op_names))
FIELDS(ExtractResult, BASE(ImageResult) F(extraction))
FIELDS(RunEgglogResult, BASE(ImageResult) F(summary))
FIELDS(SaturateResult, BASE(ImageResult) F(summary) F(classes) F(extraction))
FIELDS(BatchResult, F(summary) F(extraction) visit("error_code", value.status.raw_code());
    visit("error_message", value.status.message());)
FIELDS(SaturateBatchResult, BASE(ImageResult) F(results))
FIELDS(DownloadGraphResult, BASE(ImageResult) F(graph))
FIELDS(StepResult, BASE(ImageResult) F(nodes) F(node_count) F(method) F(kept))
FIELDS(ReachResult, BASE(ImageResult) F(nodes) F(node_count) F(depths) F(max_depth) F(kept))
FIELDS(BatchReachResult, BASE(ImageResult) F(counts) F(nodes) F(table))
FIELDS(EditGraphResult, BASE(ImageResult) F(removed_edges) F(added_edges) F(added_nodes))
FIELDS(FindPathResult, BASE(ImageResult) F(found) F(nodes))
FIELDS(ExplodeResult, F(node_count) F(edge_count) F(row_ptr) F(col_idx) F(kept) F(statistics))
FIELDS(DownloadProblemResult, BASE(ImageResult) F(problem))
FIELDS(CompileProgramResult, F(digest) F(cuda_source) F(ptx) F(kept) F(statistics))
FIELDS(DownloadRegionsResult, BASE(ImageResult) F(regions))
FIELDS(RegionsResult, F(row_count) F(regions) F(kept) F(statistics))
FIELDS(SortRegionsResult, BASE(RegionsResult) F(permutation))
FIELDS(ClusterRegionsResult, F(cluster_count) F(survivor) F(merged_end) F(statistics))

#undef NAMES
#undef FIELDS
#undef COLUMNS
#undef F
#undef BASE
// clang-format on

}  // namespace knaster::client
