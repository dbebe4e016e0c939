// Moves a workspace between daemons. It keeps no state of its own: each step is one change that is conditional on a
// version, and an image leaves the source only while the target has it. So it can stop anywhere and run again.
#include <algorithm>
#include <cstring>
#include <set>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using client::Client;
using client::ExportImageResult;

// Bounds both the copies of one image and the listings, when clients go on writing to the source.
constexpr int kMostAttempts = 10;

client::ConnectOptions TargetOptions(const Arguments& arguments) {
  const client::ConnectOptions& given = arguments.destination;
  const bool has_own_access = given.tls.has_value() || !given.token_file.empty() || given.insecure;
  client::ConnectOptions options = has_own_access ? given : arguments.global.access;
  options.address = given.address;
  options.workspace = given.workspace.empty() ? arguments.global.workspace : given.workspace;
  options.device.clear();
  options.attempts = 1;
  return options;
}

absl::Status AtTarget(const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat("at the target: ", status.message())};
}

template <typename Result>
absl::StatusOr<Result> AtTarget(absl::StatusOr<Result> result) {
  if (result.ok()) return result;
  return AtTarget(result.status());
}

// After these, the other images may still move.
bool ConcernsOneImage(const absl::Status& status) {
  return absl::IsAlreadyExists(status) || absl::IsAborted(status) || absl::IsDataLoss(status) ||
         absl::IsFailedPrecondition(status) || absl::IsResourceExhausted(status);
}

// The bytes of an export that hold the image, which are those between its head and its summary (docs/storage.md). The
// rest has the version, which is higher at a target that has had the name before.
struct ExportedContents {
  static constexpr size_t kHeadBytes = 512;
  static constexpr uint32_t kLastKnownFormat = 3;

  explicit ExportedContents(absl::Span<const uint8_t> exported) : data(exported), end(exported.size()) {
    uint32_t format = 0;
    if (data.size() >= kHeadBytes) std::memcpy(&format, data.data() + 8, sizeof format);
    if (format == 0 || format > kLastKnownFormat) return;
    begin = kHeadBytes;
    std::memcpy(&end, data.data() + 16, sizeof end);
    end = std::min<uint64_t>(end, data.size());
  }

  // Whether a piece of another export, at this offset, has the same contents.
  bool Matches(uint64_t offset, absl::Span<const uint8_t> piece) const {
    const auto equal_within = [&](uint64_t from, uint64_t to) {
      from = std::max(from, offset);
      to = std::min(to, offset + piece.size());
      return from >= to || std::memcmp(data.data() + from, piece.data() + (from - offset), to - from) == 0;
    };
    // The head says where the contents end.
    return equal_within(begin, end) && (begin == 0 || equal_within(16, 24));
  }

  absl::Span<const uint8_t> data;
  uint64_t begin = 0;
  uint64_t end;
};

class Mover {
 public:
  Mover(Session& session, const Arguments& arguments, Client target, formats::Output& output)
      : session_(session),
        arguments_(arguments),
        source_(session.client()),
        target_(std::move(target)),
        output_(output) {}

