cc_library(
    name = "checks",
    testonly = True,
    hdrs = ["checks.h"],
    deps = [
        "@conda//:absl",
        "@conda//:gtest_main",
    ],
)

cc_test(
    name = "formats_test",
    size = "small",
    srcs = ["formats_test.cc"],
    deps = [
        ":checks",
        "//client/formats",
    ],
)
