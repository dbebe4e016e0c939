load("//tools/bazel:cuda.bzl", "kernel_library")

kernel_library(
    name = "dataflow",
    srcs = [
        "check_rules.cc",
        "explode.cc",
    ],
    hdrs = [
        "explode.h",
        "ifds.h",
        "problem.h",
    ],
    private_hdrs = ["check_rules.h"],
    visibility = [
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//kernels/graph"],
)
