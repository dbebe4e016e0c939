// Stands in for a profiler. NVTX loads it from NVTX_INJECTION64_PATH, and it prints each range, with those around it,
// on standard error.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <string>

namespace {

thread_local std::string open_ranges;

int Push(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* attributes) {
  open_ranges.append(">").append(attributes->message.ascii);
  return 0;
}

int Pop(nvtxDomainHandle_t /*domain*/) {
  std::fputs(("range " + open_ranges + "\n").c_str(), stderr);
  open_ranges.resize(open_ranges.rfind('>'));
  return 0;
}

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t table_of) {
  NvtxFunctionTable functions = nullptr;
  unsigned size = 0;
  static_cast<const NvtxExportTableCallbacks*>(table_of(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &functions, &size);
  *functions[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(Push);
  *functions[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(Pop);
  return 1;
}
