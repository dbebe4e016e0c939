load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "egglog",
    srcs = joined(
        name = "egglog",
        srcs = glob(["*/*.cc"]),
    ),
    hdrs = glob(["*/*.h"]),
    deps = [
        "//base",
        "//base:id_map",
        "//kernels/extraction",
        "//kernels/rules",
        "//server/text",
    ],
)
