// One application of a set of rules: chooses how each is matched, runs the joins and then the frames, and commits.
#pragma once

#include <tuple>

#include "kernels/rules/workshop.h"

namespace knaster::rules {

// It keeps its memory from one iteration to the next.
class Iterator {
 public:
  explicit Iterator(Workshop& shop) : shop_(shop) {}

  // As Engine::Iterate.
  absl::StatusOr<Iteration> Iterate(std::span<RuleState* const> rules, const Limits& limits,
                                    const std::optional<BackOff>& back_off);

  bool explains = false;

 private:
  // A rule that may have new matches.
  struct Active {
    uint32_t rule;
    Plans::Choice choice;
    Route route;
    // Into the joins' lists.
    size_t list = 0;
  };

  struct Chosen {
    std::tuple<bool, uint64_t, size_t> order;
    const Program* program;
    // With the flag kFresh, unless the program meets old matches.
    uint32_t rule;
    const FactTable* list;
    uint32_t address = 0;
  };

  absl::Status BindRules();
  absl::flat_hash_map<uint32_t, Epoch> PrepareRules();
  absl::Status ChooseRoutes();
  uint64_t MostFacts() const;
  Cut RunJoins();
  absl::Status BundleRules();
  void Ban(uint32_t rule);
  Cut BanRules();
  Explored RunFrames();
  void ReportPlans();
  void ShareOutTime();
  void AdvanceClocks(bool is_whole, Epoch epoch);

  Workshop& shop_;
  std::span<RuleState* const> rules_;
  Limits limits_;
  std::optional<BackOff> back_off_;
  Iteration iteration_;
  uint64_t deletes_ = 0;
  uint64_t rows_new_to_rewrites_ = 0;
  std::vector<uint32_t> ops_;
  std::vector<Active> active_;
  std::vector<Chosen> chosen_;
};

}  // namespace knaster::rules
