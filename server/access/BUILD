load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = ["//server:__subpackages__"])

cc_library(
    name = "caller",
    hdrs = ["caller.h"],
)

cc_library(
    name = "access",
    srcs = joined(
        name = "access",
        srcs = glob(["*.cc"]),
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["caller.h"],
    ),
    deps = [
        ":caller",
        "//base",
        "//proto:call_headers",
        "//proto:credentials",
        "//proto:framing",
        "//server/observe",
        "//server/text",
        "@conda//:crypto",
        "@conda//:grpc++",
    ],
)
