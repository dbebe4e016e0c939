load("//tools/bazel:joined.bzl", "joined")

SOURCES = glob(["**/*.cc"])

# A unit for each service, so that their private names need not differ.
FOLDERS = {source.split("/")[0]: True for source in SOURCES}

cc_library(
    name = "services",
    srcs = [
        unit
        for folder in FOLDERS
        for unit in joined(
            name = "services_" + folder.replace(".", "_"),
            srcs = [source for source in SOURCES if source.split("/")[0] == folder],
        )
    ],
    hdrs = glob(["**/*.h"]),
    visibility = ["//server:__pkg__"],
    deps = [
        "//kernels/dataflow",
        "//kernels/extraction",
        "//server/codec",
        "//server/runtime",
    ],
)
