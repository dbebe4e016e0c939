load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = ["//bench:__subpackages__"])

cc_binary(
    name = "driver",
    srcs = joined(
        name = "driver",
        srcs = [
            "egraph_operations.cc",
            "graph_operations.cc",
            "latencies.h",
            "main.cc",
            "operations.h",
            "program_operations.cc",
            "run.cc",
            "run.h",
            "saturation_operations.cc",
            "service_calls.cc",
            "service_calls.h",
            "service_operations.cc",
            "soak.cc",
            "transport_operations.cc",
        ],
    ),
    deps = [
        "//bench/workloads:folder",
        "//bench/workloads:random",
        "//client/cpp:client",
        "//client/formats",
        "@conda//:absl",
    ],
)

cc_binary(
    name = "memory_speeds",
    srcs = ["memory_speeds.cc"],
    deps = [
        "@conda//:absl",
        "@conda//:cudart",
    ],
)
