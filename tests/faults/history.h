// What clients asked of a daemon and what they were told. Images come in pairs of one kind, and no call reaches beyond
// a pair, so each pair has a history of its own.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace knaster::faults {

enum class Kind : uint8_t { kBuffer, kEGraph, kGraph, kEgglog };
inline constexpr std::array kKinds = {Kind::kBuffer, Kind::kEGraph, Kind::kGraph, Kind::kEgglog};

// An edit of buffers is one dispatch that changes both. A fork copies the other image of the pair. The last two are for
// egglog alone: they run the image's rules, which adds nothing and would also succeed on an empty e-graph, and the last
// is a dry run.
enum class Verb : uint8_t { kRead, kUpload, kEdit, kFork, kDelete, kSetRetention, kRunRules, kTryRules };

inline bool IsChange(Verb verb) { return verb != Verb::kRead && verb != Verb::kTryRules; }

// These make an image, or put one in the place of another.
inline bool IsReplacement(Verb verb) { return verb == Verb::kUpload || verb == Verb::kFork; }

// Two requests with one id are the same request if they have the same token and image.
struct Request {
  Verb verb = Verb::kRead;
  // 0 or 1.
  int image = 0;
  // The request id of a change.
  uint32_t id = 0;
  // The seed of what is uploaded or added.
  uint32_t token = 0;
  std::optional<uint64_t> expected_version;
  std::optional<bool> durable;
  std::optional<bool> pinned;
};

struct Reply {
  absl::Status status;
  bool replayed = false;
  uint64_t version = 0;
  bool durable = false;
  bool pinned = false;
  // Of what a read saw.
  uint64_t digest = 0;
};

// A cancelled call may still take effect later.
inline bool IsUnanswered(const Reply& reply) {
  return absl::IsUnavailable(reply.status) || absl::IsCancelled(reply.status) || absl::IsDeadlineExceeded(reply.status);
}

// The change was made by an earlier attempt.
inline bool SaysRepeated(const Reply& reply) { return reply.replayed || absl::IsAlreadyExists(reply.status); }

// Times are readings of one counter that all threads share.
struct Call {
  Request request;
  Reply reply;
  uint64_t began = 0;
  uint64_t ended = 0;
};

struct History {
  Kind kind = Kind::kBuffer;
  // About in the order in which they ended.
  std::vector<Call> calls;
  // No call is in progress at these times.
  std::vector<uint64_t> crashes;
};

}  // namespace knaster::faults
