package(default_visibility = ["//tests:__subpackages__"])

filegroup(
    name = "files",
    srcs = [
        "division.json",
        "division-merges.txt",
        "modules.csv",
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
