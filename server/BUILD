load("//tools/bazel:joined.bzl", "joined")

cc_binary(
    name = "knasterd",
    srcs = joined(
        name = "knasterd",
        srcs = glob([
            "*.cc",
            "*.h",
        ]),
    ),
    visibility = ["//:__subpackages__"],
    deps = [
        "//base:heap",
        "//kernels/device",
        "//kernels/device:gpus",
        "//proto:health",
        "//server/access",
        "//server/catalog",
        "//server/observe",
        "//server/rpc",
        "@conda//:crypto",
        "@conda//:grpc++_reflection",
    ],
)
