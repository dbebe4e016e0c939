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

cc_binary(
    name = "generate",
    srcs = [
        "dataflow.cc",
        "egraphs.cc",
        "generate.cc",
        "graphs.cc",
        "programs.cc",
        "random.h",
        "regions.cc",
        "rewriting.cc",
        "rules.cc",
        "shapes.h",
        "tabulation.cc",
        "transport.cc",
    ],
    deps = [
        ":folder",
        "@conda//:absl",
    ],
)
