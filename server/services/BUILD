load("//tools/bazel:joined.bzl", "joined")

cc_library(
    name = "services",
    srcs = joined(
        name = "services",
        srcs = glob(["**/*.cc"]),
    ),
    hdrs = glob(["**/*.h"]),
    visibility = ["//server:__pkg__"],
    deps = [
        "//kernels/dataflow",
        "//kernels/extraction",
        "//server/codec",
        "//server/runtime",
    ],
)
