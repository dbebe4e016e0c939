// The child is this same program under another name, so there is nothing to install or to find. It reads the source
// from its standard input, writes the PTX or a message to its standard output, and exits with a status code.
#include "kernels/program/cuda/nvrtc.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"

namespace knaster::program::cuda {
namespace {

// The driver turns this PTX into code for any later GPU. Division and subnormals are exact by default.
constexpr std::array kOptions = {"-arch=compute_80", "-std=c++17", "--fmad=false", "--no-cache", "-w"};

constexpr char kChildName[] = "knaster-nvrtc";
constexpr absl::Duration kLongestCompile = absl::Minutes(2);
constexpr absl::Duration kPollInterval = absl::Milliseconds(2);
constexpr size_t kLongestLog = 1000;

// An unnamed file in memory, which unlike a pipe never makes its writer wait.
class MemoryFile {
 public:
  explicit MemoryFile(int descriptor = memfd_create(kChildName, MFD_CLOEXEC)) : descriptor_(descriptor) {}
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  bool Write(std::string_view text) const {
    return pwrite(descriptor_, text.data(), text.size(), 0) == std::ssize(text);
  }

  std::string Read() const {
    std::string text(std::max<off_t>(0, lseek(descriptor_, 0, SEEK_END)), '\0');
    text.resize(std::max<ssize_t>(0, pread(descriptor_, text.data(), text.size(), 0)));
    return text;
  }

 private:
  const int descriptor_;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): a cast needs none.
#define KNASTER_NVRTC(function) reinterpret_cast<decltype(function)*>(dlsym(library, #function))

std::string TextOf(nvrtcProgram program, decltype(nvrtcGetPTXSize)* get_size, decltype(nvrtcGetPTX)* get_text) {
  size_t size_with_terminator = 1;
  get_size(program, &size_with_terminator);
  std::string text(size_with_terminator, '\0');
  get_text(program, text.data());
  text.pop_back();
  return text;
}

absl::StatusOr<std::string> CompileHere(const std::string& source) {
  void* library = nullptr;
  // NVRTC looks for its builtins without our RPATH, and finds them if they are already open.
  for (const char* name : {"libnvrtc-builtins.so.13.0", "libnvrtc.so.13"}) {
    library = dlopen(name, RTLD_LAZY);
    if (library != nullptr) continue;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the child has one thread.
    return absl::FailedPreconditionError(absl::StrCat("compiling for CUDA needs NVRTC 13.0: ", dlerror()));
  }
  nvrtcProgram program = nullptr;
  nvrtcResult result = KNASTER_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "program.cu", 0, {}, {});
  if (result == NVRTC_SUCCESS) result = KNASTER_NVRTC(nvrtcCompileProgram)(program, kOptions.size(), kOptions.data());
  if (result == NVRTC_SUCCESS) return TextOf(program, KNASTER_NVRTC(nvrtcGetPTXSize), KNASTER_NVRTC(nvrtcGetPTX));
  const std::string log = TextOf(program, KNASTER_NVRTC(nvrtcGetProgramLogSize), KNASTER_NVRTC(nvrtcGetProgramLog));
  return absl::InternalError(
      absl::StrCat(KNASTER_NVRTC(nvrtcGetErrorString)(result), ": ", log.substr(0, kLongestLog)));
}

// Runs before main, to which glibc passes the same arguments.
[[gnu::constructor]] void BecomeChildIfNamedSo(int argc, char** argv) {
  if (argc != 1 || std::string_view(argv[0]) != kChildName) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const absl::StatusOr<std::string> ptx = CompileHere(MemoryFile(STDIN_FILENO).Read());
  const bool written = MemoryFile(STDOUT_FILENO).Write(ptx.ok() ? *ptx : ptx.status().message());
  _exit(static_cast<int>(written ? ptx.status().code() : absl::StatusCode::kResourceExhausted));
}

absl::StatusOr<pid_t> StartChild(const MemoryFile& input, const MemoryFile& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int error = posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  if (error == 0) error = posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  std::array<char*, 2> arguments = {const_cast<char*>(kChildName), nullptr};
  pid_t child = 0;
  if (error == 0) error = posix_spawn(&child, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot start the CUDA compiler");
  return child;
}

// Returns the wait status.
absl::StatusOr<int> WaitOrKill(pid_t child, const StopCheck& stop_check) {
  const absl::Time deadline = absl::Now() + kLongestCompile;
  int ending = 0;
  for (; waitpid(child, &ending, WNOHANG) == 0; absl::SleepFor(kPollInterval)) {
    absl::Status stop = stop_check ? stop_check() : absl::OkStatus();
    if (absl::Now() > deadline) {
      stop = absl::ResourceExhaustedError(
          absl::StrCat("compiling for CUDA took more than ", absl::FormatDuration(kLongestCompile),
                       "; roll the program's repeats into loops, or split it into steps"));
    }
    if (stop.ok()) continue;
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    return stop;
  }
  return ending;
}

}  // namespace

// The comments that head any PTX give the version.
absl::StatusOr<std::string> NvrtcIdentity() {
  static absl::NoDestructor<absl::Mutex> mutex;
  static absl::NoDestructor<std::string> heading;
  const absl::MutexLock lock(*mutex);
  if (heading->empty()) {
    KNASTER_ASSIGN_OR_RETURN(*heading, CompileToPtx("", nullptr));
  }
  return absl::StrCat(*heading, absl::StrJoin(kOptions, " "));
}

absl::StatusOr<std::string> CompileToPtx(const std::string& source, const StopCheck& stop_check) {
  const MemoryFile input;
  const MemoryFile output;
  if (!input.Write(source)) return absl::ErrnoToStatus(errno, "cannot pass the source to the CUDA compiler");
  KNASTER_ASSIGN_OR_RETURN(const pid_t child, StartChild(input, output));
  KNASTER_ASSIGN_OR_RETURN(const int ending, WaitOrKill(child, stop_check));
  if (WIFSIGNALED(ending))
    return absl::InternalError(absl::StrCat("the CUDA compiler ended with signal ", WTERMSIG(ending)));
  std::string text = output.Read();
  if (text.empty())
    return absl::InternalError(absl::StrCat("the CUDA compiler gave nothing, and status ", WEXITSTATUS(ending)));
  if (WEXITSTATUS(ending) == 0) return text;
  return absl::Status(static_cast<absl::StatusCode>(WEXITSTATUS(ending)), text);
}

}  // namespace knaster::program::cuda
