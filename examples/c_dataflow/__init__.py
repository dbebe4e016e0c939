"""Taint and uninitialised variables in C, solved by a Knaster daemon."""
