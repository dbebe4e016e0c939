"""The Python SDK's side of bench/driver/transport_operations.cc. The first arguments are an address and a direction."""

import sys
import zlib

import numpy as np
from contender import Run, report, timed

import knaster

IMAGE = "bench"


def upload(client: knaster.Client, run: Run) -> None:
    data = run.column("data", np.uint8)
    for number in run.passes():
        if number > 0:
            client.buffer(IMAGE).delete()
        report(seconds=timed(client.upload_buffer, IMAGE, data)[1], bytes=data.size)


def download(client: knaster.Client, run: Run) -> None:
    buffer = client.upload_buffer(IMAGE, run.column("data", np.uint8))
    for _ in run.passes():
        received, seconds = timed(lambda: sum(map(len, buffer.download_pieces())))
        report(seconds=seconds, bytes=received)


def main() -> None:
    address, direction = sys.argv[1:3]
    with knaster.connect(address) as client:
        {"upload": upload, "download": download}[direction](client, Run())
        crc = 0
        for piece in client.buffer(IMAGE).download_pieces():
            crc = zlib.crc32(piece, crc)
        report(query=0, answer=f"{crc:08x}")


if __name__ == "__main__":
    main()
