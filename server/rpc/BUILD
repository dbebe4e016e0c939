load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = [
    "//server:__pkg__",
])

GRPC_FILES = [
    "reactor",
    "router",
]

cc_library(
    name = "handlers",
    srcs = joined(
        name = "handlers",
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
        "//kernels/dataflow",
        "//kernels/device:crew",
        "//kernels/extraction",
        "//proto:dataflow",
        "//proto:egraph",
        "//proto:framing",
        "//proto:graph",
        "//proto:images",
        "//proto:regions",
        "//proto:saturation",
        "//server/access:caller",
        "//server/catalog",
        "//server/codec",
        "//server/observe:profiler_range",
        "//server/program:cache",
        "@conda//:xxhash",
    ],
)

cc_library(
    name = "rpc",
    srcs = joined(
        name = "rpc",
        srcs = [name + ".cc" for name in GRPC_FILES],
    ),
    hdrs = [name + ".h" for name in GRPC_FILES],
    deps = [
        ":handlers",
        "//proto:call_headers",
        "//server/access",
        "//server/observe",
        "@conda//:grpc++",
    ],
)
