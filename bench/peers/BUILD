load("//tools/bazel:cuda.bzl", "cuda_library")

package(default_visibility = ["//bench:__subpackages__"])

cc_binary(
    name = "serial_loops",
    srcs = ["compiled_loops.cc"],
    deps = ["//bench/workloads:folder"],
)

cuda_library(
    name = "cuda_main",
    srcs = ["compiled_loops.cc"],
    deps = ["//bench/workloads:folder"],
)

cc_binary(
    name = "cuda_loops",
    deps = [":cuda_main"],
)
