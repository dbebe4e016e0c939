load("//tools/bazel:joined.bzl", "joined")
load("//tools/bazel:proto.bzl", "cc_message_library")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_message_library(
    name = "headers",
    src = "headers.proto",
)

cc_library(
    name = "columns",
    srcs = ["columns.cc"],
    hdrs = ["columns.h"],
    deps = ["//server/storage:sections"],
)

cc_library(
    name = "egraph_arrays",
    srcs = joined(
        name = "egraph_arrays",
        srcs = [
            "decode_arrays.cc",
            "encode_arrays.cc",
            "stored_arrays.h",
        ],
    ),
    hdrs = ["egraph_arrays.h"],
    deps = [
        ":columns",
        ":headers",
        "//kernels/egraph",
    ],
)

cc_library(
    name = "stored_state",
    srcs = joined(
        name = "stored_state",
        srcs = glob(["stored_*.cc"]),
    ),
    hdrs = [
        "stored_facts.h",
        "stored_levels.h",
        "stored_records.h",
        "stored_scope.h",
        "stored_state.h",
    ],
    deps = [
        ":egraph_arrays",
        "//kernels/rules",
        "//server/egglog",
        "//server/storage:sections",
    ],
)

cc_library(
    name = "codec",
    srcs = joined(
        name = "codec",
        srcs = [
            "codec.cc",
            "dataflow_codec.cc",
            "egraph_codec.cc",
            "graph_codec.cc",
            "kinds.h",
            "names.cc",
            "names.h",
            "plain_codecs.cc",
        ],
    ),
    hdrs = ["codec.h"],
    # Protobuf's own check of UTF-8.
    linkopts = ["-lutf8_validity"],
    deps = [
        ":columns",
        ":egraph_arrays",
        ":headers",
        ":stored_state",
        "//server/catalog:image",
        "//server/storage:sections",
    ],
)
