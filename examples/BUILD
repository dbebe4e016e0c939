package(default_visibility = ["//tests:__subpackages__"])

filegroup(
    name = "files",
    srcs = [
        "calls.json",
        "division.json",
        "division-merges.txt",
        "modules.csv",
        "peaks.bed",
        "saxpy.txtpb",
        "strength.egg",
        "taint.json",
        "tour.sh",
    ],
)

cc_binary(
    name = "reach_example",
    srcs = ["reach_example.cc"],
    data = ["//server:knasterd"],
    deps = [
        "//base",
        "//client/cpp:client",
    ],
)

cc_library(
    name = "programs",
    srcs = ["programs.cc"],
    hdrs = ["programs.h"],
    deps = ["//client/cpp:program_builder"],
)
