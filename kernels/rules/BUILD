load("//tools/bazel:cuda.bzl", "kernel_library")
load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "interface",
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
        "run/commit.cc",
        "run/congruence.cc",
        "run/frames.cc",
        "run/insert.cc",
        "run/snapshot.cc",
    ],
    hdrs = [
        "compile/code.h",
        "run/arithmetic.h",
        "run/commit.h",
        "run/congruence.h",
        "run/frames.h",
        "run/insert.h",
        "run/machine.h",
        "run/machine_state.h",
        "run/snapshot.h",
        "run/store.h",
        "run/tiers.h",
        "run/transcendental.h",
    ],
    private_hdrs = ["run/cpu/lockstep.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":interface",
        "//kernels/egraph:internals",
    ],
)

cc_library(
    name = "rules",
    srcs = joined(
        name = "rules",
        srcs = [
            "compile/emitter.cc",
            "compile/emitter.h",
            "compile/planner.cc",
            "compile/planner.h",
            "compile/plans.cc",
            "compile/plans.h",
            "engine.cc",
            "run/committer.cc",
            "run/committer.h",
            "run/host_calls.cc",
            "run/host_calls.h",
            "run/index.cc",
            "run/index.h",
            "run/runner.cc",
            "run/runner.h",
        ],
    ),
    hdrs = ["engine.h"],
    deps = [
        ":interface",
        ":launches",
    ],
)

kernel_library(
    name = "restore",
    srcs = ["restore.cc"],
    hdrs = ["restore.h"],
    deps = [
        ":interface",
        "//kernels/egraph:internals",
    ],
)
