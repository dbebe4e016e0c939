load("//tools/bazel:cuda.bzl", "kernel_library")
load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

# What the launches call on the host.
VALUES = [
    "run/host_calls.cc",
    "strings.cc",
]

LAUNCHES = [
    "facts/columns.cc",
    "facts/effects.cc",
    "facts/pending.cc",
    "facts/restore.cc",
    "join/launch.cc",
    "restore.cc",
    "run/effects.cc",
    "run/explore.cc",
    "run/merges.cc",
]

cc_library(
    name = "values",
    srcs = VALUES,
    hdrs = glob(["**/*.h"]),
    visibility = ["//visibility:private"],
    deps = ["//kernels/egraph"],
)

kernel_library(
    name = "launches",
    srcs = LAUNCHES,
    hdrs = [],
    visibility = ["//visibility:private"],
    deps = [":values"],
)

cc_library(
    name = "rules",
    srcs = joined(
        name = "rules",
        srcs = glob(
            ["**/*.cc"],
            exclude = VALUES + LAUNCHES,
        ),
    ),
    deps = [":launches"],
)
