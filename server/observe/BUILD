load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = ["//server:__subpackages__"])

cc_library(
    name = "profiler_range",
    srcs = ["profiler_range.cc"],
    hdrs = ["profiler_range.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "observe",
    srcs = joined(
        name = "observe",
        srcs = [
            "call_record.cc",
            "log.cc",
            "metrics.cc",
        ],
    ),
    hdrs = [
        "call_record.h",
        "log.h",
        "metrics.h",
    ],
    # Protobuf's own check of UTF-8.
    linkopts = ["-lutf8_validity"],
    deps = [
        "//base",
        "//proto:daemon",
        "//server/text",
        "@conda//:prometheus",
    ],
)
