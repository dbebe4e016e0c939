PROGRAMS = [
    "//bench/driver",
    "//bench/driver:memory_speeds",
    "//bench/workloads:generate",
    "//client/cli:knaster",
    "//server:knasterd",
]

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

sh_test(
    name = "cliff_search_test",
    size = "small",
    srcs = ["cliff_search_test.py"],
    data = [":harness"] + glob(["cliff_search/*.py"]),
)

sh_test(
    name = "quick_run_test",
    size = "small",
    srcs = ["quick_run_test.sh"],
    args = ["$(rootpath %s)" % program for program in PROGRAMS],
    data = [":harness"] + PROGRAMS,
)
