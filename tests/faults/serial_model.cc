// Follows the history in time, with the set of all worlds that explain it so far. A call takes effect as late as it
// can: when one ends, each world tries the open calls in every order until that one has had its turn.
#include "tests/faults/serial_model.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/faults/contents.h"

namespace knaster::faults {
namespace {

using Tokens = std::vector<uint32_t>;

// A name, and the image that has it, if one does.
struct Image {
  bool exists = false;
  // Without an image, what the next one must begin above.
  uint64_t version = 0;
  // The daemon chooses where a new image begins. Until a reply has told, `version` is only the least that it can be.
  bool at_least = false;
  bool durable = false;
  bool pinned = false;
  Tokens contents;

  auto operator<=>(const Image&) const = default;
};

// The request that was applied under an id.
struct Applied {
  uint32_t token = 0;
  int image = 0;
  // What it made, or 0 if that is not known.
  uint64_t version = 0;
  // It was a delete, or it left a durable image.
  bool stored = false;
  // It was neither, and there was a crash since. The daemon may know it again, but need not.
  bool forgettable = false;

  auto operator<=>(const Applied&) const = default;
};

struct World {
  std::array<Image, 2> images;
  std::map<uint32_t, Applied> applied;
  // Open calls that have had their turn.
  std::set<size_t> done;
  // A fork reads its source at one moment and makes the copy at a later one.
  std::map<size_t, Tokens> forked;

  auto operator<=>(const World&) const = default;
};

using Worlds = std::set<World>;

// Whether the image can be at this version, as it is from then on. 0 stands for no image.
bool Settle(Image& image, uint64_t version) {
  if (!image.exists) return version == 0;
  if (image.at_least ? version < image.version : version != image.version) return false;
  image.version = version;
  image.at_least = false;
  return true;
}

bool Settle(Image& image, const Reply& reply) {
  return reply.status.ok() && reply.durable == image.durable && reply.pinned == image.pinned &&
         Settle(image, reply.version);
}

// Whether this is the answer of a daemon that knows the call's id.
bool Recalls(const Applied& applied, const Request& request, const Reply& reply) {
  if (applied.token != request.token || applied.image != request.image) return absl::IsInvalidArgument(reply.status);
  if (reply.replayed) return applied.version == 0 || applied.version == reply.version;
  return absl::IsAlreadyExists(reply.status);
}

std::string Describe(const Call& call) {
  constexpr std::array kVerbs = {"read", "upload", "edit", "fork", "delete", "set retention", "rules", "dry run"};
  const auto& [request, reply, began, ended] = call;
  std::string text = absl::StrCat(began, "-", ended, ": ", kVerbs[static_cast<size_t>(request.verb)], " of image ",
                                  request.image, ", id ", request.id, ", token ", request.token);
  if (request.expected_version.has_value()) absl::StrAppend(&text, ", expecting v", *request.expected_version);
  if (request.durable.has_value()) absl::StrAppend(&text, *request.durable ? ", durable" : ", not durable");
  if (!reply.status.ok())
    return absl::StrCat(text, " -> ", reply.status.ToString(absl::StatusToStringMode::kWithNoExtraData));
  return absl::StrCat(text, " -> v", reply.version, reply.durable ? " durable" : "", reply.pinned ? " pinned" : "",
                      reply.replayed ? " replayed" : "");
}

class Checker {
 public:
  explicit Checker(const History& history) : history_(history) {}

  absl::Status Run() {
    std::map<uint64_t, std::optional<size_t>> events;
    for (const uint64_t time : history_.crashes) events[time] = std::nullopt;
    for (size_t index = 0; index < history_.calls.size(); ++index) {
      const Call& call = history_.calls[index];
      // These say nothing and change nothing.
      if (absl::IsResourceExhausted(call.reply.status) || (!IsChange(call.request.verb) && IsUnanswered(call.reply)))
        continue;
      events[call.began] = index;
      if (!IsUnanswered(call.reply)) events[call.ended] = index;
      ++attempts_left_[call.request.id];
    }
    for (const auto& [time, index] : events) {
      if (!index.has_value()) {
        Crash();
      } else if (open_.insert(*index).second) {
        continue;
      } else if (!End(*index)) {
        return Complaint(*index);
      }
    }
    return absl::OkStatus();
  }

 private:
  bool ChangesBoth(const Request& request) const {
    return request.verb == Verb::kEdit && history_.kind == Kind::kBuffer;
  }

  static void Apply(const Request& request, const Tokens& source, Image& image) {
    if (request.verb == Verb::kDelete) {
      image = {.version = image.version};
      return;
    }
    if (request.verb == Verb::kUpload) image.contents = {request.token};
    if (request.verb == Verb::kEdit) image.contents.push_back(request.token);
    if (request.verb == Verb::kFork) image.contents = source;
    if (!std::exchange(image.exists, true)) image.at_least = true;
    ++image.version;
    image.durable = request.durable.value_or(IsReplacement(request.verb) || image.durable);
    image.pinned = request.pinned.value_or(image.pinned);
  }

  // Makes a change that nothing stands against. False if that contradicts its reply.
  bool Commit(size_t index, World& world) const {
    const auto& [request, reply, began, ended] = history_.calls[index];
    Image& image = world.images[request.image];
    Image& other = world.images[1 - request.image];
    Apply(request, request.verb == Verb::kFork ? world.forked.at(index) : Tokens(), image);
    if (ChangesBoth(request)) Apply(request, {}, other);
    if (!IsUnanswered(reply) && !Settle(image, reply)) return false;
    const bool stored = request.verb == Verb::kDelete || image.durable || (ChangesBoth(request) && other.durable);
    const uint64_t version = image.exists && !image.at_least ? image.version : 0;
    world.applied[request.id] = {request.token, request.image, version, stored};
    return true;
  }

