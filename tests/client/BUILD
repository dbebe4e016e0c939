load("//tools/bazel:joined.bzl", "joined")

cc_library(
    name = "checks",
    testonly = True,
    hdrs = ["checks.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "@conda//:absl",
        "@conda//:gtest_main",
    ],
)

cc_library(
    name = "files",
    testonly = True,
    hdrs = [
        "files.h",
        "graphs.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":checks",
        "//client/formats",
    ],
)

cc_test(
    name = "formats_test",
    srcs = joined(
        name = "formats_test",
        srcs = [
            "array_formats_test.cc",
            "compression_test.cc",
            "csv_test.cc",
            "dataflow_json_test.cc",
            "dialect_test.cc",
            "edge_list_test.cc",
            "egglog_formats_test.cc",
            "egraph_json_test.cc",
            "formats_test.cc",
            "graph_formats_test.cc",
            "interner_test.cc",
            "region_formats_test.cc",
        ],
    ),
    data = ["egraph_json.txt"],
    deps = [
        ":checks",
        ":files",
        "//client/formats",
        "@conda//:archive",
    ],
)

cc_library(
    name = "test_daemon",
    testonly = True,
    hdrs = ["test_daemon.h"],
    data = ["//server:knasterd"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":checks",
        "//client/cpp:client",
    ],
)

cc_test(
    name = "client_test",
    srcs = joined(
        name = "client_test",
        srcs = [
            "client_test.cc",
            "fact_calls_test.cc",
            "graph_calls_test.cc",
            "local_daemon_test.cc",
            "rules_test.cc",
            "storage_calls_test.cc",
        ],
    ),
    tags = [
        "backend",
    ],
    deps = [
        ":test_daemon",
        "//proto:egraph",
        "//proto:images",
    ],
)

sh_test(
    name = "cli_test",
    srcs = ["cli_test.sh"],
    data = [
        "cli_harness.sh",
        "//client/cli:knaster",
        "//examples:files",
        "//examples:reach_example",
        "//server:knasterd",
    ],
    tags = ["backend"],
)

sh_test(
    name = "cli_safety_test",
    srcs = ["cli_safety_test.sh"],
    data = [
        "cli_harness.sh",
        "//client/cli:knaster",
        "//examples:files",
        "//server:knasterd",
    ],
)

cc_test(
    name = "public_files_test",
    srcs = ["public_files_test.cc"],
    tags = [
        "manual",
        "shared-data",
    ],
    deps = [
        ":files",
        ":test_daemon",
        "//client/formats",
        "//tests/reference:egraph",
        "@conda//:crypto",
    ],
)

genrule(
    name = "quick_start_source",
    srcs = ["//client/cpp:README.md"],
    outs = ["quick_start.cc"],
    cmd = "$(execpath quick_start.sh) code $< >$@",
    tools = ["quick_start.sh"],
)

cc_binary(
    name = "quick_start",
    testonly = True,
    srcs = ["quick_start.cc"],
    deps = ["//client/cpp:knaster"],
)

sh_test(
    name = "quick_start_test",
    size = "small",
    srcs = ["quick_start.sh"],
    args = [
        "check",
        "$(rootpath //client/cpp:README.md)",
        "$(rootpath :quick_start)",
        "$(rootpath //server:knasterd)",
    ],
    data = [
        ":quick_start",
        "//client/cpp:README.md",
        "//server:knasterd",
    ],
)
