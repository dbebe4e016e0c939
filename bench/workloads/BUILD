load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = ["//bench:__subpackages__"])

cc_library(
    name = "folder",
    srcs = ["folder.cc"],
    hdrs = [
        "digest.h",
        "folder.h",
        "loops.h",
    ],
    deps = [
        "@conda//:absl",
        "@conda//:zlib",
    ],
)

cc_library(
    name = "random",
    hdrs = ["random.h"],
)

cc_binary(
    name = "generate",
    srcs = joined(
        name = "generate",
        srcs = [
            "bit_matrix.h",
            "dataflow.cc",
            "datalog.cc",
            "edge_files.cc",
            "egraphs.cc",
            "fact_files.cc",
            "generate.cc",
            "graphs.cc",
            "join_programs.cc",
            "narrow_programs.cc",
            "program_text.h",
            "programs.cc",
            "regions.cc",
            "rewriting.cc",
            "rules.cc",
            "shapes.h",
            "tabulation.cc",
            "transport.cc",
        ],
    ),
    deps = [
        ":folder",
        ":random",
        "@conda//:absl",
    ],
)