  // The world after the call's next step, unless that contradicts its reply. An unanswered call that would change
  // nothing might as well wait.
  std::optional<World> Step(size_t index, World world) const {
    const auto& [request, reply, began, ended] = history_.calls[index];
    Image& image = world.images[request.image];
    const Image& other = world.images[1 - request.image];
    const auto finish_if = [&](bool agrees) -> std::optional<World> {
      if (!agrees) return std::nullopt;
      world.done.insert(index);
      world.forked.erase(index);
      return std::move(world);
    };
    if (const auto known = world.applied.find(request.id); known != world.applied.end()) {
      if (Recalls(known->second, request, reply)) return finish_if(true);
      if (!known->second.forgettable) return std::nullopt;
    }
    if (SaysRepeated(reply)) return std::nullopt;

    const std::optional<uint64_t> expected = request.expected_version;
    if (absl::IsAborted(reply.status))
      return finish_if(expected.has_value() && (image.at_least || *expected != (image.exists ? image.version : 0)));
    const bool reads_source = request.verb == Verb::kFork && !world.forked.contains(index);
    const bool lacks_image =
        (!image.exists && !IsReplacement(request.verb)) || (!other.exists && (reads_source || ChangesBoth(request)));
    if (lacks_image) return finish_if(absl::IsNotFound(reply.status));
    if (reads_source) {
      world.forked[index] = other.contents;
      return world;
    }
    if (expected.has_value() && !Settle(image, *expected)) return std::nullopt;
    if (request.verb == Verb::kTryRules) return finish_if(reply.status.ok());
    if (request.verb == Verb::kRead)
      return finish_if(Settle(image, reply) && reply.digest == DigestOf(history_.kind, image.contents));
    return finish_if(Commit(index, world));
  }

  // Every world that the open calls lead to, without going on from one in which `last` is done.
  Worlds Explore(std::optional<size_t> last) const {
    Worlds reached = worlds_;
    std::vector<const World*> pending;
    pending.reserve(reached.size());
    for (const World& world : reached) pending.push_back(&world);
    while (!pending.empty()) {
      const World& world = *pending.back();
      pending.pop_back();
      if (last.has_value() && world.done.contains(*last)) continue;
      for (const size_t index : open_) {
        std::optional<World> next = world.done.contains(index) ? std::nullopt : Step(index, world);
        if (!next.has_value()) continue;
        if (const auto [place, is_new] = reached.insert(*std::move(next)); is_new) pending.push_back(&*place);
      }
    }
    return reached;
  }

  // Drops what no later call can ask about, so that worlds which differ only in that become one.
  void Close(const std::set<size_t>& calls, const std::vector<World>& worlds) {
    std::vector<uint32_t> retired;
    for (const size_t index : calls) {
      const uint32_t id = history_.calls[index].request.id;
      if (--attempts_left_[id] == 0) retired.push_back(id);
    }
    worlds_.clear();
    for (World world : worlds) {
      for (const size_t index : calls) world.done.erase(index), world.forked.erase(index);
      for (const uint32_t id : retired) world.applied.erase(id);
      worlds_.insert(std::move(world));
    }
  }

  bool End(size_t index) {
    std::vector<World> agreeing;
    for (const World& world : Explore(index)) {
      if (world.done.contains(index)) agreeing.push_back(world);
    }
    if (agreeing.empty()) return false;
    open_.erase(index);
    Close({index}, agreeing);
    return true;
  }

  void Crash() {
    std::vector<World> restarted;
    for (World world : Explore(std::nullopt)) {
      for (auto& [id, applied] : world.applied) applied.forgettable = !applied.stored;
      for (Image& image : world.images) {
        if (!image.durable) image = {.version = image.version};
      }
      restarted.push_back(std::move(world));
    }
    Close(std::exchange(open_, {}), restarted);
  }

  absl::Status Complaint(size_t index) const {
    constexpr size_t kShownCalls = 40;
    const Call& failed = history_.calls[index];
    std::map<uint64_t, std::string> lines;
    for (const Call& call : history_.calls) lines[call.began] = Describe(call);
    for (const uint64_t time : history_.crashes) lines[time] = absl::StrCat(time, ": crash");
    lines.erase(lines.upper_bound(failed.ended), lines.end());
    while (lines.size() > kShownCalls) lines.erase(lines.begin());
    for (const Call& call : history_.calls) {
      if (call.request.id != 0 && call.request.id == failed.request.id && call.began < failed.ended)
        lines[call.began] = Describe(call);
    }
    std::string text = absl::StrCat("no serial order explains ", Describe(failed), "\nin the history of kind ",
                                    static_cast<int>(history_.kind), ", which ends:\n");
    for (const auto& [time, line] : lines) absl::StrAppend(&text, "  ", line, "\n");
    for (const Image& image : worlds_.begin()->images) {
      absl::StrAppend(&text, image.exists ? "The model has v" : "The model has no image, after v", image.version,
                      image.at_least ? " or later" : "", image.durable ? " durable" : "", " [",
                      absl::StrJoin(image.contents, " "), "]\n");
    }
    return absl::FailedPreconditionError(text);
  }

  const History& history_;
  Worlds worlds_ = {World()};
  std::set<size_t> open_;
  std::map<uint32_t, int> attempts_left_;
};

}  // namespace

absl::Status CheckAgainstSerialModel(const History& history) { return Checker(history).Run(); }

}  // namespace knaster::faults
