load("//tools/bazel:cuda.bzl", "kernel_library")
load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "rules",
    srcs = [
        "database.cc",
        "strings.cc",
    ],
    hdrs = [
        "database.h",
        "primitive.h",
        "rule.h",
        "strings.h",
    ],
    deps = ["//kernels/egraph:interface"],
)

kernel_library(
    name = "launches",
    srcs = [
        "commit.cc",
        "congruence.cc",
        "frames.cc",
        "insert.cc",
        "snapshot.cc",
    ],
    hdrs = [
        "arithmetic.h",
        "code.h",
        "commit.h",
        "congruence.h",
        "frames.h",
        "insert.h",
        "machine.h",
        "machine_state.h",
        "snapshot.h",
        "store.h",
        "tiers.h",
        "transcendental.h",
    ],
    private_hdrs = ["cpu/lockstep.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":rules",
        "//kernels/egraph:internals",
    ],
)

cc_library(
    name = "saturation",
    srcs = joined(
        name = "saturation",
        srcs = [
            "committer.cc",
            "committer.h",
            "emitter.cc",
            "emitter.h",
            "engine.cc",
            "host_calls.cc",
            "host_calls.h",
            "index.cc",
            "index.h",
            "planner.cc",
            "planner.h",
            "plans.cc",
            "plans.h",
            "runner.cc",
            "runner.h",
        ],
    ),
    hdrs = ["engine.h"],
    deps = [
        ":launches",
        ":rules",
    ],
)

kernel_library(
    name = "restore",
    srcs = ["restore.cc"],
    hdrs = ["restore.h"],
    deps = [
        ":rules",
        "//kernels/egraph:internals",
    ],
)
