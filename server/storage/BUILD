load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "sections",
    srcs = ["section_io.cc"],
    hdrs = [
        "section_io.h",
        "sections.h",
    ],
    deps = [
        "//base",
        "//kernels/device",
        "@conda//:absl",
        "@conda//:protobuf",
    ],
)

cc_library(
    name = "storage",
    srcs = joined(
        name = "storage",
        srcs = glob(
            ["*.cc"],
            exclude = ["section_io.cc"],
        ),
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["section*.h"],
    ),
    linkopts = ["-labsl_crc32c"],
    deps = [
        ":sections",
        "//proto:records",
        "//server/text",
    ],
)
