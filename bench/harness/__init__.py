"""The benchmark harness. It keeps to the standard library of Python 3.9, so that it runs on a bare GPU host."""
