//! egg at its leanest: children held inline, no analysis, no explanations, and one rebuild after all unions.
//! Its rewrites run under the simple scheduler, with no limit but the iterations.

use std::time::Duration;

use egg::{
    AstSize, EGraph, Extractor, Id, Pattern, RecExpr, Rewrite, Runner, SimpleScheduler, Symbol, define_language,
};
use knaster_bench_peers::rebuild::{Rebuilder, Rows, rebuild};
use knaster_bench_peers::rewrite::{Rewriter, extract, saturate};
use knaster_bench_peers::{Result, Run, report_answer, timed};
use rayon::prelude::*;

define_language! {
    enum Term {
        Leaf(u32),
        "f" = Unary(Id),
        "g" = Binary([Id; 2]),
    }
}

struct Egg(EGraph<Term, ()>);

impl Rebuilder for Egg {
    type Id = Id;

    fn load(rows: &Rows, _threads: usize) -> Result<(Self, Vec<Id>)> {
        let mut egraph = EGraph::default();
        let mut ids: Vec<Id> = Vec::with_capacity(rows.iter().len());
        for (op, children) in rows.iter() {
            let term = match *children {
                [] => Term::Leaf(op),
                [only] => Term::Unary(ids[only as usize]),
                [left, right] => Term::Binary([ids[left as usize], ids[right as usize]]),
                _ => return Err("a row has more than two children".into()),
            };
            ids.push(egraph.add(term));
        }
        egraph.rebuild();
        Ok((Self(egraph), ids))
    }

    fn merge(&mut self, pairs: &[(Id, Id)]) -> Result<()> {
        for &(left, right) in pairs {
            self.0.union(left, right);
        }
        self.0.rebuild();
        Ok(())
    }

    fn find(&self, id: Id) -> Id {
        self.0.find(id)
    }

    fn row_count(&self) -> usize {
        // total_size() would count stale entries.
        self.0.total_number_of_nodes()
    }
}

define_language! {
    enum Ring {
        "Add" = Add([Id; 2]),
        "Mul" = Mul([Id; 2]),
        Leaf(Symbol),
    }
}

struct Problem {
    term: RecExpr<Ring>,
    rewrites: Vec<Rewrite<Ring, ()>>,
    iterations: usize,
}

struct Saturated(Runner<Ring, ()>);

impl Saturated {
    fn new(term: &RecExpr<Ring>, rewrites: &[Rewrite<Ring, ()>], iterations: usize) -> Self {
        let runner = Runner::default()
            .with_scheduler(SimpleScheduler)
            .with_iter_limit(iterations)
            .with_node_limit(usize::MAX)
            .with_time_limit(Duration::MAX)
            .with_expr(term);
        Self(runner.run(rewrites))
    }
}

fn read_rewrites(run: &Run) -> Result<Vec<Rewrite<Ring, ()>>> {
    let mut rewrites = Vec::new();
    for line in run.read_text("rewrites")?.lines() {
        let (left, right) = line.split_once('\t').ok_or("a rewrite needs two sides")?;
        let (left, right): (Pattern<Ring>, Pattern<Ring>) = (left.parse()?, right.parse()?);
        rewrites.push(Rewrite::new(line, left, right)?);
    }
    Ok(rewrites)
}

/// Each thread takes one problem at a time.
fn saturate_batch(run: &Run) -> Result<()> {
    let rewrites = read_rewrites(run)?;
    let text = run.read_text("terms")?;
    let terms: Vec<RecExpr<Ring>> = text.lines().map(str::parse).collect::<std::result::Result<_, _>>()?;
    let threads = rayon::ThreadPoolBuilder::new().num_threads(run.threads).build()?;
    let solve = |term| {
        let Saturated(Runner { egraph, roots, .. }) = Saturated::new(term, &rewrites, usize::MAX);
        let (_, best) = Extractor::new(&egraph, AstSize).find_best(roots[0]);
        [egraph.total_number_of_nodes(), egraph.number_of_classes(), best.len()]
    };
    run.repeat(|| {
        let counts: Vec<_> = timed("seconds", || {
            Ok(threads.install(|| terms.par_iter().map(solve).collect()))
        })?;
        let bytes: Vec<u8> = counts
            .iter()
            .flatten()
            .flat_map(|&count| (count as u64).to_le_bytes())
            .collect();
        report_answer(crc32fast::hash(&bytes));
        Ok(())
    })
}

impl Rewriter for Saturated {
    type Problem = Problem;

    fn read(run: &Run) -> Result<Problem> {
        Ok(Problem {
            term: run.read_text("term")?.parse()?,
            rewrites: read_rewrites(run)?,
            iterations: run.read_column("iterations")?[0] as usize,
        })
    }

    fn saturate(problem: &Problem, _threads: usize) -> Result<Self> {
        Ok(Self::new(&problem.term, &problem.rewrites, problem.iterations))
    }

    fn rows_and_classes(&self) -> Result<[u64; 2]> {
        let egraph = &self.0.egraph;
        Ok([egraph.total_number_of_nodes() as u64, egraph.number_of_classes() as u64])
    }

    fn extract(&mut self) -> Result<[u64; 2]> {
        let (cost, term) = Extractor::new(&self.0.egraph, AstSize).find_best(self.0.roots[0]);
        Ok([cost as u64, term.len() as u64])
    }
}

fn main() -> Result<()> {
    let run = Run::from_arguments()?;
    match run.operation.as_str() {
        "rebuild" => rebuild::<Egg>(&run),
        "saturate" => saturate::<Saturated>(&run),
        "saturate-batch" => saturate_batch(&run),
        "extract" => extract::<Saturated>(&run),
        other => Err(format!("egg has no operation {other}").into()),
    }
}
