//! IFDS tabulation as Datalog in ascent. The other Datalog programs are in `ascent_datalog.rs`.
//!
//! Only what the rules derive is a relation. The problem is indexed beforehand, untimed, and read through generative
//! clauses, which spares the path edges every index but the one that finds repeats.

use ascent::rayon::ThreadPoolBuilder;
use ascent::{ascent_run, ascent_run_par};
use knaster_bench_peers::datalog::time_analysis;
use knaster_bench_peers::{Result, Run, report_answer, timed};

mod ascent_datalog;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The context of the seeds, which no call enters.
const SEEDS: u32 = u32::MAX;

/// Tuples, grouped by their first value.
struct Groups<const N: usize> {
    starts: Vec<u32>,
    tuples: Vec<[u32; N]>,
}

impl<const N: usize> Groups<N> {
    fn new(column: &[u32]) -> Self {
        let mut tuples = column.as_chunks::<N>().0.to_vec();
        tuples.sort_unstable();
        let keys = tuples.last().map_or(0, |last| last[0] + 1);
        let starts = (0..=keys).map(|key| tuples.partition_point(|tuple| tuple[0] < key) as u32);
        Self {
            starts: starts.collect(),
            tuples,
        }
    }

    fn places(&self, key: u32) -> std::ops::Range<u32> {
        self.starts
            .get(key as usize..key as usize + 2)
            .map_or(0..0, |ends| ends[0]..ends[1])
    }

    fn of(&self, key: u32) -> &[[u32; N]] {
        let places = self.places(key);
        &self.tuples[places.start as usize..places.end as usize]
    }
}

struct Problem {
    global_count: u32,
    entries: Vec<u32>,
    /// For each node, the procedure that it is an exit of.
    exit_of: Vec<Option<u32>>,
    edges: Groups<3>,
    calls: Groups<5>,
    flows: Groups<3>,
    kills: Groups<2>,
    seeds: Vec<[u32; 2]>,
    /// Where each node's bitset begins in the answer, and where the last one ends.
    row_starts: Vec<usize>,
}

impl Problem {
    fn read(run: &Run) -> Result<Self> {
        let global_count = run.read_column("global_count")?[0];
        let mut procedure_of = Vec::new();
        let mut row_starts = vec![0];
        let sizes = run
            .read_column("node_counts")?
            .into_iter()
            .zip(run.read_column("local_fact_counts")?);
        for (procedure, (nodes, locals)) in (0..).zip(sizes) {
            for _ in 0..nodes {
                row_starts.push(row_starts[procedure_of.len()] + (1 + global_count + locals).div_ceil(32) as usize);
                procedure_of.push(procedure);
            }
        }
        let mut exit_of = vec![None; procedure_of.len()];
        for exit in run.read_column("exits")? {
            exit_of[exit as usize] = Some(procedure_of[exit as usize]);
        }
        Ok(Self {
            global_count,
            entries: run.read_column("entries")?,
            exit_of,
            edges: Groups::new(&run.read_column("edges")?),
            calls: Groups::new(&run.read_column("calls")?),
            flows: Groups::new(&run.read_column("flows")?),
            kills: Groups::new(&run.read_column("kills")?),
            seeds: run.read_column("seeds")?.as_chunks().0.to_vec(),
            row_starts,
        })
    }

    fn along_edge(&self, function: u32, fact: u32) -> impl Iterator<Item = u32> {
        self.apply(function, fact, true)
    }

    fn across_call(&self, function: u32, fact: u32) -> impl Iterator<Item = u32> {
        self.apply(function, fact, fact <= self.global_count)
    }

    fn apply(&self, function: u32, fact: u32, may_pass: bool) -> impl Iterator<Item = u32> {
        let passes = fact == 0 || may_pass && self.kills.of(function).binary_search(&[function, fact]).is_err();
        let flows = self.flows.of(function);
        let from_fact = flows[flows.partition_point(|flow| flow[1] < fact)..].iter();
        let yielded = from_fact.take_while(move |flow| flow[1] == fact).map(|flow| flow[2]);
        passes.then_some(fact).into_iter().chain(yielded)
    }
}

/// Returns the rows and the number of path edges. `$run` is the serial or the parallel form of ascent.
macro_rules! solve {
    ($run:ident, $problem:expr) => {{
        let problem: &Problem = $problem;
        let derived = $run! {
            // (fact at the entry, node, fact)
            relation path(u32, u32, u32);
            // (callee, fact at its entry, call, fact at the caller's entry)
            relation entered(u32, u32, u32, u32);
            // (procedure, fact at the entry, fact at an exit)
            relation summary(u32, u32, u32);

            path(SEEDS, node, fact), path(SEEDS, node, 0) <-- for &[node, fact] in &problem.seeds;
            path(context, to, next) <--
                path(context, node, fact),
                for &[_, to, function] in problem.edges.of(*node),
                for next in problem.along_edge(function, *fact);
            entered(callee, passed, call, context), path(passed, problem.entries[callee as usize], passed) <--
                path(context, node, fact),
                for call in problem.calls.places(*node),
                let [_, callee, _, function, _] = problem.calls.tuples[call as usize],
                for passed in problem.across_call(function, *fact);
            summary(procedure, context, fact) <--
                path(context, node, fact),
                if let Some(procedure) = problem.exit_of[*node as usize];
            path(context, to, returned) <--
                entered(callee, passed, call, context),
                summary(callee, passed, fact),
                let [_, _, to, _, function] = problem.calls.tuples[*call as usize],
                for returned in problem.across_call(function, *fact);
        };
        let mut rows = vec![0u32; problem.row_starts[problem.exit_of.len()]];
        for &(_, node, fact) in derived.path.iter() {
            rows[problem.row_starts[node as usize] + fact as usize / 32] |= 1 << (fact % 32);
        }
        (rows, derived.path.len())
    }};
}

#[allow(
    clippy::clone_on_copy,
    clippy::collapsible_if,
    clippy::let_unit_value,
    reason = "ascent writes this code"
)]
fn solve(problem: &Problem, threads: usize) -> (Vec<u32>, usize) {
    if threads == 1 {
        solve!(ascent_run, problem)
    } else {
        solve!(ascent_run_par, problem)
    }
}

fn tabulate(run: &Run) -> Result<()> {
    let problem = timed("load_seconds", || Problem::read(run))?;
    run.repeat(|| {
        let (rows, path_edges) = timed("seconds", || Ok(solve(&problem, run.threads)))?;
        println!(r#"{{"path_edges": {path_edges}}}"#);
        let bytes: Vec<u8> = rows.into_iter().flat_map(u32::to_le_bytes).collect();
        report_answer(crc32fast::hash(&bytes));
        Ok(())
    })
}

fn main() -> Result<()> {
    let run = Run::from_arguments()?;
    ThreadPoolBuilder::new().num_threads(run.threads).build_global()?;
    match run.operation.as_str() {
        "solve" => tabulate(&run),
        "run-on-facts" => time_analysis(&run, |analysis| ascent_datalog::solve(&run, analysis)),
        other => Err(format!("ascent has no operation {other}").into()),
    }
}
