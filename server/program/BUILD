load("//tools/bazel:joined.bzl", "joined")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "checked_program",
    srcs = joined(
        name = "checked_program",
        srcs = [
            "checked_program.cc",
            "default_grid.cc",
            "expressions.cc",
            "index_bounds.cc",
            "index_bounds.h",
            "lowering.h",
            "statements.cc",
            "structure.cc",
            "structure.h",
        ],
    ),
    hdrs = [
        "checked_program.h",
        "default_grid.h",
    ],
    deps = [
        "//base",
        "//kernels/program:ir",
        "//proto:programs",
        "//server/text",
    ],
)

cc_library(
    name = "cache",
    srcs = joined(
        name = "cache",
        srcs = [
            "disk_cache.cc",
            "program_cache.cc",
        ],
    ),
    hdrs = [
        "cache_options.h",
        "disk_cache.h",
        "lru.h",
        "program_cache.h",
    ],
    deps = [
        ":checked_program",
        "//kernels/program",
        "//proto:daemon",
        "//server/scheduler",
    ],
)
