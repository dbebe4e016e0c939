load("//tools/bazel:cuda.bzl", "kernel_library")

package(default_visibility = [
    "//kernels/dataflow:__pkg__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

PUBLIC_HDRS = [
    "batch.h",
    "edit.h",
    "graph.h",
    "summaries.h",
]

cc_library(
    name = "interface",
    srcs = ["graph.cc"],
    hdrs = [
        "arrays.h",
        "graph.h",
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
    hdrs = PUBLIC_HDRS,
    private_hdrs = glob(
        ["*.h"],
        exclude = PUBLIC_HDRS,
    ),
    deps = [":interface"],
)
