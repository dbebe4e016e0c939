load("//tools/bazel:cuda.bzl", "cuda_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "portable",
    hdrs = [
        "atomic.h",
        "bitset.h",
        "in_order.h",
        "launch.h",
        "lone_team.h",
        "portable.h",
        "probe.h",
        "rounds.h",
        "union_find.h",
    ],
)

cc_library(
    name = "memory_budget",
    srcs = ["memory_budget.cc"],
    hdrs = ["memory_budget.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "defaults",
    hdrs = ["defaults.h"],
)

# Without a back end.
cc_library(
    name = "interface",
    srcs = ["device.cc"],
    hdrs = [
        "backend.h",
        "buffer.h",
        "device.h",
    ],
    deps = [
        ":memory_budget",
        ":portable",
    ],
)

cc_library(
    name = "cpu",
    srcs = glob(
        ["cpu/*.cc"],
        exclude = ["cpu/threads.cc"],
    ) + select({
        "//tools/bazel:tsan": ["//tools/bazel:tsan_threads.cc"],
        "//conditions:default": ["cpu/threads.cc"],
    }),
    hdrs = glob(["cpu/*.h"]),
    implementation_deps = [":defaults"],
    visibility = ["//visibility:private"],
    deps = [
        ":interface",
        "@conda//:hwy",
        "@conda//:tbb",
    ],
)

# Use it beside :device. Kernels do not see these headers.
cc_library(
    name = "gpus",
    srcs = ["cuda/gpu.cc"],
    hdrs = [
        "cuda/gpu.h",
        "gpus.h",
    ],
    deps = [
        ":interface",
        "@conda//:cudart",
    ],
)

cc_library(
    name = "cuda_stream",
    srcs = ["cuda/cuda_stream.cc"],
    hdrs = ["cuda/cuda_stream.h"],
    implementation_deps = [":gpus"],
    visibility = ["//visibility:private"],
    deps = [
        ":interface",
        "@conda//:cudart",
    ],
)

cuda_library(
    name = "cuda",
    srcs = glob(["cuda/*.cu"]),
    hdrs = glob(["cuda/*.cuh"]),
    implementation_deps = [
        ":defaults",
        ":gpus",
    ],
    visibility = ["//visibility:private"],
    without_cuda = "cuda/absent.cc",
    deps = [":cuda_stream"],
)

# Both back ends, behind backend.h, buffer.h and device.h.
cc_library(
    name = "device",
    deps = [
        ":cpu",
        ":cuda",
    ],
)

cc_library(
    name = "primitives",
    hdrs = [
        "primitives.h",
        "target.h",
    ],
    visibility = [
        "//kernels:__subpackages__",
        "//tests/kernels:__pkg__",
    ],
    deps = [":device"],
)

cc_library(
    name = "crew_members",
    srcs = [
        "crew/cpu_crew.cc",
        "crew/members.cc",
        "crew/script.cc",
    ],
    hdrs = glob(["crew/*.h"]),
    visibility = ["//visibility:private"],
    deps = [
        ":cpu",
        ":cuda_stream",
    ],
)

cuda_library(
    name = "cuda_crew",
    srcs = ["crew/cuda_crew.cu"],
    visibility = ["//visibility:private"],
    without_cuda = "cuda/absent_crew.cc",
    deps = [
        ":crew_members",
        ":cuda",
    ],
)

cc_library(
    name = "crew",
    srcs = ["crew/crew.cc"],
    hdrs = ["crew/crew.h"],
    implementation_deps = [":cuda_crew"],
    deps = [":device"],
)
