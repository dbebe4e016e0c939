load("//tools/bazel:joined.bzl", "joined")

cc_test(
    name = "fuzz_test",
    srcs = joined(
        name = "fuzz_test",
        srcs = glob([
            "*.cc",
            "*.h",
        ]),
    ),
    data = [
        "requests.txt",
        "//examples:files",
    ],
    deps = [
        "//client/formats",
        "//proto:framing",
        "//tests/client:files",
        "//tests/client:test_daemon",
    ],
)
