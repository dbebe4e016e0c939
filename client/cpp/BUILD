package(default_visibility = [
    "//bench:__subpackages__",
    "//client:__subpackages__",
    "//examples:__subpackages__",
    "//tests:__subpackages__",
])

# Apart from the rest, so that file formats need neither gRPC nor protobuf.
cc_library(
    name = "columns",
    hdrs = ["columns.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "client",
    srcs = [
        "call.cc",
        "client.cc",
        "connection.cc",
        "egraph_calls.cc",
        "exchange.cc",
        "graph_calls.cc",
        "local_daemon.cc",
        "wire.cc",
        "wire.h",
    ],
    hdrs = [
        "call.h",
        "client.h",
        "connection.h",
        "exchange.h",
        "local_daemon.h",
        "options.h",
        "results.h",
    ],
    deps = [
        ":columns",
        "//base",
        "//proto:common",
        "//proto:daemon",
        "//proto:dataflow",
        "//proto:egraph",
        "//proto:framing",
        "//proto:graph",
        "//proto:health",
        "//proto:images",
        "@conda//:absl",
        "@conda//:grpc++",
    ],
)
