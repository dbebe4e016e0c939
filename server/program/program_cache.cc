#include "server/program/program_cache.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "server/text/digest.h"

namespace knaster::server {
namespace {

constexpr uint64_t kMostBytesInMemory = uint64_t{256} << 20;
constexpr uint64_t kMostBytesOnDisk = uint64_t{1} << 30;
constexpr uint64_t kFilesPerProgramInMemory = 16;
// An estimate of the loaded code, of the interpreter's or of the GPU's.
constexpr uint64_t kLoadedBytesPerInstruction = 64;

}  // namespace

absl::StatusOr<std::unique_ptr<ProgramCache>> ProgramCache::Open(BackendKind backend,
                                                                 const ProgramCacheOptions& options) {
  std::unique_ptr<DiskCache> disk;
  if (!options.data_folder.empty()) {
    KNASTER_ASSIGN_OR_RETURN(disk, DiskCache::Open(std::filesystem::path(options.data_folder) / "program-cache",
                                                   options.most_programs * kFilesPerProgramInMemory, kMostBytesOnDisk));
  }
  return std::unique_ptr<ProgramCache>(new ProgramCache(backend, options, std::move(disk)));
}

ProgramCache::ProgramCache(BackendKind backend, const ProgramCacheOptions& options, std::unique_ptr<DiskCache> disk)
    : compiler_(program::CompilerFor(backend)),
      disk_(std::move(disk)),
      on_failed_write_(options.on_failed_write),
      compiles_(options.most_compiles),
      memory_("programs", options.most_programs, kMostBytesInMemory) {}

absl::StatusOr<ProgramCache::Found> ProgramCache::Get(const std::string& workspace, const CheckedProgram& checked,
                                                      const Stop& stop) {
  // The compiler is the same for as long as the process lives.
  const std::string key = absl::StrCat(workspace, "/", checked.digest);
  if (auto found = FindInMemory(key)) return Found{std::move(found), true};
  KNASTER_ASSIGN_OR_RETURN(const Hold sole_builder, keys_in_progress_.Take(key, stop));
  if (auto found = FindInMemory(key)) return Found{std::move(found), true};

  KNASTER_ASSIGN_OR_RETURN(const std::string identity, compiler_.Identity());
  KNASTER_ASSIGN_OR_RETURN(const std::string digest, Digest({checked.digest, identity, kVersion}));
  KNASTER_ASSIGN_OR_RETURN(const std::string file, Digest({workspace, digest}));
  KNASTER_ASSIGN_OR_RETURN(Found built, Build(file, digest, checked.ir, stop));
  const uint64_t bytes = built.program->code.size() + checked.ir.instructions.size() * kLoadedBytesPerInstruction;
  decltype(memory_.Insert(key, nullptr, 0)) evicted;
  const absl::MutexLock lock(mutex_);
  memory_.CountMiss();
  evicted = memory_.Insert(key, built.program, bytes);
  return built;
}

std::shared_ptr<const CompiledProgram> ProgramCache::FindInMemory(const std::string& key) {
  const absl::MutexLock lock(mutex_);
  const auto* found = memory_.Use(key);
  if (found == nullptr) return nullptr;
  memory_.CountHit();
  return *found;
}

absl::StatusOr<ProgramCache::Found> ProgramCache::Build(const std::string& file, const std::string& digest,
                                                        const program::Ir& ir, const Stop& stop) {
  // Loading needs a turn too, since a GPU's driver compiles then.
  KNASTER_ASSIGN_OR_RETURN(const Hold turn, compiles_.Take(stop));
  auto compiled = std::make_shared<CompiledProgram>(CompiledProgram{.digest = digest});
  std::optional<std::string> stored = disk_ != nullptr ? disk_->Read(file) : std::nullopt;
  const bool from_disk = stored.has_value();
  if (from_disk) {
    compiled->code = *std::move(stored);
  } else {
    KNASTER_ASSIGN_OR_RETURN(compiled->code, compiler_.Compile(ir, [&] { return stop.Check(); }));
    if (const absl::Status written = disk_ != nullptr ? disk_->Write(file, compiled->code) : absl::OkStatus();
        !written.ok()) {
      on_failed_write_(written);
    }
  }
  KNASTER_ASSIGN_OR_RETURN(compiled->executable, compiler_.Load(ir, compiled->code));
  return Found{std::move(compiled), from_disk};
}

absl::StatusOr<std::string> ProgramCache::CompileToPtx(const CheckedProgram& checked, const Stop& stop) {
  KNASTER_ASSIGN_OR_RETURN(const Hold turn, compiles_.Take(stop));
  return program::CudaCompiler().Compile(checked.ir, [&] { return stop.Check(); });
}

std::vector<v1::CacheInfo> ProgramCache::info() const {
  const absl::MutexLock lock(mutex_);
  std::vector<v1::CacheInfo> caches = {memory_.info()};
  if (disk_ != nullptr) caches.push_back(disk_->info());
  return caches;
}

}  // namespace knaster::server
