#include "server/storage/layout.h"

#include <optional>

#include "server/storage/format_1.h"
#include "server/storage/section_io.h"

namespace knaster::storage {
namespace {

using stored::v1::IndexNode;

// With TreeEditor's narrowest nodes, that is room for 2^60 entries.
constexpr uint32_t kMostLevels = 21;

// The first place whose section's name does not have `is_before`, which only leading ones may have.
uint64_t PartitionPoint(const Tree<Section>& sections, absl::FunctionRef<bool(std::string_view)> is_before) {
  uint64_t first = 0;
  for (uint64_t end = sections.size(); first < end;) {
    const uint64_t middle = first + (end - first) / 2;
    if (is_before(sections[middle].name)) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

template <typename Entry>
IndexNode RecordOfChildren(const std::vector<Tree<Entry>>& children) {
  IndexNode record;
  for (const Tree<Entry>& child : children) *record.add_children() = child.place();
  return record;
}

// It reads no more bytes than the file has, so a small file cannot unfold into a large one by naming a node often.
class IndexReader {
 public:
  explicit IndexReader(const Medium& medium) : medium_(medium), bytes_left_(medium.size()) {}

  template <typename Entry>
  // NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it.
  absl::StatusOr<Tree<Entry>> Read(const Place& place, uint32_t levels = kMostLevels) {
    IndexNode record;
    KNASTER_RETURN_IF_ERROR(ReadRecord(medium_, place, record));
    if (levels == 0 || place.length() > bytes_left_) return Malformed("its index is not a tree");
    bytes_left_ -= place.length();
    typename Tree<Entry>::Node node;
    KNASTER_RETURN_IF_ERROR(ReadEntries(record, node.entries));
    if (node.entries.empty() == record.children().empty()) {
      return Malformed("the node at byte ", place.offset(), " must have either entries or children");
    }
    for (const Place& child : record.children()) {
      KNASTER_ASSIGN_OR_RETURN(node.children.emplace_back(), Read<Entry>(child, levels - 1));
      if (node.children.back().height() != node.children.front().height()) {
        return Malformed("the children of the node at byte ", place.offset(), " differ in height");
      }
    }
    return Tree<Entry>(std::move(node), place);
  }

 private:
  absl::Status ReadEntries(const IndexNode& record, std::vector<Page>& pages) const {
    std::string_view digests = record.digests();
    if (record.offsets_size() != record.lengths_size() ||
        digests.size() != record.lengths_size() * sizeof(PageDigest)) {
      return Malformed("a node lacks offsets or digests");
    }
    pages.reserve(record.lengths_size());
    for (int i = 0; i < record.lengths_size(); ++i) {
      KNASTER_RETURN_IF_ERROR(CheckPage(medium_, record.offsets(i), record.lengths(i)));
      Page& page = pages.emplace_back(record.offsets(i), record.lengths(i));
      digests.remove_prefix(digests.copy(page.digest.data(), page.digest.size()));
    }
    return absl::OkStatus();
  }

  // NOLINTNEXTLINE(misc-no-recursion): the trees of pages hold no further trees.
  absl::Status ReadEntries(const IndexNode& record, std::vector<Section>& sections) {
    for (const stored::v1::SectionRoot& root : record.sections()) {
      if (last_name_.has_value() && root.name() <= *last_name_) return Malformed("its sections are out of order");
      last_name_ = root.name();
      KNASTER_ASSIGN_OR_RETURN(Tree<Page> pages, Read<Page>(root.pages()));
      sections.push_back({root.name(), std::move(pages)});
    }
    return absl::OkStatus();
  }

  const Medium& medium_;
  uint64_t bytes_left_;
  std::optional<std::string> last_name_;
};

}  // namespace

uint64_t Layout::LowerBound(std::string_view name) const {
  return PartitionPoint(sections, [&](std::string_view other) { return other < name; });
}

std::pair<uint64_t, uint64_t> Layout::RangeOf(std::string_view prefix) const {
  return {LowerBound(prefix),
          PartitionPoint(sections, [&](std::string_view name) { return name.substr(0, prefix.size()) <= prefix; })};
}

Tree<Page> Layout::PagesOf(std::string_view name) const {
  const uint64_t place = LowerBound(name);
  return place < sections.size() && sections[place].name == name ? sections[place].pages : Tree<Page>();
}

IndexNode RecordOf(const Tree<Page>::Node& node) {
  IndexNode record = RecordOfChildren(node.children);
  for (const Page& page : node.entries) {
    record.add_offsets(page.offset);
    record.add_lengths(page.length);
    record.mutable_digests()->append(page.digest.data(), page.digest.size());
  }
  return record;
}

IndexNode RecordOf(const Tree<Section>::Node& node) {
  IndexNode record = RecordOfChildren(node.children);
  for (const Section& section : node.entries) {
    stored::v1::SectionRoot& root = *record.add_sections();
    root.set_name(section.name);
    *root.mutable_pages() = section.pages.place();
  }
  return record;
}

absl::StatusOr<Layout> ReadLayout(const Medium& medium, const Latest& latest) {
  Layout layout{.image_bytes = latest.summary.image().size_bytes()};
  if (latest.format_version == 1) {
    KNASTER_ASSIGN_OR_RETURN(layout.sections, ReadPageLists(medium, latest.summary.pages()));
  } else if (latest.summary.has_sections()) {
    KNASTER_ASSIGN_OR_RETURN(layout.sections, IndexReader(medium).Read<Section>(latest.summary.sections()));
  }
  if (layout.sections.footprint().page_bytes > medium.size()) return Malformed("its sections are longer than the file");
  return layout;
}

}  // namespace knaster::storage
