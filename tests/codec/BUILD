load("//tools/bazel:joined.bzl", "joined")

cc_test(
    name = "codec_test",
    srcs = joined(
        "codec_test",
        glob([
            "*.cc",
            "*.h",
        ]),
    ),
    tags = ["backend"],
    deps = [
        "//server/codec",
        "//tests/kernels:egraph_harness",
    ],
)
