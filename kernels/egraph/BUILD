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
        "store/literals.h",
        "store/tables.h",
        "store/touched.h",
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
        ["**/*.cc"],
        exclude = [
            "egraph.cc",
            "store/restore.cc",
        ],
    ),
    hdrs = ["egraph.h"],
    private_hdrs = glob(
        ["**/*.h"],
        exclude = [
            "egraph.h",
            "store/restore.h",
        ],
    ),
    deps = [":interface"],
)

# For the other kernels, and the codec, that work on an e-graph's tables.
cc_library(
    name = "internals",
    hdrs = glob(
        ["**/*.h"],
        exclude = ["store/restore.h"],
    ),
    visibility = [
        "//kernels:__subpackages__",
        "//server/codec:__pkg__",
    ],
    deps = [":egraph"],
)

kernel_library(
    name = "restore",
    srcs = ["store/restore.cc"],
    hdrs = ["store/restore.h"],
    deps = [":internals"],
)
