#include <unistd.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/cli/plan_lines.h"
#include "client/formats/egglog_output.h"
#include "client/formats/egglog_program.h"
#include "client/formats/egraph_json.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using client::StopReason;
using formats::Output;

// The option that set the limit. Empty for any other reason.
std::string_view LimitOf(StopReason reason) {
  switch (reason) {
    case StopReason::kRowLimit:
      return "the row limit (--max-rows)";
    case StopReason::kMemoryLimit:
      return "the memory limit (--max-memory)";
    case StopReason::kTimeLimit:
      return "the time limit (--max-time)";
    case StopReason::kIterationLimit:
      return "the iteration limit (--max-iterations)";
    case StopReason::kMatchLimit:
      return "the match limit (--max-matches)";
    default:
      return "";
  }
}

std::string Describe(const client::IterationProgress& progress) {
  return absl::StrCat("iteration ", progress.iteration, progress.ruleset.empty() ? "" : " of ",
                      formats::Abridged(progress.ruleset), ": ", Count(progress.rows, "row"), ", ",
                      Count(progress.classes, "class"));
}

void SayProgress(Session& session, const client::IterationProgress& progress, const Arguments& arguments) {
  // A report without a time continues the list of rules of the one before.
  if (progress.seconds > 0) session.Say(absl::StrFormat("%s (%.3f ms)", Describe(progress), progress.seconds * 1000));
  if (!arguments.rule_progress && !arguments.plans) return;
  for (const client::RuleProgress& rule : progress.rules) {
    // A plan tells why a rule has no matches.
    if (rule.matches == 0 && !rule.banned && !arguments.plans) continue;
    session.Say(absl::StrFormat("  %s in %.3f ms%s: %s", Count(rule.matches, "match"), rule.seconds * 1000,
                                rule.banned ? ", banned" : "", formats::Abridged(rule.name)));
    for (const std::string& line : PlanLines(rule.plan)) session.Say(absl::StrCat("    ", line));
  }
}

// Null when nobody would see the reports, since they take time.
client::IterationHandler ProgressHandler(Session& session, const Arguments& arguments) {
  if (arguments.progress || arguments.rule_progress || arguments.plans) {
    return [&](const client::IterationProgress& progress) { SayProgress(session, progress, arguments); };
  }
  if (!session.progress().enabled()) return nullptr;
  return [&](const client::IterationProgress& progress) { session.progress().Show(Describe(progress)); };
}

// The e-graph that a program runs on.
struct Target {
  // Empty when nothing reads it afterwards.
  std::string image;
  // Absent to go on with the image.
  std::optional<client::EGraph> start;
  client::Change change;
};

// Reads its file first, and then connects.
absl::StatusOr<Target> ChooseTarget(Session& session, const Arguments& arguments) {
  if (arguments.input.starts_with('@')) {
    KNASTER_ASSIGN_OR_RETURN(client::ImageInfo image, FindResident(session, arguments, "e-graph"));
    return Target{.image = std::move(image.name), .change = ChangeOf(arguments)};
  }
  Target target{.image = arguments.name, .start = client::EGraph(), .change = ChangeOf(arguments)};
  if (!arguments.input.empty()) {
    KNASTER_ASSIGN_OR_RETURN(const formats::Input input, session.Read(arguments.input));
    KNASTER_ASSIGN_OR_RETURN(target.start, formats::ReadEGraphJson(input));
  }
  KNASTER_RETURN_IF_ERROR(session.Connect());
  if (target.image.empty() && !arguments.output.empty()) {
    const Temporary temporary = session.TemporaryImageFor(arguments.output);
    target.image = temporary.name;
    target.change.retention = temporary.retention;
  }
  return target;
}

// As when a pager stalls for too long. After our own timeout, in contrast, the change may have been made.
bool WasEndedByDaemon(const absl::Status& status) {
  return (absl::IsDeadlineExceeded(status) || absl::IsCancelled(status)) && !client::RequestIdOf(status).empty() &&
         status.message() != client::kTimedOutMessage;
}

