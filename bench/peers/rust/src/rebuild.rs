//! What the e-graph peers share: reading a workload, and timing and reporting its rebuild.
//!
//! `bench/workloads/shapes.h` describes the columns, and `bench/harness/measurement.py` the arguments and the output.

use std::collections::HashMap;
use std::error::Error;
use std::hash::Hash;
use std::path::Path;
use std::time::{Duration, Instant};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// An e-graph library under test.
pub trait Peer: Sized {
    type Id: Copy + Eq + Hash;

    /// Adds every row, and returns the id of each.
    fn load(rows: &Rows, threads: usize) -> Result<(Self, Vec<Self::Id>)>;
    /// The timed part: unites the pairs and restores congruence.
    fn merge(&mut self, pairs: &[(Self::Id, Self::Id)]) -> Result<()>;
    fn find(&self, id: Self::Id) -> Self::Id;
    fn row_count(&self) -> usize;
}

pub struct Rows {
    op: Vec<u32>,
    children_len: Vec<u32>,
    children: Vec<u32>,
}

impl Rows {
    fn read(folder: &Path) -> Result<Self> {
        Ok(Self {
            op: read_column(folder, "op")?,
            children_len: read_column(folder, "children_len")?,
            children: read_column(folder, "children")?,
        })
    }

    /// The op and children of each row. A child is the number of an earlier row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, &[u32])> {
        let mut rest = self.children.as_slice();
        self.op.iter().zip(&self.children_len).map(move |(&op, &len)| {
            let (children, later) = rest.split_at(len as usize);
            rest = later;
            (op, children)
        })
    }
}

fn read_column(folder: &Path, name: &str) -> Result<Vec<u32>> {
    let path = folder.join(name);
    let bytes = std::fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

/// Digests the result as Knaster spells it, where the smallest id represents a class.
fn answer<Id: Eq + Hash>(roots: Vec<Id>, row_count: usize) -> u32 {
    let mut smallest = HashMap::new();
    let mut sources = crc32fast::Hasher::new();
    let mut representatives = crc32fast::Hasher::new();
    for (class, root) in (0u32..).zip(roots) {
        let representative = *smallest.entry(root).or_insert(class);
        if representative != class {
            sources.update(&class.to_le_bytes());
            representatives.update(&representative.to_le_bytes());
        }
    }
    let mut digest = sources;
    digest.combine(&representatives);
    digest.update(&(row_count as u64).to_le_bytes());
    digest.update(&(smallest.len() as u64).to_le_bytes());
    digest.finalize()
}

/// The input is freed before the rebuild, and the e-graph before the check, so neither adds much to peak memory.
fn rebuild_once<P: Peer>(folder: &Path, threads: usize) -> Result<()> {
    let rows = Rows::read(folder)?;
    let start = Instant::now();
    let (mut peer, mut ids) = P::load(&rows, threads)?;
    let load_seconds = start.elapsed().as_secs_f64();
    drop(rows);

    let pairs: Vec<_> = std::iter::zip(read_column(folder, "merge_left")?, read_column(folder, "merge_right")?)
        .map(|(left, right)| (ids[left as usize], ids[right as usize]))
        .collect();
    let start = Instant::now();
    peer.merge(&pairs)?;
    let seconds = start.elapsed().as_secs_f64();

    for id in &mut ids {
        *id = peer.find(*id);
    }
    let row_count = peer.row_count();
    drop(peer);
    let answer = answer(ids, row_count);
    println!(r#"{{"query": 0, "answer": "{answer:08x}", "seconds": {seconds}, "load_seconds": {load_seconds}}}"#);
    Ok(())
}

/// The whole of a peer's program.
pub fn run<P: Peer>() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, folder, repetitions, budget, threads] = arguments.as_slice() else {
        return Err("usage: PEER FOLDER REPETITIONS BUDGET_SECONDS THREADS".into());
    };
    let deadline = Instant::now() + Duration::try_from_secs_f64(budget.parse()?)?;
    for _ in 0..repetitions.parse::<u32>()? {
        rebuild_once::<P>(Path::new(folder), threads.parse()?)?;
        if Instant::now() >= deadline {
            break;
        }
    }
    Ok(())
}
