// A sequence as a counted B-tree that is copied on write. Its nodes are records of a file and never change, so a new
// version shares every subtree that it leaves alone with the old one, in memory and in the file alike.
#pragma once

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "knaster/stored/v1/records.pb.h"

namespace knaster::storage {

using stored::v1::Place;

// How much of a file something takes.
struct Footprint {
  void Add(const Footprint& other) {
    page_bytes += other.page_bytes;
    index_bytes += other.index_bytes;
  }

  uint64_t page_bytes = 0;
  uint64_t index_bytes = 0;
};

// An `Entry` has a `footprint()`. Recursion goes as deep as the tree is high, which a reader must bound.
template <typename Entry>
class Tree {
 public:
  // It has either entries or children. All children are equally high.
  struct Node {
    std::vector<Entry> entries;
    std::vector<Tree> children;
  };

  // The empty sequence, which has no node and no place.
  Tree() = default;

  Tree(Node node, const Place& place) : size_(node.entries.size()) {
    Root root{std::move(node), place, {.index_bytes = place.length()}};
    for (const Entry& entry : root.node.entries) root.footprint.Add(entry.footprint());
    for (const Tree& child : root.node.children) {
      root.footprint.Add(child.footprint());
      root.height = child.height() + 1;
      size_ += child.size();
    }
    root_ = std::make_shared<const Root>(std::move(root));
  }

  uint64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Footprint footprint() const { return empty() ? Footprint() : root_->footprint; }
  bool IsSameAs(const Tree& other) const { return root_ == other.root_; }

  // These three are for a tree that is not empty. A leaf has height 0.
  const Node& node() const { return root_->node; }
  const Place& place() const { return root_->place; }
  uint32_t height() const { return root_->height; }

  const Entry& operator[](uint64_t index) const {
    const Tree* tree = this;
    while (tree->height() > 0) {
      for (tree = tree->node().children.data(); index >= tree->size(); ++tree) index -= tree->size();
    }
    return tree->node().entries[index];
  }

  std::vector<Entry> Entries() const {
    std::vector<Entry> entries;
    entries.reserve(size_);
    if (!empty()) AppendTo(entries);
    return entries;
  }

 private:
  struct Root {
    Node node;
    Place place;
    Footprint footprint;
    uint32_t height = 0;
  };

  void AppendTo(std::vector<Entry>& entries) const {  // NOLINT(misc-no-recursion): see above.
    entries.insert(entries.end(), node().entries.begin(), node().entries.end());
    for (const Tree& child : node().children) child.AppendTo(entries);
  }

  std::shared_ptr<const Root> root_;
  uint64_t size_ = 0;
};

// Makes the next version of a tree from ranges of its entries, in any order, and from new entries. Only the nodes that
// hold new entries or the ends of ranges are made anew, with their neighbours where they would be too narrow.
template <typename Entry>
class TreeEditor {
 public:
  using Node = typename Tree<Entry>::Node;
  // Writes a new node, whose children are written already.
  using WriteNode = absl::FunctionRef<Place(const Node&)>;

  // Only the last node of a level has fewer than kNarrowest, which keeps the height logarithmic.
  static constexpr size_t kWidest = 32;
  static constexpr size_t kNarrowest = 8;

  explicit TreeEditor(Tree<Entry> old = {}) : old_(std::move(old)) {}

  // Of the new version so far.
  uint64_t size() const { return size_; }

  // Appends the old entries from `first` to `end`.
  void Keep(uint64_t first, uint64_t end) {
    if (first == end) return;
    if (pieces_.empty() || !pieces_.back().added.empty() || pieces_.back().end != first) pieces_.push_back({first});
    pieces_.back().end = end;
    size_ += end - first;
  }

  void Add(Entry entry) {
    if (pieces_.empty()) pieces_.emplace_back();
    pieces_.back().added.push_back(std::move(entry));
    ++size_;
  }

  // A version without changes is the old tree itself.
  Tree<Entry> Finish(WriteNode write) && {
    for (Piece& piece : pieces_) {
      // The last node of each level may be narrow, so it is opened if anything is to follow it.
      const bool opens_end = piece.end == old_.size() && (&piece != &pieces_.back() || !piece.added.empty());
      if (piece.first < piece.end) {
        Share(old_, piece.first, piece.end - opens_end, write);
        if (opens_end) entries_.push_back(old_[piece.end - 1]);
      }
      std::ranges::move(piece.added, std::back_inserter(entries_));
    }
    if (size_ == 0) return {};
    Group(entries_, &Node::entries, 0, write);
    uint32_t height = 0;
    for (; height + 1 < subtrees_.size() || subtrees_[height].size() > 1; ++height) {
      Group(subtrees_[height], &Node::children, height + 1, write);
    }
    const Tree<Entry>* root = subtrees_[height].data();
    while (root->node().children.size() == 1) root = root->node().children.data();
    return *root;
  }

 private:
  // Old entries, and then new ones.
  struct Piece {
    uint64_t first = 0;
    uint64_t end = 0;
    std::vector<Entry> added;
  };

  // Appends a range of `tree`, in subtrees as large as can be.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the tree is high.
  void Share(const Tree<Entry>& tree, uint64_t first, uint64_t end, WriteNode write) {
    if (first == 0 && end == tree.size() && GroupBelow(tree.height(), write)) return AddSubtree(tree);
    const Node& node = tree.node();
    if (tree.height() == 0) entries_.insert(entries_.end(), node.entries.data() + first, node.entries.data() + end);
    uint64_t start = 0;
    for (const Tree<Entry>& child : node.children) {
      const uint64_t stop = start + child.size();
      if (first < stop && start < end) Share(child, std::max(first, start) - start, std::min(end, stop) - start, write);
      start = stop;
    }
  }

  // Puts all that waits under nodes of at least that height. False when one of them would be too narrow.
  bool GroupBelow(uint32_t height, WriteNode write) {
    const auto too_few = [](const auto& items) { return !items.empty() && items.size() < kNarrowest; };
    if (too_few(entries_)) return false;
    Group(entries_, &Node::entries, 0, write);
    for (uint32_t below = 0; below < height && below < subtrees_.size(); ++below) {
      if (too_few(subtrees_[below])) return false;
      Group(subtrees_[below], &Node::children, below + 1, write);
    }
    return true;
  }

  // Shares `waiting` out evenly among as few new nodes of that height as can hold it.
  template <typename Item>
  void Group(std::vector<Item>& waiting, std::vector<Item> Node::* member, uint32_t height, WriteNode write) {
    std::vector<Item> items = std::exchange(waiting, {});
    if (!items.empty() && subtrees_.size() <= height) subtrees_.resize(height + 1);
    const size_t count = (items.size() + kWidest - 1) / kWidest;
    const auto start_of = [&](size_t i) { return std::make_move_iterator(items.data() + i * items.size() / count); };
    for (size_t i = 0; i < count; ++i) {
      Node node;
      (node.*member).assign(start_of(i), start_of(i + 1));
      const Place place = write(node);
      subtrees_[height].emplace_back(std::move(node), place);
    }
  }

  void AddSubtree(const Tree<Entry>& subtree) {
    if (subtrees_.size() <= subtree.height()) subtrees_.resize(subtree.height() + 1);
    subtrees_[subtree.height()].push_back(subtree);
  }

  Tree<Entry> old_;
  std::vector<Piece> pieces_;
  uint64_t size_ = 0;
  // What waits for a parent. In the sequence the subtrees come first, from the highest down, and then the entries.
  std::vector<std::vector<Tree<Entry>>> subtrees_;
  std::vector<Entry> entries_;
};

}  // namespace knaster::storage
