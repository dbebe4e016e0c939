#include <algorithm>
#include <deque>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/images.h"
#include "client/formats/npy.h"
#include "client/formats/program_file.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using formats::Quoted;

struct NamedProgram {
  // For messages.
  std::string name;
  v1::Program definition;
};

absl::StatusOr<NamedProgram> OpenProgram(Session& session, const Arguments& arguments) {
  if (arguments.input.starts_with('@')) {
    KNASTER_ASSIGN_OR_RETURN(const client::ImageInfo image, FindResident(session, arguments, "program"));
    KNASTER_ASSIGN_OR_RETURN(const auto result, session.client().DownloadProgram(image.name, session.CallOptions()));
    return NamedProgram{arguments.input, *result.program};
  }
  KNASTER_ASSIGN_OR_RETURN(const formats::Input input, session.Read(arguments.input));
  KNASTER_ASSIGN_OR_RETURN(v1::Program definition, formats::ReadProgram(input));
  return NamedProgram{input.name(), std::move(definition)};
}

// The daemon's message, about the file and not about the request.
absl::Status About(const NamedProgram& program, const absl::Status& status) {
  std::string_view message = status.message();
  for (const std::string_view field : {"steps[0].program: ", "steps[0]: ", "program: "}) {
    if (message.starts_with(field))
      return {status.code(), absl::StrCat(program.name, ": ", message.substr(field.size()))};
  }
  return status;
}

template <typename Declarations>
absl::Status CheckDeclared(const NamedProgram& program, const char* option, const Assignments& given, const char* noun,
                           const Declarations& declarations) {
  for (const auto& [name, value] : given) {
    if (std::ranges::any_of(declarations, [&](const auto& declared) { return declared.name() == name; })) continue;
    std::string known;
    for (const auto& declared : declarations)
      absl::StrAppend(&known, known.empty() ? "; it has " : ", ", Quoted(declared.name()));
    return absl::InvalidArgumentError(
        absl::StrCat(option, ": ", program.name, " has no ", noun, " ", Quoted(name), known));
  }
  return absl::OkStatus();
}

// The daemon refuses a declaration without a type, and names it.
bool HasType(v1::ScalarType type) { return v1::ScalarType_IsValid(type) && type != v1::SCALAR_TYPE_UNSPECIFIED; }

absl::StatusOr<client::DispatchStep> StepOf(const NamedProgram& program, const Arguments& arguments) {
  const auto& declarations = program.definition.parameters();
  KNASTER_RETURN_IF_ERROR(CheckDeclared(program, "--param", arguments.parameters, "parameter", declarations));
  client::DispatchStep step{.program = program.definition, .grid = arguments.grid};
  for (const v1::ParameterDeclaration& declared : declarations) {
    const auto text = arguments.parameters.find(declared.name());
    if (text == arguments.parameters.end() || !HasType(declared.type())) continue;
    const std::optional<client::Scalar> value = formats::ParseScalar(text->second, declared.type());
    if (!value.has_value()) {
      return absl::InvalidArgumentError(absl::StrCat("--param: ", Quoted(declared.name()), " is ",
                                                     formats::NameOf(declared.type()), ", which ", Quoted(text->second),
                                                     " is not"));
    }
    step.parameters[declared.name()] = *value;
  }
  return step;
}

// The request's buffers, from --in, --out and --len.
class Buffers {
 public:
  Buffers(Session& session, const Arguments& arguments) : session_(session), arguments_(arguments) {}

  absl::Status Gather(const NamedProgram& program) {
    std::vector<v1::BufferDeclaration> declarations;
    std::ranges::copy_if(program.definition.buffers(), std::back_inserter(declarations),
                         [](const auto& declared) { return declared.access() != v1::ACCESS_SHARED; });
    KNASTER_RETURN_IF_ERROR(CheckDeclared(program, "--in", arguments_.inputs, "buffer", declarations));
    KNASTER_RETURN_IF_ERROR(CheckDeclared(program, "--out", arguments_.outputs, "buffer", declarations));
    KNASTER_RETURN_IF_ERROR(CheckDeclared(program, "--len", arguments_.lengths, "buffer", declarations));
    // Inputs first, since the first of them gives the others their length.
    std::ranges::stable_partition(declarations,
                                  [&](const auto& declared) { return arguments_.inputs.contains(declared.name()); });
    for (const v1::BufferDeclaration& declared : declarations) {
      if (HasType(declared.type())) KNASTER_RETURN_IF_ERROR(Add(declared));
    }
    return absl::OkStatus();
  }

