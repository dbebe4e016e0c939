package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "rules",
    srcs = [
        "database.cc",
        "strings.cc",
    ],
    hdrs = [
        "database.h",
        "primitive.h",
        "rule.h",
        "strings.h",
    ],
    deps = ["//kernels/egraph:interface"],
)

cc_library(
    name = "saturation",
    hdrs = ["engine.h"],
    deps = [":rules"],
)