  absl::Status MoveAll() {
    // Fails early on a wrong address or token, even when there is nothing to move.
    KNASTER_RETURN_IF_ERROR(AtTarget(target_.GetInfo(session_.CallOptions()).status()));
    for (int pass = 0;; ++pass) {
      KNASTER_ASSIGN_OR_RETURN(std::vector<client::ImageInfo> images,
                               source_.ListImages({.call = session_.CallOptions()}));
      std::erase_if(images, [this](const client::ImageInfo& image) { return left_.contains(image.name); });
      if (images.empty()) break;
      if (pass == kMostAttempts)
        return absl::AbortedError("new images keep coming to the source; stop its clients, and run this again");
      for (const client::ImageInfo& image : images) KNASTER_RETURN_IF_ERROR(MoveOrLeave(image.name));
      if (arguments_.copy_only) break;
    }
    if (left_.empty()) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(Count(left_.size(), "image"), " could not be ", verb()));
  }

 private:
  const char* verb() const { return arguments_.copy_only ? "copied" : "moved"; }

  absl::Status MoveOrLeave(const std::string& name) {
    absl::Status status = Move(name);
    if (!ConcernsOneImage(status)) return status;
    session_.Say(absl::StrCat(formats::Quoted(name), " was not ", verb(), ": ", status.message()));
    left_.insert(name);
    return absl::OkStatus();
  }

  absl::Status Move(const std::string& name) {
    // What an earlier attempt put or found at the target.
    std::optional<client::ImageInfo> copy;
    std::string replacement;
    for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
      const absl::StatusOr<ExportImageResult> exported = source_.ExportImage(name, session_.CallOptions());
      if (absl::IsNotFound(exported.status())) return Vanished(name, copy.has_value());
      KNASTER_RETURN_IF_ERROR(exported.status());
      KNASTER_ASSIGN_OR_RETURN(copy, copy.has_value() ? Import(*exported, copy->version) : Place(*exported));
      if (attempt == 0) replacement = ReplacementBy(*copy);
      if (arguments_.copy_only) return Tell(*copy, replacement);
      absl::Status deleted =
          source_.DeleteImage(name, {.change = {exported->image.version}, .call = session_.CallOptions()}).status();
      if (deleted.ok()) return Tell(*copy, replacement);
      if (!absl::IsAborted(deleted) && !absl::IsNotFound(deleted)) return deleted;
    }
    return absl::AbortedError(
        "it keeps changing at the source, and the target has an earlier version; stop its clients, and pass "
        "--overwrite");
  }

  // The copy stays, since it may be another run of this command that deleted the original.
  absl::Status Vanished(const std::string& name, bool copied) {
    if (copied)
      session_.Say(absl::StrCat("warning: ", formats::Quoted(name),
                                " was deleted at the source meanwhile; the target keeps its copy"));
    return absl::OkStatus();
  }

  // Sees to it that the target has the image, and gives it as it is there.
  absl::StatusOr<client::ImageInfo> Place(const ExportImageResult& exported) {
    absl::StatusOr<client::ImageInfo> there = target_.GetImage(exported.image.name, session_.CallOptions());
    if (absl::IsNotFound(there.status())) return Import(exported, 0);
    if (absl::IsDataLoss(there.status()) && arguments_.overwrite) {
      KNASTER_RETURN_IF_ERROR(CheckEndsDiffer());
      // A damaged image has no version.
      return Import(exported, std::nullopt);
    }
    KNASTER_RETURN_IF_ERROR(AtTarget(there.status()));
    KNASTER_RETURN_IF_ERROR(CheckEndsDiffer());
    KNASTER_ASSIGN_OR_RETURN(const bool same, TargetHas(exported, *there));
    if (same) return there;
    if (arguments_.overwrite) return Import(exported, there->version);
    return absl::AlreadyExistsError(absl::StrCat("the target has a different image of that name, at version ",
                                                 there->version, " where the source has ", exported.image.version,
                                                 "; --overwrite replaces it"));
  }

  // Every part of the retention is sent, so that none of the target's defaults applies.
  absl::StatusOr<client::ImageInfo> Import(const ExportImageResult& exported,
                                           std::optional<uint64_t> replaced_version) {
    const client::ImportImageOptions options{.keep_version = true,
                                             .change = {.expected_version = replaced_version,
                                                        .retention = exported.image.retention,
                                                        .replace = replaced_version != 0},
                                             .call = session_.CallOptions()};
    KNASTER_ASSIGN_OR_RETURN(const client::ImageResult result,
                             AtTarget(target_.ImportImage(exported.image.name, exported.data, options)));
    return result.image;
  }

  absl::StatusOr<bool> TargetHas(const ExportImageResult& exported, const client::ImageInfo& there) {
    if (there.version < exported.image.version || there.retention != exported.image.retention ||
        KindOf(there) != KindOf(exported.image)) {
      return false;
    }
    return TargetExports(exported.data, there);
  }

  absl::StatusOr<bool> TargetExports(absl::Span<const uint8_t> data, const client::ImageInfo& there) {
    const ExportedContents contents(data);
    uint64_t compared = 0;
    bool differs = false;
    const auto compare = [&](absl::Span<const uint8_t> piece) {
      differs = !contents.Matches(compared, piece);
      if (differs) return absl::CancelledError();
      compared += piece.size();
      return absl::OkStatus();
    };
    const absl::StatusOr<client::ImageResult> result =
        target_.StreamExport(there.name, compare, session_.CallOptions());
    if (differs) return false;
    KNASTER_RETURN_IF_ERROR(AtTarget(result.status()));
    return compared >= contents.end && result->image.version == there.version;
  }

  // Two addresses may lead to one daemon, where every image would seem to have arrived already, and be deleted.
  absl::Status CheckEndsDiffer() {
    if (ends_differ_) return absl::OkStatus();
    absl::StatusOr<bool> same = AtTarget(SeesWhatIsMadeAt(source_, target_));
    // The target's quota may hold exactly the workspace.
    if (absl::IsResourceExhausted(same.status()) && !arguments_.copy_only) same = SeesWhatIsMadeAt(target_, source_);
    KNASTER_RETURN_IF_ERROR(same.status());
    if (*same) return absl::InvalidArgumentError("--server and --to lead to the same workspace of the same daemon");
    ends_differ_ = true;
    return absl::OkStatus();
  }

  absl::StatusOr<bool> SeesWhatIsMadeAt(const Client& reader, const Client& writer) {
    const Temporary probe = session_.TemporaryImageFor("a probe");
    KNASTER_RETURN_IF_ERROR(
        writer.UploadBuffer(probe.name, {}, {.change = {.retention = probe.retention}, .call = session_.CallOptions()})
            .status());
    absl::Status seen = reader.GetImage(probe.name, session_.CallOptions()).status();
    // This fails if the probe has expired, which would otherwise pass for another daemon.
    KNASTER_RETURN_IF_ERROR(writer.DeleteImage(probe.name, {.call = session_.CallOptions()}).status());
    if (!seen.ok() && !absl::IsNotFound(seen)) return seen;
    return seen.ok();
  }

  absl::Status Tell(const client::ImageInfo& copy, const std::string& replacement) {
    session_.progress().Clear();
    const absl::Status status =
        output_.WriteNow(absl::StrCat(formats::Printable(copy.name), ": ", verb(), ", version ", copy.version,
                                      replacement.empty() ? "" : ", ", replacement, "\n"));
    // A reader such as `head` has seen enough, but the move goes on.
    if (status.ok() || absl::IsCancelled(status)) return absl::OkStatus();
    session_.NoteChange(copy);
    // Under its own code, a full disk would pass for a refusal of this one image.
    return absl::UnknownError(status.message());
  }

  Session& session_;
  const Arguments& arguments_;
  const Client& source_;
  const Client target_;
  formats::Output& output_;
  bool ends_differ_ = false;
  // Those that could not be moved.
  std::set<std::string> left_;
};

}  // namespace

absl::Status MoveWorkspace(Session& session, const Arguments& arguments) {
  KNASTER_RETURN_IF_ERROR(session.Connect());
  KNASTER_ASSIGN_OR_RETURN(Client target, AtTarget(Client::Connect(TargetOptions(arguments))));
  KNASTER_ASSIGN_OR_RETURN(const auto output, formats::Output::Open("-"));
  return Mover(session, arguments, std::move(target), *output).MoveAll();
}

}  // namespace knaster::cli
