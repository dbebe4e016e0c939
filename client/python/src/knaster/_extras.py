"""Imports the optional dependencies when they are first needed."""

import importlib
from typing import Any


def import_extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"this needs the package {package}: pip install {package}", name=package) from error
