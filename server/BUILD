cc_binary(
    name = "knasterd",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//proto:health",
        "//server/rpc",
        "@conda//:grpc++_reflection",
    ],
)
