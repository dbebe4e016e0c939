#include "server/storage/page_writer.h"

#include "absl/container/flat_hash_map.h"
#include "base/status_macros.h"

namespace knaster::storage {
namespace {

using stored::v1::Run;

// The pages of a section in the previous version. Each is kept at most once, so that a version is no longer than its
// file.
class OldPages {
 public:
  OldPages(std::span<const Page> pages, bool in_place) : pages_(pages), in_place_(in_place), taken_(pages.size()) {}

  const Page& operator[](uint64_t index) const { return pages_[index]; }

  bool TakeRange(uint64_t first, uint64_t count) {
    if (first + count > pages_.size()) return false;
    for (uint64_t index = first; index < first + count; ++index) {
      if (taken_[index]) return false;
    }
    std::fill_n(taken_.begin() + static_cast<int64_t>(first), count, true);
    return true;
  }

  // For the page at `place` of the new version.
  std::optional<uint64_t> Take(const PageDigest& digest, uint64_t place) {
    uint64_t index = place + shift_;
    if (!Offers(index, digest) && !in_place_) index = Find(digest);
    if (!Offers(index, digest)) return std::nullopt;
    taken_[index] = true;
    shift_ = index - place;
    return index;
  }

 private:
  bool Offers(uint64_t index, const PageDigest& digest) const {
    return index < pages_.size() && !taken_[index] && pages_[index].digest == digest;
  }

  // The first such page that is not taken, or else a place past the end.
  uint64_t Find(const PageDigest& digest) {
    if (next_alike_.empty()) {
      next_alike_.resize(pages_.size());
      for (uint64_t index = pages_.size(); index-- > 0;) {
        uint64_t& first = first_alike_.try_emplace(pages_[index].digest, pages_.size()).first->second;
        next_alike_[index] = std::exchange(first, index);
      }
    }
    const auto found = first_alike_.find(digest);
    if (found == first_alike_.end()) return pages_.size();
    uint64_t& first = found->second;
    while (first < pages_.size() && taken_[first]) first = next_alike_[first];
    return first;
  }

  const std::span<const Page> pages_;
  const bool in_place_;
  std::vector<bool> taken_;
  // From a new page's place to its old one's, modulo 2^64, as of the last that was found.
  uint64_t shift_ = 0;
  absl::flat_hash_map<PageDigest, uint64_t> first_alike_;
  std::vector<uint64_t> next_alike_;
};

class PageWriter final : public SectionWriter {
 public:
  PageWriter(Medium& medium, const Base* base)
      : medium_(medium),
        base_(base),
        refers_back_(base != nullptr && base->layout.chain < kLongestChain),
        end_(base != nullptr ? base->end : kHeadBytes) {}

  void Begin(std::string_view name) override {
    section_ = list_.add_sections();
    section_->set_name(name);
    pages_ = &layout_.sections[section_->name()];
    std::span<const Page> old;
    if (base_ != nullptr) {
      if (const auto found = base_->layout.sections.find(name); found != base_->layout.sections.end()) {
        old = found->second;
      }
    }
    old_ = std::make_unique<OldPages>(old, base_ != nullptr && base_->in_place);
  }

  void AddPage(std::string_view bytes) override {
    if (!status_.ok()) return;
    if (bytes.empty() || bytes.size() > kMostPageBytes) {
      status_ = absl::InternalError(absl::StrCat("a page cannot have ", bytes.size(), " bytes"));
      return;
    }
    const PageDigest digest = DigestOf(bytes);
    if (const std::optional<uint64_t> index = old_->Take(digest, pages_->size())) return Keep(*index);
    SpellOut({end_, static_cast<uint32_t>(bytes.size()), digest});
    Append(bytes);
  }

  bool KeepPages(uint64_t count) override {
    const uint64_t first = pages_->size();
    if (!old_->TakeRange(first, count)) return false;
    for (uint64_t index = first; index < first + count; ++index) Keep(index);
    return true;
  }

  const absl::Status& status() const override { return status_; }

  absl::StatusOr<Appended> Finish(Summary summary) && {
    if (refers_back_) {
      *list_.mutable_previous() = base_->layout.list;
      layout_.chain = base_->layout.chain + 1;
    }
    *summary.mutable_pages() = layout_.list = AppendRecord(list_);
    std::string head = HeadFor(AppendRecord(summary));
    Flush();
    KNASTER_RETURN_IF_ERROR(status_);
    return Appended{std::move(head), std::move(layout_), end_};
  }

 private:
  static constexpr size_t kBatchBytes = 1 << 20;

  Run* LastRun() { return section_->runs().empty() ? nullptr : section_->mutable_runs(section_->runs_size() - 1); }

  void Keep(uint64_t index) {
    if (!refers_back_) return SpellOut((*old_)[index]);
    Run* run = LastRun();
    if (run == nullptr || run->kept() == 0 || run->first_kept() + run->kept() != index) {
      run = section_->add_runs();
      run->set_first_kept(index);
    }
    run->set_kept(run->kept() + 1);
    pages_->push_back((*old_)[index]);
  }

  void SpellOut(const Page& page) {
    Run* run = LastRun();
    if (run == nullptr || run->kept() > 0 || pages_->back().offset + pages_->back().length != page.offset) {
      run = section_->add_runs();
      run->set_offset(page.offset);
    }
    run->add_lengths(page.length);
    run->mutable_digests()->append(page.digest.data(), page.digest.size());
    pages_->push_back(page);
  }

  Place AppendRecord(const google::protobuf::MessageLite& record) {
    std::string bytes;
    if (!record.SerializeToString(&bytes)) status_.Update(absl::ResourceExhaustedError("the image has too many pages"));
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
  const Base* const base_;
  const bool refers_back_;
  uint64_t end_;
  std::string batch_;
  absl::Status status_;
  stored::v1::PageList list_;
  Layout layout_;
  // Of the current section.
  stored::v1::Section* section_ = nullptr;
  std::vector<Page>* pages_ = nullptr;
  std::unique_ptr<OldPages> old_;
};

}  // namespace

absl::StatusOr<Appended> AppendVersion(Medium& medium, const Base* base, Summary summary, WriteSections write) {
  PageWriter writer(medium, base);
  KNASTER_RETURN_IF_ERROR(write(writer));
  return std::move(writer).Finish(std::move(summary));
}

absl::StatusOr<Appended> WriteWhole(Medium& medium, Summary summary, WriteSections write) {
  KNASTER_ASSIGN_OR_RETURN(Appended whole, AppendVersion(medium, nullptr, std::move(summary), write));
  KNASTER_RETURN_IF_ERROR(medium.Write(0, whole.head));
  return whole;
}

}  // namespace knaster::storage
