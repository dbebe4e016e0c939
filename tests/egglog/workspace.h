// An e-graph with all that a session needs, on the back end that KNASTER_TEST_BACKEND names.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kernels/egraph/egraph.h"
#include "server/egglog/run/history.h"
#include "server/egglog/run/session.h"
#include "tests/kernels/harness.h"

namespace knaster::egglog {

class Names final : public OpNames {
 public:
  std::optional<uint32_t> OpOf(std::string_view name) const override;
  std::optional<std::string> NameOf(uint32_t op) const override;
  uint64_t Bound() const override { return names_.empty() ? 0 : names_.rbegin()->first + 1; }
  absl::Status Add(uint32_t op, std::string_view name) override;

 private:
  std::map<uint32_t, std::string> names_;
  absl::flat_hash_map<std::string, uint32_t> ops_;
};

class Cache final : public RuleCache {
 public:
  std::shared_ptr<const CompiledRule> Find(const std::string& digest) override { return rules_[digest]; }
  void Insert(const std::string& digest, std::shared_ptr<const CompiledRule> rule, uint64_t /*bytes*/) override {
    rules_[digest] = std::move(rule);
  }

 private:
  std::map<std::string, std::shared_ptr<const CompiledRule>> rules_;
};

struct UploadedRow {
  egraph::ClassId eclass;
  uint32_t op;
  std::vector<egraph::ClassId> children;
};

class Workspace {
 public:
  explicit Workspace(const std::vector<UploadedRow>& rows = {}, uint64_t host_limit = UINT64_MAX);

  // Each call opens a session of its own, as a request does.
  std::unique_ptr<Session> Open();
  // Ends a request, and keeps what it has done. Run does that itself.
  void Keep();
  Outcome Run(const Program& program, Options options = {});
  Outcome Run(std::string_view text, const Options& options = {}) { return Run(ProgramOf(text), options); }

  // What the text prints, and then its error, if any.
  std::string Print(std::string_view text);

  // A source named "t".
  static Program ProgramOf(std::string_view text) { return {.sources = {{{"t"}, std::string(text)}}}; }

  std::unique_ptr<AnyDevice> device;
  MemoryBudget host_budget;
  egraph::EGraph egraph;
  State state;
  History history{egraph, state};
  Names names;
  RuleCache* cache = nullptr;
  // What runs have written, by file. Standard output is "".
  std::map<std::string, std::string> files;
};

}  // namespace knaster::egglog
