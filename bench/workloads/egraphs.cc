#include <initializer_list>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/log/check.h"
#include "bench/workloads/shapes.h"

namespace knaster::bench {
namespace {

constexpr uint32_t kLevels = 8;
constexpr uint32_t kEdits = 32;
constexpr uint32_t kParentsPerEditedLeaf = 50;

class EGraphBuilder {
 public:
  uint32_t rows() const { return op_.size(); }

  // Every leaf has an op of its own, and all other rows share one.
  uint32_t AddLeaf() { return AddRow(++last_leaf_op_, {}); }
  uint32_t AddParent(std::initializer_list<uint32_t> children) { return AddRow(0, children); }

  void AddMerge(uint32_t left, uint32_t right) {
    merge_left_.push_back(left);
    merge_right_.push_back(right);
  }

  void Write(const Folder& folder) const {
    folder.Write("op", op_);
    folder.Write("children_len", children_len_);
    folder.Write("children", children_);
    folder.Write("merge_left", merge_left_);
    folder.Write("merge_right", merge_right_);
  }

 private:
  uint32_t AddRow(uint32_t op, std::initializer_list<uint32_t> children) {
    op_.push_back(op);
    children_len_.push_back(children.size());
    children_.insert(children_.end(), children);
    return rows() - 1;
  }

  uint32_t last_leaf_op_ = 0;
  std::vector<uint32_t> op_, children_len_, children_, merge_left_, merge_right_;
};

// A copy of `random` makes a copy of the DAG.
void AddDag(uint32_t width, Random random, EGraphBuilder& egraph) {
  for (uint32_t i = 0; i < width; ++i) egraph.AddLeaf();
  for (uint32_t level = 0; level < kLevels; ++level) {
    const uint32_t below = egraph.rows() - width;
    absl::flat_hash_set<std::pair<uint32_t, uint32_t>> drawn;
    while (drawn.size() < width) {
      const uint32_t left = below + random.Below(width);
      const uint32_t right = below + random.Below(width);
      if (drawn.emplace(left, right).second) egraph.AddParent({left, right});
    }
  }
}

// The answer when the `count` classes from `first + count` on fold onto the `count` classes before them.
Digest FoldedAnswer(uint32_t first, uint32_t count, uint64_t rows_left, uint64_t classes_left) {
  std::vector<uint32_t> sources, representatives;
  for (uint32_t id = first; id < first + count; ++id) {
    sources.push_back(id + count);
    representatives.push_back(id);
  }
  return Digest().Add(sources).Add(representatives).AddCount(rows_left).AddCount(classes_left);
}

// For an e-graph that is two copies of one term graph, each beginning with its leaves.
void MergeCopies(uint32_t leaves, EGraphBuilder& egraph, const Folder& folder) {
  const uint32_t copy_rows = egraph.rows() / 2;
  for (uint32_t leaf = 0; leaf < leaves; ++leaf) egraph.AddMerge(leaf, copy_rows + leaf);
  egraph.Write(folder);
  folder.WriteExpected({FoldedAnswer(0, copy_rows, copy_rows + leaves, copy_rows)});
}

}  // namespace

void WriteWideDags(uint32_t width, Random& random, const Folder& folder) {
  EGraphBuilder egraph;
  AddDag(width, random, egraph);
  AddDag(width, random, egraph);
  MergeCopies(width, egraph, folder);
}

void WriteDeepChains(uint32_t depth, Random& /*random*/, const Folder& folder) {
  EGraphBuilder egraph;
  for (int copy = 0; copy < 2; ++copy) {
    uint32_t top = egraph.AddLeaf();
    for (uint32_t level = 0; level < depth; ++level) top = egraph.AddParent({top});
  }
  MergeCopies(1, egraph, folder);
}

void WriteChainToExtract(uint32_t depth, Random& /*random*/, const Folder& folder) {
  EGraphBuilder egraph;
  for (uint32_t level = 0; level < depth; ++level) egraph.AddParent({level + 1});
  egraph.AddLeaf();
  egraph.Write(folder);
  folder.WriteExpected({Digest().AddCount(egraph.rows()).AddCount(egraph.rows())});
}

void WriteSmallEdits(uint32_t width, Random& random, const Folder& folder) {
  EGraphBuilder egraph;
  AddDag(width, random, egraph);
  AddDag(width, random, egraph);
  // Each parent's second child comes from a stretch of its own, so that no two parents of a leaf are equal.
  const uint32_t stretch = egraph.rows() / kParentsPerEditedLeaf;
  QCHECK_GT(stretch, 0u) << "the DAGs are too small to edit";
  std::vector<uint32_t> kept_leaves;
  for (uint32_t edit = 0; edit < kEdits; ++edit) {
    std::vector<uint32_t> siblings(kParentsPerEditedLeaf);
    for (uint32_t i = 0; i < kParentsPerEditedLeaf; ++i) siblings[i] = i * stretch + random.Below(stretch);
    uint32_t leaves[2];
    for (uint32_t& leaf : leaves) {
      leaf = egraph.AddLeaf();
      for (uint32_t sibling : siblings) egraph.AddParent({leaf, sibling});
    }
    egraph.AddMerge(leaves[0], leaves[1]);
    kept_leaves.push_back(leaves[0]);
  }
  egraph.Write(folder);

  std::vector<Digest> answers;
  uint64_t rows = egraph.rows(), classes = egraph.rows();
  for (uint32_t leaf : kept_leaves) {
    rows -= kParentsPerEditedLeaf;
    classes -= kParentsPerEditedLeaf + 1;
    answers.push_back(FoldedAnswer(leaf, kParentsPerEditedLeaf + 1, rows, classes));
  }
  folder.WriteExpected(answers);
}

}  // namespace knaster::bench
