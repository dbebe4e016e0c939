// Where the pages of one version are: a tree of its sections by name, each with a tree of its pages.
#pragma once

#include <string>
#include <utility>

#include "server/storage/format.h"
#include "server/storage/tree.h"

namespace knaster::storage {

struct Page {
  Footprint footprint() const { return {.page_bytes = length}; }

  uint64_t offset;
  uint32_t length;
  PageDigest digest;
};

// It has at least one page.
struct Section {
  Footprint footprint() const { return pages.footprint(); }

  std::string name;
  Tree<Page> pages;
};

// A copy shares the trees.
struct Layout {
  // The place of the first section whose name is not less than `name`.
  uint64_t LowerBound(std::string_view name) const;
  // The first and the end of the places of the sections whose names begin with `prefix`.
  std::pair<uint64_t, uint64_t> RangeOf(std::string_view prefix) const;
  // Empty for a section that is absent.
  Tree<Page> PagesOf(std::string_view name) const;

  Tree<Section> sections;
  // What the image took in memory, by its summary.
  uint64_t image_bytes = 0;
};

stored::v1::IndexNode RecordOf(const Tree<Page>::Node& node);
stored::v1::IndexNode RecordOf(const Tree<Section>::Node& node);

// DATA_LOSS for damage. The nodes from a file of format 1 are in no file, so no version can be appended to them.
absl::StatusOr<Layout> ReadLayout(const Medium& medium, const Latest& latest);

}  // namespace knaster::storage
