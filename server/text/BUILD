cc_library(
    name = "text",
    srcs = ["digest.cc"],
    hdrs = [
        "digest.h",
        "quote.h",
    ],
    visibility = ["//server:__subpackages__"],
    deps = [
        "@conda//:absl",
        "@conda//:crypto",
    ],
)
