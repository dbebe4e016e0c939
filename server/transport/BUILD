load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = ["//server:__subpackages__"])

GRPC_FILES = [
    "reactor",
    "router",
]

# A call's parts, columns and reply. They know nothing of gRPC.
cc_library(
    name = "streams",
    srcs = joined(
        name = "streams",
        srcs = glob(
            ["*.cc"],
            exclude = [name + ".cc" for name in GRPC_FILES],
        ),
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [name + ".h" for name in GRPC_FILES],
    ),
    # Protobuf's own check of UTF-8.
    linkopts = ["-lutf8_validity"],
    deps = [
        "//proto:framing",
        "//server/catalog",
        "@conda//:xxhash",
    ],
)

cc_library(
    name = "router",
    srcs = joined(
        name = "router",
        srcs = [name + ".cc" for name in GRPC_FILES],
    ),
    hdrs = [name + ".h" for name in GRPC_FILES],
    deps = [
        "//proto:call_headers",
        "//server/access",
        "//server/observe",
        "//server/runtime",
        "@conda//:grpc++",
    ],
)
