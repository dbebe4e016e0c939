load("//tools/bazel:cuda.bzl", "kernel_library")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "interface",
    srcs = ["egraph.cc"],
    hdrs = [
        "egraph.h",
        "literals.h",
        "tables.h",
        "touched.h",
    ],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//base",
        "//kernels/device",
    ],
)

kernel_library(
    name = "egraph",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "egraph.cc",
            "restore.cc",
        ],
    ),
    hdrs = ["egraph.h"],
    private_hdrs = glob(
        ["*.h"],
        exclude = [
            "egraph.h",
            "restore.h",
        ],
    ),
    deps = [":interface"],
)

# For the other kernels, and the codec, that work on an e-graph's tables.
cc_library(
    name = "internals",
    hdrs = glob(
        ["*.h"],
        exclude = ["restore.h"],
    ),
    visibility = [
        "//kernels:__subpackages__",
        "//server/codec:__pkg__",
    ],
    deps = [":egraph"],
)

kernel_library(
    name = "restore",
    srcs = ["restore.cc"],
    hdrs = ["restore.h"],
    deps = [":internals"],
)
