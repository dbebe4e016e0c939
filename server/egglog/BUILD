load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "egglog",
    srcs = joined(
        name = "egglog",
        srcs = glob(
            ["*.cc"],
            exclude = ["stored_*"],
        ),
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["stored_*"],
    ),
    deps = [
        "//base",
        "//base:id_map",
        "//kernels/extraction",
        "//kernels/saturation",
        "//server/text",
    ],
)

cc_library(
    name = "stored_state",
    srcs = joined(
        name = "stored_state",
        srcs = glob(["stored_*.cc"]),
    ),
    hdrs = glob(["stored_*.h"]),
    deps = [
        ":egglog",
        "//kernels/saturation:restore",
        "//server/codec:egraph_tables",
        "//server/storage:sections",
    ],
)
