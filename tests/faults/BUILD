load("//tools/bazel:joined.bzl", "joined")

cc_test(
    name = "faults_test",
    srcs = joined(
        name = "faults_test",
        srcs = glob([
            "*.cc",
            "*.h",
        ]),
    ),
    args = ["--gtest_filter=-SweepTest.*"],
    tags = ["backend"],
    deps = ["//tests/client:test_daemon"],
)

# The same program, which saves a link.
sh_test(
    name = "sweep_test",
    srcs = [":faults_test"],
    args = ["--gtest_filter=SweepTest.*"],
    data = ["//server:knasterd"],
    tags = [
        "manual",
        "simulator",
    ],
)
