//! The Rust SDK's side of bench/driver/transport_operations.cc. bench/harness/measurement.py describes the last four
//! arguments and the output.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use knaster::Client;
use knaster::buffer::Data;

const IMAGE: &str = "bench";
const USAGE: &str = "usage: knaster-bench ADDRESS upload|download FOLDER REPETITIONS BUDGET_SECONDS THREADS";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, address, direction, .., folder, repetitions, budget, _threads] = arguments.as_slice() else {
        return Err(USAGE.into());
    };
    let passes = Passes { repetitions: repetitions.parse()?, budget: Duration::try_from_secs_f64(budget.parse()?)? };
    let data = Data::from(std::fs::read(Path::new(folder).join("data"))?);
    let client = Client::connect(address)?;
    match direction.as_str() {
        "upload" => upload(&client, data, passes)?,
        "download" => download(&client, data, passes)?,
        _ => return Err(USAGE.into()),
    }

    let mut digest = crc32fast::Hasher::new();
    for_each_piece(&client, |piece| digest.update(piece))?;
    println!(r#"{{"query": 0, "answer": "{:08x}"}}"#, digest.finalize());
    Ok(())
}

struct Passes {
    repetitions: u32,
    budget: Duration,
}

impl Passes {
    fn start(self) -> impl Iterator<Item = u32> {
        let start = Instant::now();
        (0..self.repetitions).take_while(move |number| *number == 0 || start.elapsed() < self.budget)
    }
}

fn upload(client: &Client, data: Data, passes: Passes) -> knaster::Result<()> {
    for number in passes.start() {
        if number > 0 {
            client.buffer(IMAGE).delete().wait()?;
        }
        let start = Instant::now();
        client.upload_buffer(IMAGE, data.clone()).wait()?;
        report(start, data.len());
    }
    Ok(())
}

fn download(client: &Client, data: Data, passes: Passes) -> knaster::Result<()> {
    client.upload_buffer(IMAGE, data).wait()?;
    for _ in passes.start() {
        let (start, mut received) = (Instant::now(), 0);
        for_each_piece(client, |piece| received += piece.len())?;
        report(start, received);
    }
    Ok(())
}

fn for_each_piece(client: &Client, mut take: impl FnMut(&[u8]) + Send) -> knaster::Result<()> {
    let download = client.buffer(IMAGE).download().on_piece(|piece| {
        take(&piece);
        Ok(())
    });
    download.wait().map(drop)
}

fn report(start: Instant, bytes: usize) {
    println!(r#"{{"seconds": {}, "bytes": {bytes}}}"#, start.elapsed().as_secs_f64());
}
