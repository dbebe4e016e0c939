#include "knaster/v1/programs.pb.h"
#include "server/services/programs/dispatch_step.h"
#include "server/services/services.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

constexpr int kMostSteps = 256;
constexpr uint32_t kDefaultLoopBudget = uint32_t{1} << 26;
// For a request that sets no limit of its own.
constexpr uint64_t kMostPasses = uint64_t{1} << 20;

void AddText(Call& call, const char* path, const std::string& text) {
  call.reply().AddColumn(path, call.device().Upload(std::span(text.data(), text.size())));
}

absl::Status CompileProgram(Call& call, const v1::CompileProgramRequest& request,
                            v1::CompileProgramResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const auto checked, ProgramOf(call, request.program(), "program"));
  KNASTER_ASSIGN_OR_RETURN(const auto compiled, call.Compile(*checked));
  response.set_digest(compiled->digest);
  if (request.with_cuda_source()) AddText(call, "cuda_source", program::CudaSource(checked->ir));
  if (request.with_ptx() && call.device().traits().kind == BackendKind::kCuda) {
    AddText(call, "ptx", compiled->code);
  } else if (request.with_ptx()) {
    KNASTER_ASSIGN_OR_RETURN(const std::string ptx, call.processor().programs.CompileToPtx(*checked, call.stop()));
    AddText(call, "ptx", ptx);
  }
  KNASTER_RETURN_IF_ERROR(call.device().Wait());
  KNASTER_ASSIGN_OR_RETURN(std::optional<Catalog::Claim> claim, call.ClaimIfKept(request));
  if (!claim.has_value()) return absl::OkStatus();
  auto memory = std::make_shared<Reservation>(call.state().host.budget());
  KNASTER_RETURN_IF_ERROR(memory->Add(checked->size_bytes()));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_kept(), claim->Publish(ProgramImage{checked, std::move(memory)}));
  return absl::OkStatus();
}

absl::Status DownloadProgram(Call& call, const v1::DownloadProgramRequest& request,
                             v1::DownloadProgramResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<ProgramImage>(request.name()));
  *response.mutable_image() = image.info;
  const v1::Program& definition = image.program->definition;
  if (definition.has_workgroup_size())
    *response.mutable_program()->mutable_workgroup_size() = definition.workgroup_size();
  const auto add_messages = [&](const char* path, const auto& messages) {
    call.reply().AddTexts(path, messages.size(), [&messages, keep_alive = image.program](uint64_t index, uint64_t) {
      return messages[static_cast<int>(index)].SerializeAsString();
    });
  };
  add_messages("program.buffers", definition.buffers());
  add_messages("program.parameters", definition.parameters());
  add_messages("program.nodes", definition.nodes());
  call.reply().AddValues("program.body", call.device().Upload<uint32_t>(definition.body()));
  return absl::OkStatus();
}

absl::Status CheckDispatchLimits(const v1::DispatchRequest& request) {
  if (request.steps().empty() || request.steps_size() > kMostSteps) {
    return absl::InvalidArgumentError(
        absl::StrCat("steps has ", request.steps_size(), " entries, but needs from 1 to ", kMostSteps));
  }
  if (request.loop_budget() > program::kMostLoopBudget) {
    return absl::InvalidArgumentError(
        absl::StrCat("loop_budget is ", request.loop_budget(), ", but the limit is ", program::kMostLoopBudget));
  }
  const v1::Repeat& repeat = request.repeat();
  if (request.has_repeat() && (repeat.has_max_passes() ? repeat.max_passes() == 0 : repeat.until_zero().empty())) {
    return absl::InvalidArgumentError("repeat needs until_zero or max_passes, and max_passes must be at least 1");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<program::Step>> Prepare(const std::vector<DispatchStep>& steps, uint32_t loop_budget) {
  std::vector<program::Step> prepared;
  for (const DispatchStep& step : steps) {
    KNASTER_ASSIGN_OR_RETURN(prepared.emplace_back(), step.Prepare(loop_budget));
  }
  return prepared;
}

absl::Status RunSteps(Call& call, const v1::DispatchRequest& request, const std::vector<DispatchStep>& steps,
                      const DispatchBuffers::Entry* flag, uint32_t loop_budget, v1::DispatchResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const std::vector<program::Step> prepared, Prepare(steps, loop_budget));
  program::Repeat repeat;
  if (flag != nullptr) repeat = {flag->bytes(), kMostPasses};
  if (request.repeat().has_max_passes()) repeat.max_passes = request.repeat().max_passes();
  KNASTER_ASSIGN_OR_RETURN(const program::Outcome outcome,
                           call.Run([&](auto& device) { return program::Dispatch(device, prepared, repeat); }));
  if (outcome.exhaustion.has_value())
    return steps[outcome.exhaustion->step].Exhausted(outcome.exhaustion->instruction, loop_budget);
  response.set_passes(outcome.passes);
  response.set_converged(outcome.flag_is_zero || !request.has_repeat());
  if (response.converged() || request.repeat().has_max_passes()) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("buffer ", Quote(request.repeat().until_zero()),
                                                   " is not zero after ", kMostPasses,
                                                   " passes; set repeat.max_passes to allow more"));
}

absl::Status Dispatch(Call& call, const v1::DispatchRequest& request, v1::DispatchResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckDispatchLimits(request));
  const uint32_t loop_budget = request.has_loop_budget() ? request.loop_budget() : kDefaultLoopBudget;
  DispatchBuffers buffers(call, request);
  KNASTER_RETURN_IF_ERROR(buffers.Declare());
  const std::string& flag_name = request.repeat().until_zero();
  const DispatchBuffers::Entry* flag = flag_name.empty() ? nullptr : buffers.Find(flag_name);
  if (!flag_name.empty() && flag == nullptr) {
    return absl::InvalidArgumentError(absl::StrCat("repeat.until_zero: the request has no buffer ", Quote(flag_name)));
  }
  std::vector<DispatchStep> steps;
  for (const v1::DispatchStep& message : request.steps()) {
    KNASTER_ASSIGN_OR_RETURN(DispatchStep step,
                             DispatchStep::Bind(call, message, absl::StrCat("steps[", steps.size(), "]"), buffers));
    steps.push_back(std::move(step));
  }
  for (DispatchStep& step : steps) KNASTER_RETURN_IF_ERROR(step.Compile(call));

  KNASTER_RETURN_IF_ERROR(buffers.Acquire());
  // Once for its checks, while a refusal still leaves every buffer alone, and again for the writable memory.
  KNASTER_RETURN_IF_ERROR(Prepare(steps, loop_budget).status());
  KNASTER_RETURN_IF_ERROR(buffers.MakeWritable());
  absl::Status status = RunSteps(call, request, steps, flag, loop_budget, response);
  if (status.ok()) status = buffers.Commit(response);
  if (!status.ok()) buffers.Abandon();
  return status;
}

}  // namespace

std::vector<Method> ProgramMethods() {
  return {MethodOf(CompileProgram), MethodOf(DownloadProgram), MethodOf(Dispatch)};
}

}  // namespace knaster::server
