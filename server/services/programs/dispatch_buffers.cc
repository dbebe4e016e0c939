// Claims and leases are each taken in order of name, so that two dispatches cannot wait for each other.
#include "server/services/programs/dispatch_buffers.h"

#include "server/text/quote.h"

namespace knaster::server {
namespace {

using Bytes = Buffer<uint8_t>;

template <typename... Pieces>
absl::Status Refuse(const v1::DispatchBuffer& buffer, const Pieces&... rule) {
  return absl::InvalidArgumentError(absl::StrCat("buffer ", Quote(buffer.name()), " of the request ", rule...));
}

std::shared_ptr<const Bytes> Share(Bytes bytes) { return std::make_shared<const Bytes>(std::move(bytes)); }

}  // namespace

std::span<uint8_t> DispatchBuffers::Entry::bytes() const {
  const SharedBytes shared = column.has_value() ? column->bytes : SharedBytes(buffer, *buffer);
  return {reinterpret_cast<uint8_t*>(const_cast<char*>(shared.data())), shared.size()};
}

absl::Status DispatchBuffers::Declare() {
  if (request_.buffers_size() > kMostBuffers) {
    return absl::InvalidArgumentError(
        absl::StrCat("buffers has ", request_.buffers_size(), " entries, but the limit is ", kMostBuffers));
  }
  for (const v1::DispatchBuffer& message : request_.buffers()) {
    if (!by_name_.try_emplace(message.name(), entries_.size()).second) return Refuse(message, "is given twice");
    if (message.source_case() == v1::DispatchBuffer::SOURCE_NOT_SET) {
      return Refuse(message, "needs one of inline_bytes, zero_bytes, resident and column");
    }
    if (message.has_column() && !message.keep().empty()) return Refuse(message, "is a column, which cannot be kept");
    entries_.push_back({&message});
  }
  return absl::OkStatus();
}

DispatchBuffers::Entry* DispatchBuffers::Find(const std::string& name) {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &entries_[found->second];
}

bool DispatchBuffers::ChangesItsSource(const Entry& entry) {
  const v1::DispatchBuffer& message = *entry.message;
  return entry.written && message.has_resident() && (message.keep().empty() || message.keep() == message.resident());
}

bool DispatchBuffers::InPlace(const Entry& entry) const {
  return request_.in_place() && ChangesItsSource(entry) && entry.claim.has_value() && !entry.claim->durable() &&
         !entry.claim->current().retention().durable();
}

absl::Status DispatchBuffers::Acquire() {
  KNASTER_RETURN_IF_ERROR(Claim());
  KNASTER_RETURN_IF_ERROR(Lease());
  KNASTER_RETURN_IF_ERROR(call_.TakeTurn());
  return Fill();
}

absl::Status DispatchBuffers::Claim() {
  std::map<std::string, Entry*> changers;
  for (Entry& entry : entries_) {
    const v1::DispatchBuffer& message = *entry.message;
    if (ChangesItsSource(entry) || !message.keep().empty()) {
      const std::string& image = message.keep().empty() ? message.resident() : message.keep();
      if (!changers.try_emplace(image, &entry).second)
        return Refuse(message, "is the second to change image ", Quote(image));
    } else if (message.has_retention()) {
      return Refuse(message, "has a retention, but changes no image");
    } else if (message.has_expected_version()) {
      return Refuse(message, "has an expected_version, but changes no image");
    }
  }
  for (const auto& [image, entry] : changers) {
    v1::Change change;
    *change.mutable_retention() = entry->message->retention();
    if (entry->message->has_expected_version()) change.set_expected_version(entry->message->expected_version());
    change.set_replace(entry->message->replace());
    const Intent intent = ChangesItsSource(*entry) ? Intent::kEdit : Intent::kReplace;
    KNASTER_ASSIGN_OR_RETURN(entry->claim, call_.Claim(image, intent, change));
    if (intent == Intent::kReplace) KNASTER_RETURN_IF_ERROR(entry->claim->CheckKind(v1::ImageInfo::kBuffer));
  }
  return absl::OkStatus();
}

absl::Status DispatchBuffers::Lease() {
  std::multimap<std::string, Entry*> readers;
  for (Entry& entry : entries_) {
    if (entry.message->has_resident()) readers.emplace(entry.message->resident(), &entry);
    if (entry.message->has_column()) readers.emplace(entry.message->column().image(), &entry);
  }
  for (const auto& [image, entry] : readers) {
    if (const auto leased = images_.find(image); leased != images_.end()) {
      // A second lease could wait for a writer that waits for the first.
      if (entry->message->has_column()) continue;
      return Refuse(*entry->message, "takes ", Quote(image), " for a buffer image, but another takes a column of it");
    }
    KNASTER_ASSIGN_OR_RETURN(server::Lease lease, call_.ReadAny(image));
    if (entry->message->has_column()) {
      images_.try_emplace(image, std::move(lease));
    } else {
      KNASTER_ASSIGN_OR_RETURN(BufferImage resident, lease.As<BufferImage>());
      entry->buffer = std::move(resident.bytes);
    }
  }
  return absl::OkStatus();
}

absl::Status DispatchBuffers::Fill() {
  AnyDevice& device = call_.device();
  Bytes data = call_.columns().Take<uint8_t>("data");
  const uint64_t size = data.size();
  uint64_t used = 0;
  for (Entry& entry : entries_) {
    const v1::DispatchBuffer& message = *entry.message;
    if (message.has_column()) {
      KNASTER_ASSIGN_OR_RETURN(entry.column,
                               images_.at(message.column().image()).Take(call_, message.column().column()));
    } else if (message.has_zero_bytes()) {
      const uint64_t bytes = message.zero_bytes();
      entry.buffer = Share(entry.starts_as_zeros ? device.Allocate<uint8_t>(bytes) : device.Zeros<uint8_t>(bytes));
    } else if (message.has_inline_bytes()) {
      const uint64_t bytes = message.inline_bytes();
      if (bytes > size - used)
        return Refuse(message, "takes ", bytes, " bytes of data, but only ", size - used, " are left");
      Bytes own = bytes == size ? std::exchange(data, {}) : device.Allocate<uint8_t>(bytes);
      if (bytes < size && bytes > 0) device.Copy(data.data() + used, bytes, own.data());
      entry.buffer = Share(std::move(own));
      used += bytes;
    }
  }
  // What is left of them is a snapshot, so writers need not wait for the steps.
  images_.clear();
  if (used == size) return device.status();
  return absl::InvalidArgumentError(
      absl::StrCat("data has ", size, " bytes, but the buffers' inline_bytes take ", used));
}

absl::Status DispatchBuffers::MakeWritable() {
  AnyDevice& device = call_.device();
  for (Entry& entry : entries_) {
    if (!entry.written || !entry.message->has_resident()) continue;
    // A failure from here on leaves the buffer invalid, so the call could not begin again.
    if (InPlace(entry) && !call_.activity().account.ForbidRestart()) return call_.stop().Check();
    if (InPlace(entry) && entry.claim.has_value() && entry.claim->ExcludeIfUnshared(entry.buffer)) {
      continue;
    }
    entry.buffer =
        Share(entry.starts_as_zeros ? device.Allocate<uint8_t>(entry.buffer->size()) : device.Clone(*entry.buffer));
  }
  return device.status();
}

absl::Status DispatchBuffers::Commit(v1::DispatchResponse& response) {
  std::vector<Catalog::Update> updates;
  for (Entry& entry : entries_) {
    if (entry.claim.has_value()) updates.push_back({&*entry.claim, BufferImage{entry.buffer}});
  }
  KNASTER_RETURN_IF_ERROR(Catalog::PublishTogether(updates));
  for (Entry& entry : entries_) {
    if (!entry.message->download() && !entry.claim.has_value()) continue;
    v1::DispatchOutput& output = *response.add_outputs();
    output.set_name(entry.message->name());
    if (entry.claim.has_value()) *output.mutable_kept() = entry.claim->current();
    if (!entry.message->download()) continue;
    output.set_downloaded_bytes(entry.bytes().size());
    call_.reply().AddColumn("data",
                            entry.column.has_value() ? entry.column->bytes : SharedBytes(entry.buffer, *entry.buffer));
  }
  return absl::OkStatus();
}

// Also where a copy was made after all, so that the outcome does not depend on who else held the buffer.
void DispatchBuffers::Abandon() {
  const AnyDevice::Unstoppable unstoppable(call_.device());
  for (Entry& entry : entries_) {
    if (!InPlace(entry) || !entry.claim.has_value()) continue;
    entry.claim->Publish(BufferImage{Share({}), /*invalid=*/true}).IgnoreError();
  }
}

}  // namespace knaster::server
