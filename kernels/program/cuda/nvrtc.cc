#include "kernels/program/cuda/nvrtc.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <pthread.h>

#include <array>

#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"

namespace knaster::program::cuda {
namespace {

// The driver turns this PTX into code for any later GPU. Division, square roots and subnormals are exact by default.
constexpr std::array kOptions = {"-arch=compute_80",           "-std=c++17", "--fmad=false",
                                 "--modify-stack-limit=false", "--no-cache", "-w"};

// The compiler recurses along chains of instructions. Only the pages that it touches take memory.
constexpr size_t kStackBytes = size_t{512} << 20;
constexpr size_t kLongestLog = 1000;

struct Library {
  template <typename Function>
  Function* Find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle, name));
  }

  void* handle;
};

#define KNASTER_NVRTC(library, function) (library).Find<decltype(function)>(#function)

absl::StatusOr<Library> Open() {
  void* handle = nullptr;
  // NVRTC looks for its builtins without our RPATH, and finds them if they are already open.
  for (const char* name : {"libnvrtc-builtins.so.13.0", "libnvrtc.so.13"}) {
    handle = dlopen(name, RTLD_NOW);
    if (handle != nullptr) continue;
    const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread.
    return absl::FailedPreconditionError(absl::StrCat("compiling for CUDA needs NVRTC 13.0: ", reason));
  }
  return Library{handle};
}

const absl::StatusOr<Library>& Nvrtc() {
  static const absl::NoDestructor<absl::StatusOr<Library>> kLibrary(Open());
  return *kLibrary;
}

absl::Status RunWithLargeStack(absl::FunctionRef<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  const auto run = [](void* argument) -> void* {
    (*static_cast<decltype(work)*>(argument))();
    return nullptr;
  };
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, &work);
  pthread_attr_destroy(&attributes);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot start the compiler's thread");
  pthread_join(thread, nullptr);
  return absl::OkStatus();
}

struct Flow {
  // NVRTC wants the same answer again once it has been told to stop.
  static int ShouldStop(void* payload, void* /*reserved*/) {
    Flow& flow = *static_cast<Flow*>(payload);
    if (flow.status.ok() && flow.stop_check) flow.status = flow.stop_check();
    return flow.status.ok() ? 0 : 1;
  }

  const StopCheck& stop_check;
  absl::Status status;
};

std::string TextOf(nvrtcProgram program, decltype(nvrtcGetPTXSize)* get_size, decltype(nvrtcGetPTX)* get_text) {
  size_t size_with_terminator = 1;
  get_size(program, &size_with_terminator);
  std::string text(size_with_terminator, '\0');
  get_text(program, text.data());
  text.pop_back();
  return text;
}

}  // namespace

absl::StatusOr<std::string> NvrtcIdentity() {
  KNASTER_ASSIGN_OR_RETURN(const Library nvrtc, Nvrtc());
  int major = 0;
  int minor = 0;
  KNASTER_NVRTC(nvrtc, nvrtcVersion)(&major, &minor);
  return absl::StrCat("NVRTC ", major, ".", minor, " ", absl::StrJoin(kOptions, " "));
}

absl::StatusOr<std::string> CompileToPtx(const std::string& source, const StopCheck& stop_check) {
  KNASTER_ASSIGN_OR_RETURN(const Library nvrtc, Nvrtc());
  nvrtcProgram program = nullptr;
  nvrtcResult result = KNASTER_NVRTC(nvrtc, nvrtcCreateProgram)(&program, source.c_str(), "program.cu", 0, {}, {});
  if (result != NVRTC_SUCCESS) return absl::ResourceExhaustedError("NVRTC ran out of memory");
  const absl::Cleanup destroy = [&] { KNASTER_NVRTC(nvrtc, nvrtcDestroyProgram)(&program); };

  Flow flow{stop_check, absl::OkStatus()};
  KNASTER_NVRTC(nvrtc, nvrtcSetFlowCallback)(program, Flow::ShouldStop, &flow);
  KNASTER_RETURN_IF_ERROR(RunWithLargeStack(
      [&] { result = KNASTER_NVRTC(nvrtc, nvrtcCompileProgram)(program, kOptions.size(), kOptions.data()); }));
  KNASTER_RETURN_IF_ERROR(flow.status);
  if (result == NVRTC_SUCCESS) {
    return TextOf(program, KNASTER_NVRTC(nvrtc, nvrtcGetPTXSize), KNASTER_NVRTC(nvrtc, nvrtcGetPTX));
  }
  const std::string log =
      TextOf(program, KNASTER_NVRTC(nvrtc, nvrtcGetProgramLogSize), KNASTER_NVRTC(nvrtc, nvrtcGetProgramLog));
  return absl::InternalError(
      absl::StrCat(KNASTER_NVRTC(nvrtc, nvrtcGetErrorString)(result), ": ", log.substr(0, kLongestLog)));
}

}  // namespace knaster::program::cuda
