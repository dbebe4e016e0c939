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
            "dataflow.cc",
            "edge_files.cc",
            "egraphs.cc",
            "generate.cc",
            "graphs.cc",
            "narrow_programs.cc",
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
