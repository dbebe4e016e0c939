filegroup(
    name = "harness",
    srcs = ["run"] + glob(["harness/*.py"]),
)

sh_test(
    name = "harness_test",
    size = "small",
    srcs = ["harness_test.py"],
    data = [":harness"],
)
