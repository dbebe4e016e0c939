cc_binary(
    name = "knasterd",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//kernels/device",
        "//proto:health",
        "//server/access",
        "//server/observe",
        "//server/rpc",
        "@conda//:grpc++_reflection",
    ],
)
