#include "server/storage/format_1.h"

#include <map>

#include "server/storage/section_io.h"

namespace knaster::storage {
namespace {

using stored::v1::PageList;
using PagesByName = std::map<std::string, std::vector<Page>>;

// A list refers to at most this many earlier ones.
constexpr uint32_t kLongestChain = 64;

// A version has no more pages than the lists so far have spelled out, so a small file cannot unfold into a large one.
class ListReader {
 public:
  explicit ListReader(const Medium& medium) : medium_(medium) {}

  absl::StatusOr<PagesByName> Apply(const PageList& list, const PagesByName& previous) {
    PagesByName listed;
    uint64_t kept = 0;
    const uint64_t most_kept = spelled_out_;
    for (const stored::v1::Section& section : list.sections()) {
      const auto old = previous.find(section.name());
      const std::span<const Page> old_pages = old == previous.end() ? std::span<const Page>() : old->second;
      std::vector<Page>& pages = listed[section.name()];
      for (const stored::v1::Run& run : section.runs()) {
        kept += run.kept();
        if (run.first_kept() > old_pages.size() || run.kept() > old_pages.size() - run.first_kept() ||
            kept > most_kept) {
          return Malformed("a run keeps pages that its previous version does not have");
        }
        const std::span<const Page> same = old_pages.subspan(run.first_kept(), run.kept());
        pages.insert(pages.end(), same.begin(), same.end());
        KNASTER_RETURN_IF_ERROR(AddPagesOf(run, pages));
      }
    }
    return listed;
  }

 private:
  absl::Status AddPagesOf(const stored::v1::Run& run, std::vector<Page>& pages) {
    std::string_view digests = run.digests();
    if (digests.size() != run.lengths_size() * sizeof(PageDigest)) return Malformed("a run lacks digests");
    uint64_t offset = run.offset();
    for (const uint32_t length : run.lengths()) {
      KNASTER_RETURN_IF_ERROR(CheckPage(medium_, offset, length));
      Page& page = pages.emplace_back(offset, length);
      digests.remove_prefix(digests.copy(page.digest.data(), page.digest.size()));
      offset += length;
    }
    spelled_out_ += run.lengths_size();
    return absl::OkStatus();
  }

  const Medium& medium_;
  uint64_t spelled_out_ = 0;
};

Tree<Section> TreeOf(const PagesByName& listed) {
  const auto nowhere = [](const auto& /*node*/) { return Place(); };
  TreeEditor<Section> sections;
  for (const auto& [name, pages] : listed) {
    TreeEditor<Page> editor;
    for (const Page& page : pages) editor.Add(page);
    if (!pages.empty()) sections.Add({name, std::move(editor).Finish(nowhere)});
  }
  return std::move(sections).Finish(nowhere);
}

}  // namespace

absl::StatusOr<Tree<Section>> ReadPageLists(const Medium& medium, const Place& latest) {
  std::vector<PageList> lists(1);
  KNASTER_RETURN_IF_ERROR(ReadRecord(medium, latest, lists.back()));
  for (uint64_t later = latest.offset(); lists.back().has_previous();) {
    const Place place = lists.back().previous();
    if (lists.size() > kLongestChain || place.offset() > later || place.length() > later - place.offset()) {
      return Malformed("its lists of pages do not lead back to a first one");
    }
    later = place.offset();
    KNASTER_RETURN_IF_ERROR(ReadRecord(medium, place, lists.emplace_back()));
  }
  ListReader reader(medium);
  PagesByName listed;
  for (auto list = lists.rbegin(); list != lists.rend(); ++list) {
    KNASTER_ASSIGN_OR_RETURN(listed, reader.Apply(*list, listed));
  }
  return TreeOf(listed);
}

}  // namespace knaster::storage
