#!/usr/bin/env python3
"""Usage: library_licenses.py BUNDLE. Writes BUNDLE/licenses for the conda packages behind the files in BUNDLE/lib."""

import json
import os
import shutil
import sys
from pathlib import Path


def main() -> None:
    bundle, prefix = Path(sys.argv[1]), Path(os.environ["CONDA_PREFIX"])
    libraries = {f"lib/{library.name}" for library in (bundle / "lib").iterdir()}
    # The command has this one linked in.
    if (bundle / "bin/knaster").exists():
        libraries.add("lib/libarchive.a")
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if libraries.isdisjoint(package["files"]):
            continue
        folder = bundle / "licenses" / package["name"]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "PACKAGE").write_text(f"{package['name']} {package['version']}: {package['license']}\n")
        texts = [prefix / file for file in package["files"] if file.startswith("share/licenses/")]
        texts += [path for path in Path(package["extracted_package_dir"], "info/licenses").rglob("*") if path.is_file()]
        if package["name"] == "prometheus-cpp":
            # CivetWeb is compiled into its HTTP server, and the package has that licence only atop a header.
            header = (prefix / "include/prometheus/civetweb.h").read_text()
            (folder / "LICENSE.civetweb").write_text(header[: header.index("*/")] + "*/\n")
        if not texts:
            print(f"warning: the package cache has no licence text for {package['name']}", file=sys.stderr)
        for text in texts:
            shutil.copyfile(text, folder / text.name)


if __name__ == "__main__":
    main()