  const std::vector<client::DispatchBuffer>& list() const { return buffers_; }

  // No file is replaced until all have been written.
  absl::Status Save(const client::DispatchResult& result) {
    for (const File& file : files_) {
      const std::vector<uint8_t>& bytes = result.outputs.at(file.buffer);
      formats::WriteNpy({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, file.type, *file.output);
    }
    for (const File& file : files_) KNASTER_RETURN_IF_ERROR(session_.Commit(*file.output));
    return absl::OkStatus();
  }

  // Before the dispatch, so that a file that cannot be written changes no image.
  absl::Status OpenFiles() {
    for (File& file : files_) {
      KNASTER_ASSIGN_OR_RETURN(file.output, OpenOutput(arguments_.outputs.at(file.buffer)));
    }
    return absl::OkStatus();
  }

 private:
  struct File {
    std::string buffer;
    v1::ScalarType type;
    std::unique_ptr<formats::Output> output;
  };

  absl::Status Add(const v1::BufferDeclaration& declared) {
    const std::string& name = declared.name();
    client::DispatchBuffer& buffer = buffers_.emplace_back(client::DispatchBuffer{.name = name});
    KNASTER_RETURN_IF_ERROR(arguments_.inputs.contains(name) ? FillFromInput(declared, buffer)
                                                             : FillWithZeros(declared, buffer));
    const auto output = arguments_.outputs.find(name);
    if (output == arguments_.outputs.end()) return absl::OkStatus();
    if (output->second.starts_with('@')) {
      buffer.keep = output->second.substr(1);
      buffer.retention = arguments_.retention;
      buffer.replace = arguments_.replace;
      session_.WarnIfPrivate(buffer.keep);
    } else {
      buffer.download = true;
      files_.push_back({name, declared.type(), nullptr});
    }
    return absl::OkStatus();
  }

  absl::Status FillFromInput(const v1::BufferDeclaration& declared, client::DispatchBuffer& buffer) {
    const std::string& source = arguments_.inputs.at(declared.name());
    std::optional<uint64_t> length;
    if (source.starts_with('@')) {
      KNASTER_ASSIGN_OR_RETURN(const std::optional<uint64_t> bytes, FillFromImage(source.substr(1), buffer));
      if (bytes.has_value()) length = *bytes / formats::BytesOf(declared.type());
    } else {
      KNASTER_ASSIGN_OR_RETURN(const formats::Input input, session_.Read(source));
      KNASTER_ASSIGN_OR_RETURN(contents_.emplace_back(), formats::ReadNpy(input, declared.type()));
      buffer.source = client::Inline(contents_.back());
      length = contents_.back().size() / formats::BytesOf(declared.type());
    }
    if (buffers_.size() == 1) first_length_ = length;
    const auto given = arguments_.lengths.find(declared.name());
    if (uint64_t said = 0;
        given == arguments_.lengths.end() || (absl::SimpleAtoi(given->second, &said) && said == length)) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        absl::StrCat("--len: buffer ", Quoted(declared.name()), " takes its length from --in"));
  }

  // IMAGE or IMAGE:COLUMN. Gives the bytes of a buffer image.
  absl::StatusOr<std::optional<uint64_t>> FillFromImage(const std::string& name, client::DispatchBuffer& buffer) {
    const absl::StatusOr<client::ImageInfo> image = FindImage(session_, arguments_, name);
    if (const size_t colon = name.rfind(':'); absl::IsNotFound(image.status()) && colon != std::string::npos) {
      buffer.source = client::ImageColumn{name.substr(0, colon), name.substr(colon + 1)};
      return std::nullopt;
    }
    KNASTER_RETURN_IF_ERROR(image.status());
    buffer.source = client::Resident{name};
    return image->buffer.value_or(client::BufferInfo()).length_bytes;
  }

