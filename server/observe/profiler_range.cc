#include "server/observe/profiler_range.h"

#include <nvtx3/nvToolsExt.h>

namespace knaster::server {
namespace {

nvtxDomainHandle_t Domain() {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("knaster");
  return domain;
}

}  // namespace

ProfilerRange::ProfilerRange(const char* name) {
  const nvtxEventAttributes_t attributes{.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message = {.ascii = name}};
  nvtxDomainRangePushEx(Domain(), &attributes);
}

ProfilerRange::~ProfilerRange() { nvtxDomainRangePop(Domain()); }

}  // namespace knaster::server
