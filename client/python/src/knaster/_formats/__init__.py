"""Conversions between this package's columns and other forms."""
