package(default_visibility = [
    "//bench:__subpackages__",
    "//client:__subpackages__",
    "//examples:__subpackages__",
    "//tests:__subpackages__",
])

# Apart from the rest, so that file formats need no gRPC.
cc_library(
    name = "columns",
    hdrs = [
        "columns.h",
        "dataflow.h",
        "dispatch.h",
        "retention.h",
        "rules.h",
    ],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "program_builder",
    srcs = ["program_builder.cc"],
    hdrs = [
        "program_builder.h",
        "program_value.h",
    ],
    deps = [
        ":columns",
        "//proto:programs",
    ],
)

cc_library(
    name = "client",
    srcs = [
        "call.cc",
        "client.cc",
        "connection.cc",
        "credentials.cc",
        "credentials.h",
        "dataflow_calls.cc",
        "egraph_calls.cc",
        "egraph_wire.h",
        "exchange.cc",
        "extraction_calls.cc",
        "graph_calls.cc",
        "local_daemon.cc",
        "program_calls.cc",
        "region_calls.cc",
        "saturation_calls.cc",
        "storage_calls.cc",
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
    # So that widening a column is vectorised.
    copts = ["-O3"],
    deps = [
        ":columns",
        ":program_builder",
        "//base",
        "//proto:call_headers",
        "//proto:common",
        "//proto:credentials",
        "//proto:daemon",
        "//proto:dataflow",
        "//proto:egraph",
        "//proto:extraction",
        "//proto:framing",
        "//proto:graph",
        "//proto:health",
        "//proto:images",
        "//proto:regions",
        "//proto:saturation",
        "@conda//:absl",
        "@conda//:crypto",
        "@conda//:grpc++",
    ],
)
