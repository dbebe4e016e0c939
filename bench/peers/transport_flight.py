"""Arrow Flight between two processes on a Unix socket. The first argument is `put` or `get`.

Python never touches the bytes: the batches are written and read by Arrow's C++.
"""

import multiprocessing
import sys
import tempfile
from multiprocessing.synchronize import Event

import numpy as np
import pyarrow as pa
from contender import Run, digest, report, timed
from pyarrow import flight

# The fastest of five sizes from 64 KiB to 16 MiB.
BATCH_BYTES = 4 << 20


class Store(flight.FlightServerBase):  # type: ignore[misc]
    """Holds one table."""

    table: pa.Table | None = None

    def do_put(
        self, _context: object, _name: object, reader: flight.MetadataRecordBatchReader, _writer: object
    ) -> None:
        self.table = reader.read_all()

    def do_get(self, _context: object, _ticket: object) -> flight.RecordBatchStream:
        return flight.RecordBatchStream(self.table)

    def do_action(self, _context: object, _action: object) -> list[bytes]:
        self.table = None
        return []


def serve(location: str, listening: Event, finished: Event) -> None:
    with Store(location):
        listening.set()
        finished.wait()


def put(client: flight.FlightClient, table: pa.Table) -> None:
    writer, _ = client.do_put(flight.FlightDescriptor.for_path("data"), table.schema)
    with writer:
        writer.write_table(table, max_chunksize=BATCH_BYTES)


def get(client: flight.FlightClient) -> flight.FlightStreamReader:
    return client.do_get(flight.Ticket(b"data"))


def receive_and_drop(client: flight.FlightClient) -> int:
    return sum(chunk.data.num_rows for chunk in get(client))


def transfer(client: flight.FlightClient, direction: str, run: Run) -> None:
    table = pa.table({"data": run.column("data", np.uint8)})
    put(client, table)
    for _ in run.passes():
        if direction == "put":
            list(client.do_action("drop"))
            moved, seconds = table.num_rows, timed(put, client, table)[1]
        else:
            moved, seconds = timed(receive_and_drop, client)
        report(seconds=seconds, bytes=moved)
    del table
    report(query=0, answer=digest(*(chunk.to_numpy() for chunk in get(client).read_all()["data"].chunks)))


def main() -> None:
    processes = multiprocessing.get_context("spawn")
    listening, finished = processes.Event(), processes.Event()
    with tempfile.TemporaryDirectory(prefix="flight-") as folder:
        location = f"grpc+unix://{folder}/socket"
        server = processes.Process(target=serve, args=(location, listening, finished), daemon=True)
        server.start()
        if not listening.wait(timeout=60):
            sys.exit("the Flight server did not start")
        with flight.connect(location) as client:
            transfer(client, sys.argv[1], Run())
        finished.set()
        server.join()


if __name__ == "__main__":
    main()
