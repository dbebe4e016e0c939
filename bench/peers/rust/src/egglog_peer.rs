//! egglog as a library. A rebuild goes through its batched Rust API, which parses nothing and rebuilds once for all
//! unions. The other operations run the same text as Knaster.

use std::time::Instant;

use egglog::{ArcSort, CommandOutput, EGraph, Value, Write};
use knaster_bench_peers::rebuild::{Rebuilder, Rows, rebuild};
use knaster_bench_peers::rewrite::{Rewriter, extract, saturate};
use knaster_bench_peers::{Result, Run, report, report_answer, timed};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SCHEMA: &str = "(datatype Term (Leaf i64) (Unary Term) (Binary Term Term))";

struct Egglog {
    egraph: EGraph,
    sort: ArcSort,
}

impl Rebuilder for Egglog {
    type Id = Value;

    fn load(rows: &Rows, threads: usize) -> Result<(Self, Vec<Value>)> {
        // One update holds its writes in a buffer until it ends, so a single one would inflate peak memory.
        const ROWS_PER_UPDATE: usize = 1 << 16;

        let mut egraph = EGraph::new(threads);
        egraph.parse_and_run_program(None, SCHEMA)?;
        let mut rows = rows.iter();
        let mut ids: Vec<Value> = Vec::with_capacity(rows.len());
        while rows.len() > 0 {
            egraph.update(|mut state| {
                for (op, children) in rows.by_ref().take(ROWS_PER_UPDATE) {
                    ids.push(match *children {
                        [] => state.add("Leaf", i64::from(op))?,
                        [only] => state.add("Unary", ids[only as usize])?,
                        [left, right] => state.add("Binary", (ids[left as usize], ids[right as usize]))?,
                        _ => panic!("a row has more than two children"),
                    });
                }
                Ok(())
            })?;
        }
        let sort = egraph.get_sort_by_name("Term").ok_or("the schema has no sort Term")?;
        let sort = sort.clone();
        Ok((Self { egraph, sort }, ids))
    }

    fn merge(&mut self, pairs: &[(Value, Value)]) -> Result<()> {
        self.egraph
            .update(|mut state| pairs.iter().try_for_each(|&(left, right)| state.union(left, right)))?;
        Ok(())
    }

    fn find(&self, id: Value) -> Value {
        // The only public way to a canonical value.
        let class = self.egraph.value_to_class_id(&self.sort, id);
        self.egraph.class_id_to_value(&class)
    }

    fn row_count(&self) -> usize {
        self.egraph.num_tuples()
    }
}

struct Saturated(EGraph);

impl Rewriter for Saturated {
    type Problem = String;

    fn read(run: &Run) -> Result<String> {
        run.read_text("program.egg")
    }

    fn saturate(program: &String, threads: usize) -> Result<Self> {
        let mut egraph = EGraph::new(threads);
        egraph.parse_and_run_program(None, program)?;
        Ok(Self(egraph))
    }

    fn rows_and_classes(&self) -> Result<[u64; 2]> {
        let mut classes = Vec::new();
        for (name, table) in self.0.functions_iter() {
            if !table.is_let_binding() {
                self.0.constructor_enodes(name, |row| classes.push(row.eclass))?;
            }
        }
        let rows = classes.len();
        classes.sort_unstable();
        classes.dedup();
        Ok([rows as u64, classes.len() as u64])
    }

    fn extract(&mut self) -> Result<[u64; 2]> {
        match self.0.parse_and_run_program(None, "(extract $root)")?.as_slice() {
            [CommandOutput::ExtractBest(terms, cost, _)] => Ok([*cost, terms.size() as u64]),
            _ => Err("extract gave no term".into()),
        }
    }
}

fn run_program(run: &Run) -> Result<()> {
    let (program, question) = (Saturated::read(run)?, run.read_text("question.egg")?);
    run.repeat(|| {
        let mut egraph = timed("seconds", || {
            let mut egraph = EGraph::new(run.threads);
            egraph.fact_directory = Some(run.folder.clone());
            egraph.parse_and_run_program(None, &program)?;
            Ok(egraph)
        })?;
        let outputs = egraph.parse_and_run_program(None, &question)?;
        let text: String = outputs.iter().map(CommandOutput::to_string).collect();
        report_answer(crc32fast::hash(text.as_bytes()));
        Ok(())
    })
}

/// As in an interactive session. egglog has no search, so it checks the same facts, and it keeps nothing on disk.
fn small_calls(run: &Run) -> Result<()> {
    const CALLS_A_ROUND: usize = 7;

    let (program, calls) = (Saturated::read(run)?, run.read_text("calls")?);
    let Saturated(mut egraph) = timed("load_seconds", || Saturated::saturate(&program, run.threads))?;
    let calls: Vec<&str> = calls.lines().collect();
    let mut printed = String::new();
    for round in calls.chunks(CALLS_A_ROUND) {
        let mut round_seconds = 0.0;
        for call in round {
            let (kind, text) = call.split_once('\t').ok_or("a call has no kind")?;
            let commands = match kind {
                "search" => format!("(check {text})"),
                _ => text.to_string(),
            };
            let start = Instant::now();
            let outputs = egraph.parse_and_run_program(None, &commands)?;
            printed.extend(outputs.iter().map(CommandOutput::to_string));
            let seconds = start.elapsed().as_secs_f64();
            report(kind, seconds);
            round_seconds += seconds;
        }
        report("seconds", round_seconds / CALLS_A_ROUND as f64);
    }
    report_answer(crc32fast::hash(printed.as_bytes()));
    Ok(())
}

fn main() -> Result<()> {
    let run = Run::from_arguments()?;
    match run.operation.as_str() {
        "rebuild" => rebuild::<Egglog>(&run),
        "saturate" => saturate::<Saturated>(&run),
        "extract" => extract::<Saturated>(&run),
        "run-program" | "run-on-facts" => run_program(&run),
        "small-calls" | "durable-small-calls" => small_calls(&run),
        other => Err(format!("egglog has no operation {other}").into()),
    }
}
