load("//tools/bazel:joined.bzl", "joined")

cc_library(
    name = "harness",
    testonly = True,
    srcs = [
        "harness.cc",
        "rules.cc",
    ],
    hdrs = [
        "harness.h",
        "rules.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//client/cpp:client",
        "//tests/client:test_daemon",
    ],
)

cc_test(
    name = "service_test",
    srcs = joined(
        name = "service_test",
        srcs = [
            "access_test.cc",
            "batch_test.cc",
            "dataflow_test.cc",
            "egglog_test.cc",
            "extraction_test.cc",
            "images_test.cc",
            "jobs_test.cc",
            "placement_test.cc",
            "programs_test.cc",
            "resident_test.cc",
            "saturation_test.cc",
            "streams_test.cc",
        ],
    ),
    tags = [
        "asan",
        "backend",
    ],
    deps = [
        ":harness",
        "//examples:programs",
        "//proto:dataflow",
        "//proto:graph",
        "//proto:images",
        "//proto:saturation",
    ],
)

cc_test(
    name = "safety_test",
    srcs = joined(
        name = "safety_test",
        srcs = [
            "changes_test.cc",
            "fairness_test.cc",
        ],
    ),
    tags = [
        "asan",
        "backend",
    ],
    deps = [
        ":harness",
        "//proto:framing",
        "//proto:images",
        "//proto:programs",
        "//proto:saturation",
    ],
)

cc_test(
    name = "host_capacity_test",
    size = "small",
    srcs = ["host_capacity_test.cc"],
    deps = [
        "//server:host_capacity",
        "//tests/client:checks",
    ],
)

cc_test(
    name = "results_test",
    srcs = joined(
        name = "results_test",
        srcs = [
            "default_grid_test.cc",
            "rule_results_test.cc",
        ],
    ),
    tags = [
        "asan",
        "backend",
    ],
    deps = [":harness"],
)

cc_test(
    name = "simulator_test",
    srcs = ["simulator_test.cc"],
    tags = [
        "manual",
        "simulator",
    ],
    deps = [":harness"],
)

sh_test(
    name = "command_line_test",
    size = "small",
    srcs = ["command_line_test.sh"],
    args = ["$(rootpath //server:knasterd)"],
    data = ["//server:knasterd"],
)

cc_binary(
    name = "librange_printer.so",
    testonly = True,
    srcs = ["range_printer.cc"],
    linkshared = True,
    deps = ["@conda//:absl"],
)

cc_binary(
    name = "libcache_setting_printer.so",
    testonly = True,
    srcs = ["cache_setting_printer.cc"],
    linkshared = True,
    deps = ["@conda//:absl"],
)

sh_test(
    name = "operator_test",
    srcs = ["operator_test.py"],
    data = [
        ":libcache_setting_printer.so",
        ":librange_printer.so",
        "//:deploy/grafana-dashboard.json",
        "//:docs/daemon.md",
        "//client/cli:knaster",
        "//examples:files",
        "//server:knasterd",
    ],
)
