load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

IMAGE_FILES = [
    "image",
    "name_table",
    "problem_names",
]

cc_library(
    name = "image",
    srcs = joined(
        name = "image",
        srcs = [name + ".cc" for name in IMAGE_FILES],
    ),
    hdrs = [name + ".h" for name in IMAGE_FILES] + ["resident_problem.h"],
    deps = [
        "//base",
        "//kernels/dataflow",
        "//kernels/egraph",
        "//kernels/graph",
        "//kernels/regions",
        "//proto:common",
        "//server/egglog",
        "//server/program:checked_program",
        "//server/scheduler",
        "//server/text",
    ],
)

cc_library(
    name = "catalog",
    srcs = joined(
        name = "catalog",
        srcs = glob(
            ["*.cc"],
            exclude = [name + ".cc" for name in IMAGE_FILES],
        ),
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [name + ".h" for name in IMAGE_FILES] + ["resident_problem.h"],
    ),
    deps = [
        ":image",
        "//proto:daemon",
        "//server/codec",
        "//server/storage",
    ],
)
