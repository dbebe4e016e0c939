//! egg at its leanest: children held inline, no analysis, no explanations, and one rebuild after all unions.

use egg::{EGraph, Id, define_language};
use knaster_bench_peers::{Peer, Result, Rows, run};

define_language! {
    enum Term {
        Leaf(u32),
        "f" = Unary(Id),
        "g" = Binary([Id; 2]),
    }
}

struct Egg(EGraph<Term, ()>);

impl Peer for Egg {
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

fn main() -> Result<()> {
    run::<Egg>()
}
