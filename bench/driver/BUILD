package(default_visibility = ["//bench:__subpackages__"])

cc_binary(
    name = "driver",
    srcs = [
        "egraph_operations.cc",
        "graph_operations.cc",
        "main.cc",
        "operations.h",
        "program_operations.cc",
        "run.cc",
        "run.h",
        "saturation_operations.cc",
        "transport_operations.cc",
    ],
    deps = [
        "//bench/workloads:folder",
        "//client/cpp:client",
        "@conda//:absl",
    ],
)

cc_binary(
    name = "copy_bandwidth",
    srcs = ["copy_bandwidth.cc"],
    deps = [
        "@conda//:absl",
        "@conda//:cudart",
    ],
)
