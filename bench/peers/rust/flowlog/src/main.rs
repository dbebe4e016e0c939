//! The Datalog programs in FlowLog's batch mode. `build.rs` compiles the `.dl` files beside this one.

use knaster_bench_peers::datalog::{read_facts, time_analysis};
use knaster_bench_peers::{Result, Run};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

macro_rules! programs {
    ($($name:ident),*) => {$(
        #[allow(clippy::all, unused, reason = "FlowLog writes this code")]
        mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    )*};
}

programs!(closure, same_generation, points_to, value_alias);

fn edges(run: &Run) -> Result<Vec<(i32, i32)>> {
    let rows = read_facts::<i32, 2>(run, "edge", |cell| Ok(cell.parse()?))?;
    Ok(rows.into_iter().map(Into::into).collect())
}

/// FlowLog interns the strings itself.
fn names<Row: From<[String; N]>, const N: usize>(run: &Run, relation: &str) -> Result<Vec<Row>> {
    let rows = read_facts(run, relation, |cell| Ok(cell.to_string()))?;
    Ok(rows.into_iter().map(Row::from).collect())
}

fn solve(run: &Run, analysis: &str) -> Result<Vec<usize>> {
    match analysis {
        "closure" => {
            let mut engine = closure::BatchEngine::new(run.threads);
            engine.insert_edge(edges(run)?);
            Ok(vec![engine.run().path_size])
        }
        "same-generation" => {
            let mut engine = same_generation::BatchEngine::new(run.threads);
            engine.insert_edge(edges(run)?);
            Ok(vec![engine.run().same_size])
        }
        "points-to" => {
            let mut engine = points_to::BatchEngine::new(run.threads);
            engine.insert_allocate(names::<_, 2>(run, "allocate")?);
            engine.insert_assign(names::<_, 2>(run, "assign")?);
            engine.insert_load(names::<_, 3>(run, "load")?);
            engine.insert_store(names::<_, 3>(run, "store")?);
            let results = engine.run();
            Ok(vec![results.points_size, results.holds_size])
        }
        "value-alias" => {
            let mut engine = value_alias::BatchEngine::new(run.threads);
            engine.insert_assign(names::<_, 2>(run, "assign")?);
            engine.insert_dereference(names::<_, 2>(run, "dereference")?);
            let results = engine.run();
            Ok(vec![
                results.flow_size,
                results.memory_alias_size,
                results.value_alias_size,
            ])
        }
        other => Err(format!("FlowLog has no analysis {other}").into()),
    }
}

fn main() -> Result<()> {
    let run = Run::from_arguments()?;
    if run.operation != "run-on-facts" {
        return Err(format!("FlowLog has no operation {}", run.operation).into());
    }
    time_analysis(&run, |analysis| Ok((solve(&run, analysis)?, ())))
}
