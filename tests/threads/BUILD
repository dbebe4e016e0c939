load("//tools/bazel:joined.bzl", "joined")

# No gRPC runs here, so that --config=tsan can judge it.
cc_test(
    name = "threads_test",
    srcs = joined(
        name = "threads_test",
        srcs = glob([
            "*.cc",
            "*.h",
        ]),
    ),
    tags = ["tsan"],
    deps = [
        "//server/scheduler",
        "//tests/client:checks",
        "//tests/storage:catalog_fixture",
    ],
)
