"""The benchmark harness. But for the chart it keeps to Python 3.9's standard library, to run on a bare GPU host."""
