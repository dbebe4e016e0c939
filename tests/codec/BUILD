load("//tools/bazel:joined.bzl", "joined")

cc_test(
    name = "codec_test",
    srcs = joined(
        name = "codec_test",
        srcs = glob([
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
