//! The operations `saturate` and `extract`.

use crate::{Result, Run, report_answer, timed};

/// An e-graph library that runs a workload's rewrites on its term.
pub trait Rewriter: Sized {
    type Problem;

    fn read(run: &Run) -> Result<Self::Problem>;
    fn saturate(problem: &Self::Problem, threads: usize) -> Result<Self>;
    fn rows_and_classes(&self) -> Result<[u64; 2]>;
    /// The cost of the smallest term that equals the workload's, and how many nodes it has.
    fn extract(&mut self) -> Result<[u64; 2]>;
}

fn report_counts(counts: [u64; 2]) {
    report_answer(crc32fast::hash(counts.map(u64::to_le_bytes).as_flattened()));
}

pub fn saturate<R: Rewriter>(run: &Run) -> Result<()> {
    let problem = R::read(run)?;
    run.repeat(|| {
        let egraph = timed("seconds", || R::saturate(&problem, run.threads))?;
        report_counts(egraph.rows_and_classes()?);
        Ok(())
    })
}

pub fn extract<R: Rewriter>(run: &Run) -> Result<()> {
    let problem = R::read(run)?;
    let mut egraph = timed("load_seconds", || R::saturate(&problem, run.threads))?;
    run.repeat(|| {
        report_counts(timed("seconds", || egraph.extract())?);
        Ok(())
    })
}
