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

sh_test(
    name = "points_to_test",
    size = "small",
    srcs = ["points_to_test.sh"],
    args = ["$(rootpath //client/cli:knaster)"],
    data = [
        "points_to.egg",
        "//client/cli:knaster",
        "//server:knasterd",
    ] + glob(["points_to/*.tsv"]),
)
