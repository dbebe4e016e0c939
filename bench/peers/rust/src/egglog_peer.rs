//! egglog through its batched Rust API, which parses nothing and rebuilds once for all unions.

use egglog::{ArcSort, EGraph, Value, Write};
use knaster_bench_peers::{Peer, Result, Rows, run};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SCHEMA: &str = "(datatype Term (Leaf i64) (Unary Term) (Binary Term Term))";

struct Egglog {
    egraph: EGraph,
    sort: ArcSort,
}

impl Peer for Egglog {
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

fn main() -> Result<()> {
    run::<Egglog>()
}
