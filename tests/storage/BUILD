load("//tools/bazel:joined.bzl", "joined")

cc_test(
    name = "storage_test",
    srcs = joined(
        name = "storage_test",
        srcs = [
            "damage_test.cc",
            "durability_test.cc",
            "every_kind.cc",
            "every_kind.h",
            "fixture.cc",
            "fixture.h",
            "large_images_test.cc",
            "residence_test.cc",
        ],
    ),
    data = glob(["format-*/*"]),
    tags = ["backend"],
    deps = [
        "//proto:images",
        "//tests/server:harness",
    ],
)

cc_library(
    name = "catalog_fixture",
    testonly = True,
    hdrs = ["catalog_fixture.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//server/catalog",
        "//tests/client:checks",
    ],
)

cc_test(
    name = "files_test",
    srcs = joined(
        name = "files_test",
        srcs = [
            "claims_test.cc",
            "format_1_test.cc",
            "format_test.cc",
            "page_writer_test.cc",
            "power_loss_test.cc",
            "retired_names_test.cc",
            "text_file.h",
            "tree_test.cc",
        ],
    ),
    data = glob(["format-*/*"]),
    deps = [":catalog_fixture"],
)
