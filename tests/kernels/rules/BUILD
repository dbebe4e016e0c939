cc_test(
    name = "engine_test",
    srcs = [
        "engine_test.cc",
        "reference.cc",
        "reference.h",
        "rule_builder.h",
    ],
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
