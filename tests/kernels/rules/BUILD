load("//tools/bazel:joined.bzl", "joined")

cc_test(
    name = "engine_test",
    srcs = joined(
        name = "engine_test",
        srcs = [
            "actions_test.cc",
            "contents.cc",
            "contents.h",
            "digests_test.cc",
            "engine_fixture.cc",
            "engine_fixture.h",
            "joins_test.cc",
            "language.h",
            "limits_test.cc",
            "matching_test.cc",
            "naive_join.cc",
            "naive_join.h",
            "primitives_test.cc",
            "reference.cc",
            "reference.h",
            "rule_builder.h",
            "scripts.cc",
            "scripts.h",
            "shared_steps.h",
        ],
    ),
    tags = [
        "asan",
        "backend",
        "tsan",
    ],
    deps = [
        "//kernels/egraph",
        "//kernels/rules",
        "//tests/kernels:harness",
    ],
)
