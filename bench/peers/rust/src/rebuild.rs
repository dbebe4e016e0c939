//! The operation `rebuild`.

use std::collections::HashMap;
use std::hash::Hash;

use crate::{Result, Run, report_answer, timed};

/// An e-graph library that merges classes.
pub trait Rebuilder: Sized {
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
    fn read(run: &Run) -> Result<Self> {
        Ok(Self {
            op: run.read_column("op")?,
            children_len: run.read_column("children_len")?,
            children: run.read_column("children")?,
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
fn rebuild_once<R: Rebuilder>(run: &Run) -> Result<()> {
    let rows = Rows::read(run)?;
    let (mut peer, mut ids) = timed("load_seconds", || R::load(&rows, run.threads))?;
    drop(rows);

    let pairs: Vec<_> = std::iter::zip(run.read_column("merge_left")?, run.read_column("merge_right")?)
        .map(|(left, right)| (ids[left as usize], ids[right as usize]))
        .collect();
    timed("seconds", || peer.merge(&pairs))?;

    for id in &mut ids {
        *id = peer.find(*id);
    }
    let row_count = peer.row_count();
    drop(peer);
    report_answer(answer(ids, row_count));
    Ok(())
}

pub fn rebuild<R: Rebuilder>(run: &Run) -> Result<()> {
    run.repeat(|| rebuild_once::<R>(run))
}
