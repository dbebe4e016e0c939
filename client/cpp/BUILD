load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = [
    "//bench:__subpackages__",
    "//client:__subpackages__",
    "//examples:__subpackages__",
    "//tests:__subpackages__",
])

exports_files(["README.md"])

# Apart from the rest, so that file formats need no gRPC.
cc_library(
    name = "columns",
    hdrs = [
        "columns.h",
        "dataflow.h",
        "dispatch.h",
        "facts.h",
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
    alwayslink = True,
)

cc_library(
    name = "client",
    srcs = joined(
        name = "client",
        srcs = [
            "authorities.cc",
            "authorities.h",
            "call.cc",
            "client.cc",
            "connection.cc",
            "credentials.cc",
            "credentials.h",
            "dataflow_calls.cc",
            "egraph_calls.cc",
            "egraph_wire.h",
            "environment.h",
            "exchange.cc",
            "extraction_calls.cc",
            "fact_calls.cc",
            "graph_calls.cc",
            "local_daemon.cc",
            "parts.cc",
            "parts.h",
            "program_calls.cc",
            "region_calls.cc",
            "retries.cc",
            "retries.h",
            "saturation_calls.cc",
            "saturation_wire.h",
            "storage_calls.cc",
            "target.cc",
            "target.h",
            "wire.cc",
            "wire.h",
        ],
    ),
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
        "//base:heap",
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
    # The shared library has no code of its own that would draw this in.
    alwayslink = True,
)

# For programs outside this tree, as "knaster/knaster.h".
cc_library(
    name = "knaster",
    hdrs = [
        "handles.h",
        "knaster.h",
    ],
    include_prefix = "knaster",
    strip_include_prefix = ".",
    visibility = ["//visibility:public"],
    deps = [":client"],
)

# For the release tree.
cc_binary(
    name = "libknaster_client.so",
    linkopts = ["-Wl,-z,defs,-soname,libknaster_client.so"],
    linkshared = True,
    deps = [":client"],
)
