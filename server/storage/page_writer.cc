#include "server/storage/page_writer.h"

#include <map>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace knaster::storage {
namespace {

// A set of places, whose cost follows its ranges and not their lengths.
class Ranges {
 public:
  void Add(uint64_t first, uint64_t end) {
    auto at = first_by_end_.lower_bound(first);
    for (; at != first_by_end_.end() && at->second <= end; at = first_by_end_.erase(at)) {
      first = std::min(first, at->second);
      end = std::max(end, at->first);
    }
    first_by_end_.emplace_hint(at, end, first);
  }

  // Calls `visit(first, end)` for each range of the set within these bounds, in order.
  void ForEachWithin(uint64_t first, uint64_t end, absl::FunctionRef<void(uint64_t, uint64_t)> visit) const {
    for (auto at = first_by_end_.upper_bound(first); at != first_by_end_.end() && at->second < end; ++at) {
      visit(std::max(first, at->second), std::min(end, at->first));
    }
  }

  bool HasAny(uint64_t first, uint64_t end) const {
    const auto at = first_by_end_.upper_bound(first);
    return at != first_by_end_.end() && at->second < end;
  }

  bool Has(uint64_t place) const { return HasAny(place, place + 1); }

 private:
  std::map<uint64_t, uint64_t> first_by_end_;
};

// The pages of a section in the previous version. Each is kept at most once, so that a version is no longer than its
// file.
class OldPages {
 public:
  OldPages(Tree<Page> pages, bool in_place) : pages_(std::move(pages)), in_place_(in_place) {}

  bool TakeRange(uint64_t first, uint64_t count) {
    if (first > pages_.size() || count > pages_.size() - first) return false;
    if (count == 0) return true;
    if (taken_.HasAny(first, first + count)) return false;
    taken_.Add(first, first + count);
    return true;
  }

  // For the page at `place` of the new version.
  std::optional<uint64_t> Take(const PageDigest& digest, uint64_t place) {
    uint64_t index = place + shift_;
    if (!Offers(index, digest) && !in_place_) index = Find(digest);
    if (!Offers(index, digest)) return std::nullopt;
    taken_.Add(index, index + 1);
    shift_ = index - place;
    return index;
  }

 private:
  bool Offers(uint64_t index, const PageDigest& digest) const {
    return index < pages_.size() && !taken_.Has(index) && pages_[index].digest == digest;
  }

  // The first such page that is not taken, or else a place past the end.
  uint64_t Find(const PageDigest& digest) {
    if (next_alike_.empty()) {
      const std::vector<Page> pages = pages_.Entries();
      next_alike_.resize(pages.size());
      for (uint64_t index = pages_.size(); index-- > 0;) {
        uint64_t& first = first_alike_.try_emplace(pages[index].digest, pages_.size()).first->second;
        next_alike_[index] = std::exchange(first, index);
      }
    }
    const auto found = first_alike_.find(digest);
    if (found == first_alike_.end()) return pages_.size();
    uint64_t& first = found->second;
    while (first < pages_.size() && taken_.Has(first)) first = next_alike_[first];
    return first;
  }

  const Tree<Page> pages_;
  const bool in_place_;
  Ranges taken_;
  // From a new page's place to its old one's, modulo 2^64, as of the last that was found.
  uint64_t shift_ = 0;
  absl::flat_hash_map<PageDigest, uint64_t> first_alike_;
  std::vector<uint64_t> next_alike_;
};

class PageWriter final : public SectionWriter {
 public:
  PageWriter(Medium& medium, const Base& base) : medium_(medium), base_(base), end_(base.end) {}

  void Begin(std::string_view name) override {
    const Tree<Page> old = base_.layout.PagesOf(name);
    const auto [begun, is_new] = begun_.try_emplace(std::string(name), old);
    if (!is_new) status_.Update(absl::InternalError(absl::StrCat("section ", name, " is written twice")));
    pages_ = &begun->second;
    old_ = std::make_unique<OldPages>(old, base_.in_place);
  }

