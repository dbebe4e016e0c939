[cc_library(
    name = name,
    testonly = True,
    srcs = [name + ".cc"],
    hdrs = [name + ".h"],
    visibility = ["//tests:__subpackages__"],
) for name in [
    "dataflow",
    "egraph",
    "graph",
    "regions",
]]

cc_library(
    name = "extraction",
    testonly = True,
    srcs = ["extraction.cc"],
    hdrs = ["extraction.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [":egraph"],
)

cc_library(
    name = "program",
    testonly = True,
    srcs = ["program.cc"],
    hdrs = ["program.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//proto:programs"],
)
