load("//tools/bazel:cuda.bzl", "kernel_library")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

kernel_library(
    name = "extraction",
    srcs = glob(["*.cc"]),
    hdrs = ["extract.h"],
    private_hdrs = glob(
        ["*.h"],
        exclude = ["extract.h"],
    ),
    deps = ["//kernels/egraph"],
)
