[cc_library(
    name = name,
    testonly = True,
    srcs = [name + ".cc"],
    hdrs = [name + ".h"],
    visibility = ["//tests:__subpackages__"],
) for name in [
    "egraph",
    "graph",
]]
