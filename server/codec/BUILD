package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "codec",
    srcs = glob(
        ["*.cc"],
        allow_empty = True,
    ),
    hdrs = ["codec.h"],
    deps = [
        "//server/catalog:image",
        "//server/storage:sections",
    ],
)
