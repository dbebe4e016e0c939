"""Tests of the front end, through a real daemon."""
