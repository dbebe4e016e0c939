load("//tools/bazel:cuda.bzl", "kernel_library")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "ir",
    srcs = [
        "ir.cc",
        "uniformity.cc",
    ],
    hdrs = [
        "ir.h",
        "uniformity.h",
    ],
)

cc_library(
    name = "executable",
    hdrs = ["executable.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":ir",
        "//base",
        "//kernels/device",
    ],
)

cc_library(
    name = "cpu",
    srcs = glob(["cpu/*"]) + ["scalar.h"],
    copts = [
        "-O3",
        # Programs never fuse a multiplication with an addition, and cannot see floating-point exceptions.
        "-ffp-contract=off",
        "-fno-trapping-math",
        # A register's lanes hold values of one type after another.
        "-fno-strict-aliasing",
    ],
    visibility = ["//visibility:private"],
    deps = [":executable"],
)

genrule(
    name = "prelude",
    srcs = [
        "scalar.h",
        "cuda/memory.cuh",
    ],
    outs = ["cuda/prelude.cc"],
    cmd = """{
        echo '#include "kernels/program/cuda/source.h"'
        printf 'const std::string_view knaster::program::cuda::kPrelude = R"text('
        cat $(location scalar.h) $(location cuda/memory.cuh)
        echo ')text";'
    } >$@""",
    visibility = ["//visibility:private"],
)

cc_library(
    name = "cuda",
    srcs = glob([
        "cuda/*.cc",
        "cuda/*.h",
    ]) + [":prelude"],
    implementation_deps = ["//kernels/device:gpus"],
    visibility = ["//visibility:private"],
    deps = [":executable"],
)

kernel_library(
    name = "program",
    srcs = ["dispatch.cc"],
    hdrs = ["dispatch.h"],
    deps = [
        ":cpu",
        ":cuda",
    ],
)
