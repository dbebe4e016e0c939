// A finished result, and how it is cut into parts. It shares its buffers, and needs no lease to be sent.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/device/device.h"
#include "knaster/v1/common.pb.h"
#include "server/catalog/name_table.h"
#include "server/transport/channel.h"

namespace knaster::server {

// A buffer that something keeps alive.
class SharedBytes {
 public:
  SharedBytes() = default;

  template <typename T>
  SharedBytes(std::shared_ptr<const void> owner, const Buffer<T>& buffer)
      : data_(std::move(owner), reinterpret_cast<const char*>(buffer.data())), size_(buffer.size() * sizeof(T)) {}

  template <typename T>
  SharedBytes(Buffer<T>&& buffer) {  // NOLINT(google-explicit-constructor)
    const auto owner = std::make_shared<const Buffer<T>>(std::move(buffer));
    *this = SharedBytes(owner, *owner);
  }

  const char* data() const { return data_.get(); }
  uint64_t size() const { return size_; }

 private:
  std::shared_ptr<const char> data_;
  uint64_t size_ = 0;
};

// How ids are written as text.
struct Spelling {
  std::string NameOf(uint32_t id) const;

  // May be null.
  std::shared_ptr<const NameTable> names;
  // An id without a name is this plus the id, in decimal, and then the primes that tell it from the names.
  // When it is not set, such an id is the empty string.
  std::optional<uint32_t> first_number = 0;
};

// Parts that were posted while the work ran, serialised.
struct Transcript {
  std::vector<std::string> parts;
  Reservation memory;
};

class Reply {
 public:
  // The text of the entry at `index`, which holds `key`.
  using Speller = std::function<std::string(uint64_t index, uint64_t key)>;

  // `head` has the fields that are not spread over parts. The buffers of the others are all of `backend`.
  Reply(std::shared_ptr<const google::protobuf::Message> head, Backend& backend)
      : head_(std::move(head)), backend_(&backend) {}

  Backend& backend() const { return *backend_; }
  void SetBackend(Backend& backend) { backend_ = &backend; }

  // Each of these appends to the field at a dotted path.
  void AddColumn(std::string path, SharedBytes bytes);
  // For a list of u32 or of an enum.
  void AddValues(std::string path, SharedBytes ids);
  void AddNames(std::string path, SharedBytes ids, Spelling spelling);
  // The names of the ids from 0 to `names->size()`.
  void AddAllNames(std::string path, std::shared_ptr<const NameTable> names);
  // These two take 8 bytes an entry.
  void AddFloats(std::string path, SharedBytes values);
  void AddTexts(std::string path, SharedBytes keys, Speller speller);
  // The texts of `count` entries that hold nothing. That of a message is its serialised form.
  void AddTexts(std::string path, uint64_t count, Speller speller);
  // Each key has an id of `high` above the id of `low` at the same index.
  void AddPairTexts(std::string path, SharedBytes high, SharedBytes low, Speller speller);

  // For a column that is too large to hold: `produce` gives its `size` bytes to a sink, in order, as the reply is sent.
  // The reply then has no other field but its head.
  using Sink = absl::FunctionRef<absl::Status(std::string_view)>;
  void StreamColumn(std::string path, uint64_t size, std::function<absl::Status(AnyDevice&, Sink)> produce) {
    stream_ = {std::move(path), size, std::move(produce)};
  }

  // A reply that is repeated posts its transcript again before it is sent.
  void SetTranscript(std::shared_ptr<const Transcript> transcript) { transcript_ = std::move(transcript); }
  absl::Status PostTranscript(Channel& channel) const;

  uint64_t held_bytes() const;

  // In place of sending it: adds all but the head to one message.
  void FillWhole(AnyDevice& device, google::protobuf::Message& message) const;

  // `statistics` is called for the last part. By then a streamed column has let go of all that it held.
  absl::Status Send(AnyDevice& device, Channel& channel, absl::FunctionRef<v1::Statistics()> statistics);

 private:
  enum class Form : uint8_t { kColumn, kValues, kNames, kFloats, kTexts };

  struct Field {
    std::string path;
    Form form;
    // Bytes of a column, or else entries.
    uint64_t length;
    // Empty when the ids count up from 0.
    SharedBytes bytes;
    Spelling spelling;
    Speller speller;
    // The low halves of the keys, when `bytes` has only the high ones.
    SharedBytes low;
  };

  struct Stream {
    std::string path;
    uint64_t size = 0;
    std::function<absl::Status(AnyDevice&, Sink)> produce;
  };

  // Sends all parts but the last, which it leaves in `part`.
  absl::Status SendFields(AnyDevice& device, Channel& channel, google::protobuf::Message& part) const;
  absl::Status SendStream(AnyDevice& device, Channel& channel, google::protobuf::Message& part);

  static std::vector<uint64_t> ReadKeys(AnyDevice& device, const Field& field, uint64_t at);

  // Puts some of `field`, from `at` on, into `part`, taking about as many bytes from `room`. Returns where it ended.
  static uint64_t Fill(AnyDevice& device, const Field& field, uint64_t at, int64_t& room,
                       google::protobuf::Message& part);

  std::shared_ptr<const google::protobuf::Message> head_;
  Backend* backend_;
  std::vector<Field> fields_;
  Stream stream_;
  std::shared_ptr<const Transcript> transcript_;
};

}  // namespace knaster::server
