load("//tools/bazel:cuda.bzl", "kernel_library")
load("//tools/bazel:joined.bzl", "joined")

USERS = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
]

kernel_library(
    name = "explode",
    srcs = [
        "check_rules.cc",
        "explode.cc",
    ],
    hdrs = ["explode.h"],
    private_hdrs = ["check_rules.h"],
    visibility = USERS,
    deps = ["//kernels/graph"],
)

cc_library(
    name = "problem",
    srcs = ["faults.cc"],
    hdrs = [
        "arrays.h",
        "check_problem.h",
        "faults.h",
        "ifds.h",
        "problem.h",
    ],
    deps = [
        "//base",
        "//kernels/device",
        "//kernels/device:primitives",
    ],
)

kernel_library(
    name = "columns",
    srcs = [
        "check_problem.cc",
        "create.cc",
        "results.cc",
    ],
    hdrs = [],
    deps = [":problem"],
)

kernel_library(
    name = "solver",
    srcs = [
        "solve.cc",
        "tabulate.cc",
    ],
    hdrs = [],
    private_hdrs = [
        "contexts.h",
        "stages.h",
        "walker.h",
        "workspace.h",
    ],
    deps = [":columns"],
)

cc_library(
    name = "dataflow",
    srcs = joined(
        name = "dataflow",
        srcs = [
            "predecessors.cc",
            "predecessors.h",
            "witness.cc",
        ],
    ),
    hdrs = [
        "ifds.h",
        "problem.h",
    ],
    visibility = USERS,
    deps = [
        ":explode",
        ":solver",
    ],
)
