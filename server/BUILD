load("//tools/bazel:joined.bzl", "joined")

cc_library(
    name = "host_capacity",
    srcs = ["host_capacity.cc"],
    hdrs = ["host_capacity.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["@conda//:absl"],
)

cc_binary(
    name = "knasterd",
    srcs = joined(
        name = "knasterd",
        srcs = glob(
            [
                "*.cc",
                "*.h",
            ],
            exclude = ["host_capacity.*"],
        ),
    ),
    visibility = ["//:__subpackages__"],
    deps = [
        ":host_capacity",
        "//base:heap",
        "//kernels/device",
        "//kernels/device:defaults",
        "//kernels/device:gpus",
        "//proto:health",
        "//server/access",
        "//server/catalog",
        "//server/observe",
        "//server/services",
        "//server/transport:router",
        "@conda//:crypto",
        "@conda//:grpc++_reflection",
    ],
)
