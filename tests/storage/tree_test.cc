#include "server/storage/tree.h"

#include <random>

#include "tests/client/checks.h"

namespace knaster::storage {
namespace {

struct Number {
  bool operator==(const Number&) const = default;
  Footprint footprint() const { return {.page_bytes = value}; }

  uint64_t value;
};

class TreeTest : public ::testing::Test {
 protected:
  using Editor = TreeEditor<Number>;

  // Puts `count` new numbers in place of those from `first` to `end`. Returns how many nodes that wrote.
  size_t Replace(uint64_t first, uint64_t end, uint64_t count) {
    Editor editor(tree_);
    editor.Keep(0, first);
    std::vector<Number> added;
    while (added.size() < count) editor.Add(added.emplace_back(++last_));
    editor.Keep(end, tree_.size());
    const auto at = [&](uint64_t place) { return model_.begin() + static_cast<int64_t>(place); };
    model_.insert(model_.erase(at(first), at(end)), added.begin(), added.end());
    return Finish(std::move(editor));
  }

  size_t Finish(Editor editor) {
    size_t written = 0;
    tree_ = std::move(editor).Finish([&](const Editor::Node&) { return ++written, Place(); });
    return written;
  }

  void ExpectSound() {
    ASSERT_TRUE(tree_.Entries() == model_);
    uint64_t sum = 0;
    for (const Number& number : model_) sum += number.value;
    ASSERT_EQ(tree_.footprint().page_bytes, sum);
    if (model_.empty()) return;
    const uint64_t place = Below(model_.size());
    ASSERT_EQ(tree_[place], model_[place]);
    ASSERT_NE(tree_.node().children.size(), 1);
    for (std::vector level = {tree_}; !level.empty();) {
      std::vector<Tree<Number>> below;
      for (const Tree<Number>& tree : level) {
        const size_t width = tree.node().entries.size() + tree.node().children.size();
        ASSERT_LE(width, Editor::kWidest);
        ASSERT_GE(width, &tree == &level.back() ? 1 : Editor::kNarrowest);
        ASSERT_EQ(tree.height(), level.front().height());
        below.insert(below.end(), tree.node().children.begin(), tree.node().children.end());
      }
      level = std::move(below);
    }
  }

  uint64_t Below(uint64_t bound) { return random_() % bound; }
  // Mostly small, and now and then as large as `most`.
  uint64_t UpTo(uint64_t most) { return Below((most >> Below(12)) + 1); }

  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the run is to be repeatable.
  uint64_t last_ = 0;
  Tree<Number> tree_;
  std::vector<Number> model_;
};

TEST_F(TreeTest, ItStaysBalancedAsEntriesComeAndGo) {
  for (int edit = 0; edit < 1500; ++edit) {
    const uint64_t size = tree_.size();
    const uint64_t first = std::array<uint64_t, 3>{0, size, Below(size + 1)}[Below(3)];
    Replace(first, first + UpTo(size - first), UpTo(1000));
    ASSERT_NO_FATAL_FAILURE(ExpectSound()) << edit;
  }
}

TEST_F(TreeTest, RangesMayComeInAnyOrder) {
  Replace(0, 0, 5000);
  for (int edit = 0; edit < 300; ++edit) {
    Editor editor(tree_);
    std::vector<Number> next;
    for (const uint64_t size = 1 + Below(5000); next.size() < size;) {
      const uint64_t first = Below(model_.size());
      const uint64_t end = Below(4) == 0 ? model_.size() : first + UpTo(model_.size() - first);
      editor.Keep(first, end);
      next.insert(next.end(), model_.data() + first, model_.data() + end);
      if (Below(2) == 0) editor.Add(next.emplace_back(++last_));
    }
    model_ = std::move(next);
    Finish(std::move(editor));
    ASSERT_NO_FATAL_FAILURE(ExpectSound()) << edit;
  }
}

TEST_F(TreeTest, ASmallEditWritesAFewNodesALevel) {
  Replace(0, 0, 100'000);
  EXPECT_EQ(Replace(5, 5, 0), 0);
  EXPECT_EQ(Replace(50'000, 50'001, 1), tree_.height() + 1);
  for (int edit = 0; edit < 3000; ++edit) {
    const uint64_t first = edit % 2 == 0 ? tree_.size() : Below(tree_.size());
    ASSERT_LE(Replace(first, std::min(first + Below(3), tree_.size()), Below(3)), 4 * (tree_.height() + 1));
  }
  EXPECT_EQ(tree_.height(), 3);
  ExpectSound();
}

}  // namespace
}  // namespace knaster::storage
