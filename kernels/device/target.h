// For the sources of a kernel_library, which are compiled twice: by g++ for the CPU and by nvcc for CUDA.
#pragma once

#ifdef __CUDACC__
#include "kernels/device/cuda/cuda_device.cuh"  // IWYU pragma: export
#define KNASTER_TARGET_DEVICE ::knaster::CudaDevice
#else
#include "kernels/device/cpu/cpu_device.h"  // IWYU pragma: export
#define KNASTER_TARGET_DEVICE ::knaster::CpuDevice
#endif

// Emits a function template for the device being compiled for, so that its header needs only the declaration.
// NOLINTNEXTLINE(bugprone-macro-parentheses): a template's name cannot be put in parentheses.
#define KNASTER_INSTANTIATE(name) template decltype(name<KNASTER_TARGET_DEVICE>) name<KNASTER_TARGET_DEVICE>
