cc_library(
    name = "text",
    srcs = [
        "digest.cc",
        "json.cc",
    ],
    hdrs = [
        "digest.h",
        "json.h",
        "quote.h",
    ],
    visibility = ["//server:__subpackages__"],
    deps = [
        "@conda//:absl",
        "@conda//:crypto",
        "@conda//:simdjson",
    ],
)
