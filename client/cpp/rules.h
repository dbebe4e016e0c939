// Terms, patterns, rules and egglog programs. proto/knaster/v1/saturation.proto says what each field means.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace knaster::client {

struct Op {
  std::string name;
};

struct OpNumber {
  uint32_t number = 0;
};

struct PatternVariable {
  std::string name;
};

// Nodes come in a list, and are known by their places in it.
struct TermNode {
  // The last four are literals.
  std::variant<Op, OpNumber, PatternVariable, int64_t, double, bool, std::string> kind;
  // Earlier nodes.
  std::vector<uint32_t> children;
};

struct NodePair {
  uint32_t left = 0;
  uint32_t right = 0;
};

struct Query {
  std::vector<uint32_t> terms;
  std::vector<NodePair> equal;
  std::vector<NodePair> different;
};

struct Pattern {
  std::vector<TermNode> nodes;
  Query query;
};

// A rewrite has its left side in `query.terms`, and both sides in `unions`.
struct Rule {
  std::string name;
  std::vector<TermNode> nodes;
  Query query;
  std::vector<uint32_t> additions;
  std::vector<NodePair> unions;
  std::vector<uint32_t> subsumptions;
  std::vector<NodePair> sets;
  std::vector<uint32_t> deletions;
};

struct Terms {
  std::vector<TermNode> nodes;
  std::vector<uint32_t> roots;
  std::vector<NodePair> unions;
};

// Whole commands, without `include`.
struct EgglogSource {
  // For messages: where the text begins.
  std::string file;
  uint32_t line = 1;
  uint32_t column = 1;
  std::string text;
};

// client/formats/egglog_program.h makes one from files.
struct EgglogProgram {
  std::vector<EgglogSource> sources;
  // What each `input` command reads, by the name that it spells.
  std::map<std::string, std::string> files;
};

// To reach one is no error: the e-graph is kept, congruent, and the result names the limit.
struct SaturationLimits {
  std::optional<uint64_t> max_rows;
  std::optional<uint64_t> max_memory_bytes;
  std::optional<double> max_seconds;
  std::optional<uint64_t> max_iterations;
};

// A rule with more than `match_limit` new matches sits out for `ban_length` iterations. Each ban doubles both.
struct BackOff {
  std::optional<uint64_t> match_limit;
  std::optional<uint64_t> ban_length;
};

struct BatchProblem {
  Terms terms;
  std::optional<Pattern> until;
  // Each that is set replaces the batch's.
  SaturationLimits limits;
};

struct ProgramOutput {
  std::string text;
  // Empty for standard output.
  std::string file;
  // The file is to be emptied first.
  bool replace = false;
};

// How a step finds or tests partial matches. In the order of v1::PlanWay.
enum class PlanWay : uint8_t { kUnknown, kScan, kIndex, kFewest, kLookUp, kExists, kLookAhead, kTest, kEmpty };

struct PlanStep {
  // The fact or the term as the rule spells it, or `list N` for what an earlier pass has made.
  std::string text;
  PlanWay way = PlanWay::kUnknown;
  // It takes only the rows that are new to the rule.
  bool only_new = false;
  uint64_t candidates = 0;
  uint64_t passed = 0;
};

// One run through some steps of a query.
struct PlanPass {
  // From 1, the list that it makes for later passes. 0 if it finds the rule's matches.
  uint32_t list = 0;
  // It cost too much, and another plan took over.
  bool given_up = false;
  std::vector<PlanStep> steps;
};

struct RuleProgress {
  std::string name;
  uint64_t matches = 0;
  double seconds = 0;
  bool banned = false;
  // Only `with_plans`. A rule that had nothing new to look at may have none.
  std::vector<PlanPass> plan;
};

struct IterationProgress {
  uint64_t iteration = 0;
  std::string ruleset;
  uint64_t rows = 0;
  uint64_t classes = 0;
  double seconds = 0;
  // Parts of `seconds`.
  double match_seconds = 0;
  double rebuild_seconds = 0;
  std::vector<RuleProgress> rules;
};

}  // namespace knaster::client
