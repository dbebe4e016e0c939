load("//tools/bazel:joined.bzl", "joined")

cc_library(
    name = "runtime",
    srcs = joined(
        name = "runtime",
        srcs = glob(["*.cc"]),
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//server:__subpackages__"],
    deps = [
        "//kernels/device:crew",
        "//proto:dataflow",
        "//proto:egraph",
        "//proto:graph",
        "//proto:images",
        "//proto:regions",
        "//proto:saturation",
        "//server/access:caller",
        "//server/catalog",
        "//server/observe:profiler_range",
        "//server/program:cache",
        "//server/transport:streams",
    ],
)
