load("//tools/bazel:joined.bzl", "joined")

cc_library(
    name = "formats",
    srcs = joined(
        name = "formats",
        srcs = glob(["*.cc"]),
    ),
    hdrs = glob(["*.h"]),
    # So that counting lines is vectorised.
    copts = ["-O3"],
    visibility = [
        "//bench:__subpackages__",
        "//client:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base",
        "//base:id_map",
        "//client/cpp:columns",
        "//proto:programs",
        "@conda//:absl",
        "@conda//:archive",
        "@conda//:isal",
        "@conda//:simdjson",
    ],
)
