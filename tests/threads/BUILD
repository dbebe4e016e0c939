load("//tools/bazel:joined.bzl", "joined")

# Neither gRPC nor oneTBB runs here, so that --config=tsan can judge it.
cc_test(
    name = "threads_test",
    srcs = joined(
        name = "threads_test",
        srcs = glob([
            "*.cc",
            "*.h",
        ]),
    ),
    deps = [
        "//server/scheduler",
        "//tests/client:checks",
        "//tests/storage:catalog_fixture",
    ],
)