absl::StatusOr<client::RunEgglogResult> RunOn(Session& session, const Arguments& arguments, const Target& target,
                                              const formats::LoadedProgram& loaded) {
  KNASTER_ASSIGN_OR_RETURN(const auto printed, Output::Open("-"));
  formats::ProgramFiles files(loaded.destinations);
  const bool changes = !arguments.dry_run && session.Outlives(target.image);
  absl::Status written;
  const auto write = [&](const client::ProgramOutput& output) {
    session.progress().Clear();
    written = output.file.empty() ? printed->WriteNow(output.text) : files.Write(output);
    // A reader such as `head` has seen enough, but the checks still decide the exit status. The output of a change
    // cannot be had again, so there it must all arrive.
    if (absl::IsCancelled(written) && !changes) written = absl::OkStatus();
    return written;
  };
  client::RunEgglogOptions options{.dry_run = arguments.dry_run,
                                   .limits = arguments.limits,
                                   .on_iteration = ProgressHandler(session, arguments),
                                   .on_output = write,
                                   .change = target.change,
                                   .call = session.CallOptions(),
                                   .with_plans = arguments.plans};
  if (target.start.has_value()) options.egraph = *target.start;
  if (arguments.back_off) {
    options.back_off = {.match_limit = arguments.bans.match_limit.value_or(kDefaultMatchLimit),
                        .ban_length = arguments.bans.ban_length.value_or(kDefaultBanLength)};
  }
  absl::StatusOr<client::RunEgglogResult> result = session.client().RunEgglog(target.image, loaded.program, options);
  if (result.ok() && changes) NoteKept(session, result->image);
  const absl::Status finished = files.Finish();
  const absl::Status& status = result.status();
  if (status.ok()) KNASTER_RETURN_IF_ERROR(finished);
  if (!changes || (written.ok() && !WasEndedByDaemon(status))) return result;
  return absl::Status(status.code(), absl::StrCat(status.message(), "; nothing was changed"));
}

// The program may have been written to go on with the image that --keep would replace.
void HintAtOn(Session& session, const Arguments& arguments) {
  if (arguments.name.empty() || !arguments.input.empty()) return;
  const auto image = session.client().GetImage(arguments.name, session.CallOptions());
  if (!image.ok() || !image->egraph.has_value()) return;
  session.Say(absl::StrCat("--keep starts from an empty e-graph; to go on with the image, pass --on @", image->name));
}

void WriteMatches(const client::SearchResult& result, Output& output) {
  const size_t width = result.columns.size();
  const auto write = [&](size_t index, std::string_view text) {
    output.Write(formats::Printable(text), (index + 1) % width == 0 ? "\n" : "\t");
  };
  // Scripts get one match a line and nothing else.
  for (size_t i = 0; i < width && isatty(STDOUT_FILENO) != 0; ++i) {
    write(i, result.columns[i].name.empty() ? absl::StrCat("(fact ", i + 1, ")") : result.columns[i].name);
  }
  for (size_t i = 0; i < result.texts.size() && width > 0; ++i) write(i, result.texts[i]);
}

}  // namespace

absl::Status Run(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const formats::LoadedProgram loaded,
                           formats::ReadEgglogProgram(arguments.programs, arguments.fact_directory));
  KNASTER_ASSIGN_OR_RETURN(const Target target, ChooseTarget(session, arguments));
  // Opened first, so that a path that cannot be written leaves a resident image as it is.
  std::unique_ptr<Output> json;
  if (!arguments.output.empty()) {
    KNASTER_ASSIGN_OR_RETURN(json, OpenOutput(arguments.output));
  }

  const absl::StatusOr<client::RunEgglogResult> result = RunOn(session, arguments, target, loaded);
  if (absl::IsInvalidArgument(result.status())) HintAtOn(session, arguments);
  KNASTER_RETURN_IF_ERROR(result.status());
  const client::SaturationSummary& summary = result->summary;
  session.Report(absl::StrCat("ran ", Count(summary.iterations, "iteration"), ", leaving ", Count(summary.rows, "row"),
                              ", ", Count(summary.classes, "class")),
                 result->statistics);
  if (const std::string_view limit = LimitOf(summary.stop_reason); !limit.empty()) {
    session.Say(absl::StrCat("warning: ", summary.stopped_at, summary.stopped_at.empty() ? "" : ": ", "stopped at ",
                             limit, "; no rule ran after that"));
  }
  if (!arguments.name.empty()) session.WarnIfPrivate(arguments.name);
  if (json == nullptr) return absl::OkStatus();
  KNASTER_RETURN_IF_ERROR(SaveEGraph(session, target.image, *json).status());
  return session.Commit(*json);
}

absl::Status Search(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const client::ImageInfo image, OpenEGraph(session, arguments));
  const client::SearchOptions options{
      .max_matches = arguments.max_matches, .limits = arguments.limits, .as_text = true, .call = session.CallOptions()};
  KNASTER_ASSIGN_OR_RETURN(const client::SearchResult result,
                           session.client().Search(client::Resident{image.name}, arguments.pattern, options));
  session.Report(absl::StrCat("found ", Count(result.matches, "match")), result.statistics);
  if (const std::string_view limit = LimitOf(result.stop_reason); !limit.empty()) {
    session.Say(absl::StrCat("warning: stopped at ", limit, ", so matches are missing"));
  }
  return session.Print([&](Output& output) { WriteMatches(result, output); });
}

}  // namespace knaster::cli
