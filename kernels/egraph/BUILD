load("//tools/bazel:cuda.bzl", "kernel_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

HOST_SOURCES = [
    "egraph.cc",
    "facts/table.cc",
    "index/indexes.cc",
]

cc_library(
    name = "host",
    srcs = HOST_SOURCES,
    hdrs = glob(["**/*.h"]),
    visibility = ["//visibility:private"],
    deps = [
        "//base",
        "//kernels/device",
    ],
)

kernel_library(
    name = "egraph",
    srcs = glob(
        ["**/*.cc"],
        exclude = HOST_SOURCES,
    ),
    hdrs = [],
    deps = [":host"],
)
