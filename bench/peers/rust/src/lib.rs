//! What the Rust peers share: reading a workload, and timing and reporting an operation on it.
//!
//! `bench/workloads/shapes.h` describes the files, and `bench/harness/measurement.py` the arguments and the output.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub mod datalog;
pub mod rebuild;
pub mod rewrite;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// What a peer's program is asked to do.
pub struct Run {
    pub operation: String,
    pub threads: usize,
    pub folder: PathBuf,
    repetitions: u32,
    budget: Duration,
}

impl Run {
    pub fn from_arguments() -> Result<Self> {
        let arguments: Vec<String> = std::env::args().collect();
        let [_, operation, folder, repetitions, budget, threads] = arguments.as_slice() else {
            return Err("usage: PEER OPERATION FOLDER REPETITIONS BUDGET_SECONDS THREADS".into());
        };
        Ok(Self {
            operation: operation.clone(),
            threads: threads.parse()?,
            folder: Path::new(folder).into(),
            repetitions: repetitions.parse()?,
            budget: Duration::try_from_secs_f64(budget.parse()?)?,
        })
    }

    /// Calls `pass` until the repetitions or the budget are used up.
    pub fn repeat(&self, mut pass: impl FnMut() -> Result<()>) -> Result<()> {
        let deadline = Instant::now() + self.budget;
        for _ in 0..self.repetitions {
            pass()?;
            if Instant::now() >= deadline {
                break;
            }
        }
        Ok(())
    }

    pub fn read_column(&self, name: &str) -> Result<Vec<u32>> {
        let bytes = self.read(name)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    pub fn read_text(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8(self.read(name)?)?)
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.join(name);
        Ok(std::fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?)
    }
}

/// Reports how long `work` takes as a sample of `quantity`.
pub fn timed<T>(quantity: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let result = work()?;
    report(quantity, start.elapsed().as_secs_f64());
    Ok(result)
}

pub fn report(quantity: &str, value: f64) {
    println!(r#"{{"{quantity}": {value}}}"#);
}

pub fn report_answer(crc: u32) {
    println!(r#"{{"query": 0, "answer": "{crc:08x}"}}"#);
}
