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

using Code = absl::StatusCode;
using Tokens = std::vector<uint32_t>;

struct Image {
  // 0 when there is none.
  uint64_t version = 0;
  bool durable = false;
  bool pinned = false;
  Tokens contents;
  // The requests that its file must remember.
  std::set<uint32_t> stored;

  auto operator<=>(const Image&) const = default;
};

struct World {
  std::array<Image, 2> images;
  // Requests that were applied, and that the daemon must know again or, after a crash, only may.
  std::set<uint32_t> remembered;
  std::set<uint32_t> forgettable;
  // Open calls that have had their turn.
  std::set<size_t> done;
  // A fork reads its source at one moment and makes the copy at a later one.
  std::map<size_t, Tokens> forked;

  auto operator<=>(const World&) const = default;
};

using Worlds = std::set<World>;

bool Describes(const Reply& reply, const Image& image) {
  return reply.status.ok() && !reply.replayed && reply.version == image.version && reply.durable == image.durable &&
         reply.pinned == image.pinned;
}

std::string Describe(const Call& call) {
  constexpr std::array kVerbs = {"read", "upload", "edit", "fork", "delete", "set retention"};
  const auto& [request, reply, began, ended] = call;
  std::string text = absl::StrCat(began, "-", ended, ": ", kVerbs[static_cast<size_t>(request.verb)], " of image ",
                                  request.image, ", token ", request.token);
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
      if (absl::IsResourceExhausted(call.reply.status) ||
          (call.request.verb == Verb::kRead && IsUnanswered(call.reply)))
        continue;
      events[call.began] = index;
      if (!IsUnanswered(call.reply)) events[call.ended] = index;
      ++attempts_left_[call.request.token];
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

  // The codes with which the daemon may refuse it. None when it must not.
  std::set<Code> Refusals(const Request& request, const World& world, bool has_source) const {
    const Image& image = world.images[request.image];
    std::set<Code> codes;
    if (request.expected_version.value_or(image.version) != image.version) codes.insert(Code::kAborted);
    const bool lacks_own = image.version == 0 && request.verb != Verb::kUpload && request.verb != Verb::kFork;
    const bool needs_other = ChangesBoth(request) || (request.verb == Verb::kFork && !has_source);
    if (lacks_own || (needs_other && world.images[1 - request.image].version == 0)) codes.insert(Code::kNotFound);
    // The program then runs on an empty e-graph, which lacks its declarations.
    if (lacks_own && request.verb == Verb::kEdit && history_.kind == Kind::kEgglog)
      codes.insert(Code::kInvalidArgument);
    return codes;
  }

  static void Apply(const Request& request, const Tokens& source, Image& image) {
    if (request.verb == Verb::kDelete) {
      image = {};
      return;
    }
    if (request.verb == Verb::kUpload) image.contents = {request.token};
    if (request.verb == Verb::kEdit) image.contents.push_back(request.token);
    if (request.verb == Verb::kFork) image.contents = source;
    ++image.version;
    image.durable = request.durable.value_or(image.durable);
    image.pinned = request.pinned.value_or(image.pinned);
    image.stored.insert(request.token);
    if (!image.durable) image.stored.clear();
  }

  // The world after the call's next step, unless that contradicts its reply. An unanswered call that would change
  // nothing might as well wait.
  std::optional<World> Step(size_t index, World world) const {
    const Request& request = history_.calls[index].request;
    const Reply& reply = history_.calls[index].reply;
    Image& image = world.images[request.image];
    const auto finish_if = [&](bool agrees) -> std::optional<World> {
      if (!agrees) return std::nullopt;
      world.done.insert(index);
      world.forked.erase(index);
      return std::move(world);
    };
    const bool says_repeated = reply.replayed || absl::IsAlreadyExists(reply.status);
    if (world.remembered.contains(request.token)) return finish_if(says_repeated);
    if (says_repeated) return finish_if(world.forgettable.contains(request.token));

    const bool has_source = world.forked.contains(index);
    if (const std::set<Code> codes = Refusals(request, world, has_source); codes.contains(reply.status.code()))
      return finish_if(true);
    if (request.verb == Verb::kFork && !has_source) {
      if (world.images[1 - request.image].version == 0) return std::nullopt;
      world.forked[index] = world.images[1 - request.image].contents;
      return world;
    }
    if (!Refusals(request, world, has_source).empty()) return std::nullopt;
    if (request.verb == Verb::kRead)
      return finish_if(Describes(reply, image) && reply.digest == DigestOf(history_.kind, image.contents));

    Apply(request, has_source ? world.forked[index] : Tokens(), image);
    if (ChangesBoth(request)) Apply(request, {}, world.images[1 - request.image]);
    world.remembered.insert(request.token);
    return finish_if(IsUnanswered(reply) || Describes(reply, image));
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
      const uint32_t token = history_.calls[index].request.token;
      if (--attempts_left_[token] == 0) retired.push_back(token);
    }
    worlds_.clear();
    for (World world : worlds) {
      for (const size_t index : calls) world.done.erase(index), world.forked.erase(index);
      for (const uint32_t token : retired) {
        for (auto* tokens : {&world.remembered, &world.forgettable, &world.images[0].stored, &world.images[1].stored})
          tokens->erase(token);
      }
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
      world.forgettable.merge(std::exchange(world.remembered, {}));
      for (Image& image : world.images) {
        if (!image.durable) image = {};
        world.remembered.insert(image.stored.begin(), image.stored.end());
      }
      restarted.push_back(std::move(world));
    }
    Close(std::exchange(open_, {}), restarted);
  }

  absl::Status Complaint(size_t index) const {
    constexpr size_t kShownCalls = 16;
    const Call& failed = history_.calls[index];
    std::map<uint64_t, std::string> lines;
    for (const Call& call : history_.calls) lines[call.began] = Describe(call);
    for (const uint64_t time : history_.crashes) lines[time] = absl::StrCat(time, ": crash");
    lines.erase(lines.upper_bound(failed.ended), lines.end());
    while (lines.size() > kShownCalls) lines.erase(lines.begin());
    std::string text = absl::StrCat("no serial order explains ", Describe(failed), "\nin the history of kind ",
                                    static_cast<int>(history_.kind), ", which ends:\n");
    for (const auto& [time, line] : lines) absl::StrAppend(&text, "  ", line, "\n");
    for (const Image& image : worlds_.begin()->images) {
      absl::StrAppend(&text, "The model has v", image.version, image.durable ? " durable" : "", " [",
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