  absl::Status FillWithZeros(const v1::BufferDeclaration& declared, client::DispatchBuffer& buffer) {
    const std::string& name = declared.name();
    const auto given = arguments_.lengths.find(name);
    std::optional<uint64_t> length = first_length_;
    if (uint32_t number = 0; given != arguments_.lengths.end() && absl::SimpleAtoi(given->second, &number))
      length = number;
    if (given == arguments_.lengths.end() &&
        (declared.access() == v1::ACCESS_READ_ONLY || !arguments_.outputs.contains(name))) {
      const char* option = declared.access() == v1::ACCESS_WRITE_ONLY ? "--out " : "--in ";
      return absl::InvalidArgumentError(absl::StrCat("buffer ", Quoted(name), " is not bound; pass ", option, name,
                                                     "=FILE.npy, or --len ", name, "=N for zeros"));
    }
    if (!length.has_value()) {
      return absl::InvalidArgumentError(
          absl::StrCat("buffer ", Quoted(name), " needs a length; pass --len ", name, "=N"));
    }
    buffer.source = client::ZeroBytes{*length * formats::BytesOf(declared.type())};
    return absl::OkStatus();
  }

  Session& session_;
  const Arguments& arguments_;
  std::vector<client::DispatchBuffer> buffers_;
  std::deque<std::string> contents_;
  std::vector<File> files_;
  std::optional<uint64_t> first_length_;
};

}  // namespace

absl::Status Dispatch(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const NamedProgram program, OpenProgram(session, arguments));
  KNASTER_ASSIGN_OR_RETURN(const client::DispatchStep step, StepOf(program, arguments));
  Buffers buffers(session, arguments);
  KNASTER_RETURN_IF_ERROR(buffers.Gather(program));
  KNASTER_RETURN_IF_ERROR(session.Connect());
  KNASTER_RETURN_IF_ERROR(buffers.OpenFiles());
  const absl::StatusOr<client::DispatchResult> result = session.client().Dispatch({step}, buffers.list(),
                                                                                  {.until_zero = arguments.until_zero,
                                                                                   .max_passes = arguments.max_passes,
                                                                                   .in_place = arguments.in_place,
                                                                                   .loop_budget = arguments.loop_budget,
                                                                                   .call = session.CallOptions()});
  if (!result.ok()) return About(program, result.status());
  for (const auto& [buffer, image] : result->kept) NoteKept(session, image);
  KNASTER_RETURN_IF_ERROR(buffers.Save(*result));
  session.Report(absl::StrCat("ran ", Count(result->passes, "pass")), result->statistics);
  if (!arguments.until_zero.empty() && !result->converged) {
    session.Say(absl::StrCat("warning: buffer ", Quoted(arguments.until_zero), " is not yet zero"));
  }
  return absl::OkStatus();
}

absl::Status Compile(Session& session, const Arguments& arguments) {
  KNASTER_ASSIGN_OR_RETURN(const NamedProgram program, OpenProgram(session, arguments));
  KNASTER_RETURN_IF_ERROR(session.Connect());
  const absl::StatusOr<client::CompileProgramResult> result = session.client().CompileProgram(
      program.definition,
      {.with_cuda_source = arguments.cuda_source, .with_ptx = arguments.ptx, .call = session.CallOptions()});
  if (!result.ok()) return About(program, result.status());
  session.Report(absl::StrCat("compiled ", Count(program.definition.nodes_size(), "node")), result->statistics);
  return session.Print([&](formats::Output& output) {
    arguments.cuda_source || arguments.ptx ? output.Write(result->cuda_source, result->ptx)
                                           : output.Write(result->digest, "\n");
  });
}

}  // namespace knaster::cli
