sh_test(
    name = "outcomes_test",
    size = "small",
    srcs = ["outcomes_test.py"],
    data = ["outcomes.py"],
)
