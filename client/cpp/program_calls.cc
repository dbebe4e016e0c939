// Client's calls of ProgramService.
#include "absl/functional/overload.h"
#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/program_builder.h"
#include "client/cpp/wire.h"

namespace knaster::client {
namespace {

void Encode(const ProgramSource& program, v1::ProgramSource& out) {
  if (program.definition != nullptr) *out.mutable_definition() = *program.definition;
  out.set_image(program.image);
}

void Encode(const DispatchStep& step, v1::DispatchStep& out) {
  Encode(step.program, *out.mutable_program());
  out.mutable_bindings()->insert(step.bindings.begin(), step.bindings.end());
  for (const auto& [name, value] : step.parameters) (*out.mutable_parameters())[name] = ToProto(value);
  if (step.grid.has_value()) *out.mutable_grid() = ToProto(*step.grid);
}

void Encode(const DispatchBuffer& buffer, v1::DispatchBuffer& out, absl::Cord& data) {
  out.set_name(buffer.name);
  std::visit(absl::Overload{[&](const InlineData& source) {
                              out.set_inline_bytes(source.bytes.size());
                              data.Append(BorrowColumn(source.bytes));
                            },
                            [&](const ZeroBytes& source) { out.set_zero_bytes(source.count); },
                            [&](const Resident& source) { out.set_resident(source.name); },
                            [&](const ImageColumn& source) {
                              out.mutable_column()->set_image(source.image);
                              out.mutable_column()->set_column(source.column);
                            }},
             buffer.source);
  out.set_download(buffer.download);
  out.set_keep(buffer.keep);
  if (buffer.expected_version.has_value()) out.set_expected_version(*buffer.expected_version);
  if (!buffer.retention.empty()) wire::Encode(buffer.retention, out.mutable_retention());
  out.set_replace(buffer.replace);
}

absl::StatusOr<DispatchResult> Decode(v1::DispatchResponse& reply) {
  DispatchResult result{
      .passes = reply.passes(), .converged = reply.converged(), .statistics = wire::Decode(reply.statistics())};
  absl::Cord data = reply.data();
  reply.clear_data();
  for (const v1::DispatchOutput& output : reply.outputs()) {
    if (output.has_kept()) result.kept[output.name()] = wire::Decode(output.kept());
    if (!output.has_downloaded_bytes()) continue;
    if (output.downloaded_bytes() > data.size()) return absl::DataLossError("the reply has less data than its outputs");
    const ColumnSink sink = wire::SinkInto("", result.outputs[output.name()]);
    KNASTER_RETURN_IF_ERROR(sink.expect(output.downloaded_bytes()));
    const absl::Cord own = data.Subcord(0, output.downloaded_bytes());
    for (const std::string_view piece : own.Chunks()) KNASTER_RETURN_IF_ERROR(sink.append(piece));
    data.RemovePrefix(own.size());
  }
  return result;
}

}  // namespace

ProgramSource::ProgramSource(const v1::Program& program) : definition(std::make_shared<const v1::Program>(program)) {}

absl::StatusOr<CompileProgramResult> Client::CompileProgram(const ProgramSource& program,
                                                            const CompileProgramOptions& options) const {
  v1::CompileProgramRequest request;
  Encode(program, *request.mutable_program());
  if (!options.keep.name.empty()) wire::Encode(options.keep, request.mutable_keep());
  request.set_with_cuda_source(options.with_cuda_source);
  request.set_with_ptx(options.with_ptx);
  v1::CompileProgramResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Exchange(connection_, "/knaster.v1.ProgramService/CompileProgram", std::move(request), reply, options.call));
  CompileProgramResult result{.digest = reply.digest(),
                              .cuda_source = std::string(reply.cuda_source()),
                              .ptx = std::string(reply.ptx()),
                              .statistics = wire::Decode(reply.statistics())};
  if (reply.has_kept()) result.kept = wire::Decode(reply.kept());
  return result;
}

absl::StatusOr<DownloadProgramResult> Client::DownloadProgram(std::string_view name, const CallOptions& options) const {
  v1::DownloadProgramRequest request;
  request.set_name(name);
  v1::DownloadProgramResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Exchange(connection_, "/knaster.v1.ProgramService/DownloadProgram", std::move(request), reply, options));
  DownloadProgramResult result;
  wire::DecodeImageResult(reply, result);
  result.program = std::make_shared<const v1::Program>(std::move(*reply.mutable_program()));
  return result;
}

absl::StatusOr<DispatchResult> Client::Dispatch(absl::Span<const DispatchStep> steps,
                                                absl::Span<const DispatchBuffer> buffers,
                                                const DispatchOptions& options) const {
  v1::DispatchRequest request;
  for (const DispatchStep& step : steps) Encode(step, *request.add_steps());
  absl::Cord data;
  for (const DispatchBuffer& buffer : buffers) Encode(buffer, *request.add_buffers(), data);
  request.set_data(data);
  if (!options.until_zero.empty()) request.mutable_repeat()->set_until_zero(options.until_zero);
  if (options.max_passes.has_value()) request.mutable_repeat()->set_max_passes(*options.max_passes);
  if (options.loop_budget.has_value()) request.set_loop_budget(*options.loop_budget);
  request.set_in_place(options.in_place);
  request.set_request_id(options.request_id);
  v1::DispatchResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Exchange(connection_, "/knaster.v1.ProgramService/Dispatch", std::move(request), reply, options.call));
  return Decode(reply);
}

}  // namespace knaster::client
