load("//tools/bazel:joined.bzl", "joined")

cc_library(
    name = "workspace",
    testonly = True,
    srcs = joined(
        name = "workspace",
        srcs = [
            "reloading.cc",
            "workspace.cc",
        ],
    ),
    hdrs = [
        "reloading.h",
        "workspace.h",
    ],
    deps = [
        "//server/codec:egraph_arrays",
        "//server/codec:stored_state",
        "//server/egglog",
        "//tests/kernels:harness",
    ],
)

cc_test(
    name = "language_test",
    srcs = joined(
        name = "language_test",
        srcs = [
            "commands_test.cc",
            "errors_test.cc",
            "facts_test.cc",
            "forms_test.cc",
            "stored_test.cc",
        ],
    ),
    tags = [
        "asan",
        "backend",
    ],
    deps = [":workspace"],
)

cc_test(
    name = "public_programs_test",
    srcs = ["public_programs_test.cc"],
    data = ["public_programs.tsv"],
    tags = [
        "manual",
        "shared-data",
    ],
    deps = [":workspace"],
)
