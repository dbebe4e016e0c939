// Finds damage to a durable image's file while the image is in memory, and writes the file anew from there.
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "server/catalog/catalog.h"
#include "server/codec/codec.h"

namespace knaster::server {
namespace {

constexpr auto kCheckTick = std::chrono::milliseconds(250);
// Entries that one tick looks at. A glance at a file costs a system call.
constexpr size_t kEntriesPerTick = 256;
// Reading whole files takes one part in this many of the time.
constexpr int kReadingShare = 20;

}  // namespace

void Catalog::CheckFilesUntilClosed() {
  ImageKey glanced;
  ImageKey read;
  Clock::time_point rested;
  while (!closing_.WaitForNotificationWithTimeout(absl::FromChrono(kCheckTick))) {
    for (const std::shared_ptr<Entry>& entry : EntriesAfter(glanced, kEntriesPerTick)) {
      CheckFile(*entry, Scrutiny::kIfTouched);
      glanced = entry->key;
    }
    rested = std::max(rested, Clock::now() - kCheckTick);
    for (const std::shared_ptr<Entry>& entry : EntriesAfter(read, kEntriesPerTick)) {
      const Clock::time_point start = Clock::now();
      if (start < rested) break;
      CheckFile(*entry, Scrutiny::kIfDue);
      rested += (Clock::now() - start) * kReadingShare;
      read = entry->key;
    }
  }
  // The copies in memory are about to go.
  for (const std::shared_ptr<Entry>& entry : EntriesAfter({}, kMostImages)) CheckFile(*entry, Scrutiny::kAlways);
}

std::vector<std::shared_ptr<Catalog::Entry>> Catalog::EntriesAfter(const ImageKey& key, size_t most) const {
  std::vector<std::shared_ptr<Entry>> entries;
  const absl::MutexLock lock(mutex_);
  auto at = entries_.upper_bound(key);
  if (at == entries_.end()) at = entries_.begin();
  for (; at != entries_.end() && entries.size() < most; ++at) entries.push_back(at->second);
  return entries;
}

// The file is read without the entry's Move, so changes go on meanwhile. They only append to it, or replace it whole.
void Catalog::CheckFile(Entry& entry, Scrutiny scrutiny) {
  const auto has_good_copy = [&] { return entry.contents.image && entry.contents.info.retention().durable(); };
  Stored file;
  uint64_t version = 0;
  absl::Status damage;
  {
    const absl::MutexLock lock(mutex_);
    if (!has_good_copy()) return;
    if (scrutiny == Scrutiny::kIfDue && Clock::now() < entry.last_check + settings_.check_interval) return;
    // A mend that failed waits for the file's next turn.
    if (scrutiny == Scrutiny::kIfTouched && !entry.damage.ok()) return;
    if (scrutiny != Scrutiny::kIfTouched) entry.last_check = Clock::now();
    file = entry.contents.stored;
    version = entry.contents.info.version();
    damage = entry.damage;
  }
  if (scrutiny == Scrutiny::kIfTouched) {
    if (file->LooksUntouched()) return;
    // Then it was a change of ours, which has had a look of its own.
    const absl::MutexLock lock(mutex_);
    if (entry.moving || entry.contents.stored != file) return;
  }
  if (damage.ok()) {
    const auto keep_going = [&] { return scrutiny == Scrutiny::kAlways || !closing_.HasBeenNotified(); };
    // Twice, since the first reading may have met a head that was being written.
    if (file->Check(version, keep_going).ok()) return;
    damage = file->Check(version, keep_going);
    if (damage.ok()) return;
  }

  Hold move;
  Contents contents;
  {
    const absl::MutexLock lock(mutex_);
    if (!has_good_copy()) return;
    entry.damage = damage;
    // A claim's change writes the file anew, and otherwise the next tick does.
    entry.last_check = Clock::time_point::min();
    if (entry.claimed || entry.moving) return;
    entry.last_check = Clock::now();
    contents = entry.contents;
    move = BeginMove(entry);
  }
  const absl::Status mended = Mend(entry, contents, damage).status();
  if (!mended.ok()) settings_.on_failed_mend(entry.key, mended);
}

absl::StatusOr<Catalog::Stored> Catalog::Mend(Entry& entry, Contents contents, const absl::Status& damage) {
  const std::unique_ptr<AnyDevice> device = contents.home->NewDevice(nullptr);
  const auto write = [&](storage::SectionWriter& writer) { return Encode(*device, *contents.image, nullptr, writer); };
  KNASTER_ASSIGN_OR_RETURN(const auto draft, settings_.directory->Prepare(SummaryOf(entry.key, contents), nullptr,
                                                                          /*in_place=*/false, write));
  KNASTER_RETURN_IF_ERROR(settings_.directory->Commit({&draft, 1}));
  Stored file = contents.stored = draft->TakeFile();
  {
    const absl::MutexLock lock(mutex_);
    Exchange(entry, contents);
  }
  NoteMend(entry, damage);
  return file;
}

void Catalog::NoteMend(Entry& entry, const absl::Status& damage) {
  settings_.on_mend(entry.key, damage);
  const absl::MutexLock lock(mutex_);
  entry.damage = absl::OkStatus();
  totals_.set_mended_files(totals_.mended_files() + 1);
}

absl::Status Catalog::DamageOf(const Entry& entry, const Contents& contents, Scrutiny scrutiny) const {
  {
    const absl::MutexLock lock(mutex_);
    KNASTER_RETURN_IF_ERROR(entry.damage);
  }
  if (scrutiny == Scrutiny::kIfTouched && contents.stored->LooksUntouched()) return absl::OkStatus();
  return contents.stored->Check(contents.info.version(), [] { return true; });
}

}  // namespace knaster::server
