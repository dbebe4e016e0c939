load("//tools/bazel:joined.bzl", "joined")

cc_binary(
    name = "agent",
    testonly = True,
    srcs = joined(
        name = "agent",
        srcs = [
            "calls.cc",
            "calls.h",
            "fields.h",
            "json.h",
            "main.cc",
        ],
    ),
    # Many small templates, whose optimisation takes longer than it saves.
    copts = ["-O0"],
    deps = [
        "//client/cpp:knaster",
        "@conda//:simdjson",
    ],
)
