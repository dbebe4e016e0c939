load("//tools/bazel:cuda.bzl", "kernel_library")

kernel_library(
    name = "regions",
    srcs = [
        "cluster.cc",
        "sort.cc",
    ],
    hdrs = ["regions.h"],
    private_hdrs = ["keys.h"],
    visibility = [
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//base"],
)
