// Preloaded into a daemon, it prints at the exit what the CUDA driver would have been told about its compile cache.
#include <cstdio>
#include <cstdlib>

namespace {

__attribute__((destructor)) void PrintCacheSetting() {
  const char* value = std::getenv("CUDA_CACHE_DISABLE");  // NOLINT(concurrency-mt-unsafe): only main sets it.
  std::fprintf(stderr, "CUDA_CACHE_DISABLE=%s\n", value != nullptr ? value : "");
}

}  // namespace