  void AddPage(std::string_view bytes) override {
    if (!status_.ok()) return;
    if (bytes.empty() || bytes.size() > kMostPageBytes) {
      status_ = absl::InternalError(absl::StrCat("a page cannot have ", bytes.size(), " bytes"));
      return;
    }
    const PageDigest digest = DigestOf(bytes);
    if (const std::optional<uint64_t> index = old_->Take(digest, pages_->size()))
      return pages_->Keep(*index, *index + 1);
    pages_->Add({end_, static_cast<uint32_t>(bytes.size()), digest});
    Append(bytes);
  }

  bool KeepPages(uint64_t count) override {
    const uint64_t first = pages_->size();
    if (!old_->TakeRange(first, count)) return false;
    pages_->Keep(first, first + count);
    return true;
  }

  bool KeepSections(std::string_view prefix) override {
    const auto [first, end] = base_.layout.RangeOf(prefix);
    if (first < end) kept_sections_.Add(first, end);
    return first < end;
  }

  const absl::Status& status() const override { return status_; }

  absl::StatusOr<Appended> Finish(Summary summary) && {
    KNASTER_RETURN_IF_ERROR(status_);
    Layout layout{AppendIndex(), summary.image().size_bytes()};
    summary.clear_pages();
    summary.clear_sections();
    if (!layout.sections.empty()) *summary.mutable_sections() = layout.sections.place();
    std::string head = HeadFor(AppendRecord(summary));
    Flush();
    KNASTER_RETURN_IF_ERROR(status_);
    return Appended{std::move(head), std::move(layout), end_};
  }

 private:
  static constexpr size_t kBatchBytes = 1 << 20;

  // Merges the sections that were begun with those that are kept. The nodes come after all pages, which an export
  // relies on.
  Tree<Section> AppendIndex() {
    const auto append = [&](const auto& node) { return AppendRecord(RecordOf(node)); };
    const Tree<Section>& old = base_.layout.sections;
    TreeEditor<Section> sections(old);
    const auto keep = [&](uint64_t first, uint64_t end) { sections.Keep(first, end); };
    // The old sections before this place are dealt with.
    uint64_t next = 0;
    for (auto& [name, editor] : begun_) {
      const uint64_t place = base_.layout.LowerBound(name);
      const bool replaces = place < old.size() && old[place].name == name;
      kept_sections_.ForEachWithin(next, place, keep);
      next = replaces ? place + 1 : place;
      Tree<Page> pages = std::move(editor).Finish(append);
      if (replaces && pages.IsSameAs(old[place].pages)) {
        keep(place, next);
      } else if (!pages.empty()) {
        sections.Add({name, std::move(pages)});
      }
    }
    kept_sections_.ForEachWithin(next, old.size(), keep);
    return std::move(sections).Finish(append);
  }

  Place AppendRecord(const google::protobuf::MessageLite& record) {
    const std::string bytes = record.SerializeAsString();
    Place place;
    place.set_offset(end_);
    place.set_length(bytes.size());
    place.set_crc32c(ChecksumOf(bytes));
    Append(bytes);
    return place;
  }

  void Append(std::string_view bytes) {
    batch_.append(bytes);
    end_ += bytes.size();
    if (batch_.size() >= kBatchBytes) Flush();
  }

  void Flush() {
    if (status_.ok()) status_ = medium_.Write(end_ - batch_.size(), batch_);
    batch_.clear();
  }

  Medium& medium_;
  const Base base_;
  uint64_t end_;
  std::string batch_;
  absl::Status status_;
  std::map<std::string, TreeEditor<Page>> begun_;
  // By their places in the previous version.
  Ranges kept_sections_;
  // Of the current section.
  TreeEditor<Page>* pages_ = nullptr;
  std::unique_ptr<OldPages> old_;
};

}  // namespace

absl::StatusOr<Appended> AppendVersion(Medium& medium, const Base* base, Summary summary, WriteSections write) {
  const Layout none;
  PageWriter writer(medium, base != nullptr ? *base : Base{none, kHeadBytes, /*in_place=*/true});
  KNASTER_RETURN_IF_ERROR(write(writer));
  return std::move(writer).Finish(std::move(summary));
}

absl::StatusOr<Appended> WriteWhole(Medium& medium, Summary summary, WriteSections write) {
  KNASTER_ASSIGN_OR_RETURN(Appended whole, AppendVersion(medium, nullptr, std::move(summary), write));
  KNASTER_RETURN_IF_ERROR(medium.Write(0, whole.head));
  return whole;
}

}  // namespace knaster::storage
