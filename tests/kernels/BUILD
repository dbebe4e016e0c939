load("//tools/bazel:joined.bzl", "joined")

cc_library(
    name = "harness",
    testonly = True,
    srcs = ["harness.cc"],
    hdrs = ["harness.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//kernels/device",
        "@conda//:gtest_main",
    ],
)

cc_test(
    name = "device_test",
    srcs = [
        "crew_test.cc",
        "device_test.cc",
    ],
    tags = [
        "asan",
        "backend",
        "tsan",
    ],
    deps = [
        ":harness",
        "//kernels/device:crew",
    ],
)

cc_library(
    name = "egraph_harness",
    testonly = True,
    srcs = ["egraph_harness.cc"],
    hdrs = ["egraph_harness.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":harness",
        "//kernels/egraph",
        "//tests/reference:egraph",
    ],
)

cc_test(
    name = "egraph_test",
    srcs = ["egraph_test.cc"],
    tags = [
        "asan",
        "backend",
        "tsan",
    ],
    deps = [":egraph_harness"],
)

cc_test(
    name = "extraction_test",
    srcs = ["extraction_test.cc"],
    tags = [
        "asan",
        "backend",
        "tsan",
    ],
    deps = [
        ":egraph_harness",
        "//kernels/extraction",
        "//tests/reference:extraction",
    ],
)

cc_test(
    name = "graph_test",
    srcs = joined(
        name = "graph_test",
        srcs = [
            "graph_fixture.h",
            "graph_queries_test.cc",
            "graph_test.cc",
        ],
    ),
    tags = [
        "backend",
        "tsan",
    ],
    deps = [
        ":harness",
        "//kernels/graph",
        "//tests/reference:graph",
    ],
)

cc_test(
    name = "explode_test",
    srcs = ["explode_test.cc"],
    tags = [
        "backend",
        "tsan",
    ],
    deps = [
        ":harness",
        "//kernels/dataflow:explode",
        "//tests/reference:graph",
    ],
)

cc_test(
    name = "program_test",
    srcs = joined(
        name = "program_test",
        srcs = [
            "program_test.cc",
            "random_faults.cc",
            "random_program.cc",
            "random_program.h",
        ],
    ),
    tags = ["backend"],
    deps = [
        ":harness",
        "//kernels/program",
        "//server/program:checked_program",
        "//tests/reference:program",
    ],
)

cc_test(
    name = "regions_test",
    srcs = ["regions_test.cc"],
    tags = ["backend"],
    deps = [
        ":harness",
        "//kernels/regions",
        "//tests/reference:regions",
    ],
)

cc_test(
    name = "ifds_test",
    srcs = ["ifds_test.cc"],
    tags = [
        "backend",
        "tsan",
    ],
    deps = [
        ":harness",
        "//kernels/dataflow",
        "//tests/reference:dataflow",
    ],
)
