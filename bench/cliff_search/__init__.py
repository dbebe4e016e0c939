"""A search for queries on which Knaster is much slower than egglog. docs/performance.md describes it."""
