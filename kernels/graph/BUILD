load("//tools/bazel:cuda.bzl", "kernel_library")

package(default_visibility = [
    "//kernels/dataflow:__pkg__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "interface",
    srcs = ["graph.cc"],
    hdrs = [
        "graph.h",
        "tables.h",
    ],
    visibility = ["//visibility:private"],
    deps = [
        "//base",
        "//kernels/device",
    ],
)

kernel_library(
    name = "graph",
    srcs = glob(
        ["*.cc"],
        exclude = ["graph.cc"],
    ),
    hdrs = ["graph.h"],
    private_hdrs = glob(
        ["*.h"],
        exclude = ["graph.h"],
    ),
    deps = [":interface"],
)
