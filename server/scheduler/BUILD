load("//tools/bazel:joined.bzl", "joined")

cc_library(
    name = "scheduler",
    srcs = joined(
        name = "scheduler",
        srcs = glob(["*.cc"]),
    ),
    hdrs = glob(["*.h"]),
    visibility = [
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base",
        "//kernels/device:memory_budget",
        "@conda//:absl",
    ],
)
