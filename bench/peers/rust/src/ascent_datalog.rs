//! The Datalog programs of `bench/workloads/datalog.cc` in ascent, with every name interned as a number.

#![allow(
    clippy::clone_on_copy,
    clippy::collapsible_if,
    clippy::let_unit_value,
    reason = "ascent writes this code"
)]

use std::collections::HashMap;

use ascent::{ascent_run, ascent_run_par};
use knaster_bench_peers::datalog::read_facts;
use knaster_bench_peers::{Result, Run};

/// Runs the rules in ascent's serial or parallel form, and returns the sizes of the listed relations.
macro_rules! sizes {
    ($threads:expr, [$($relation:ident),*], $($rules:tt)*) => {
        if $threads == 1 {
            let derived = ascent_run! { $($rules)* };
            let sizes = vec![$(derived.$relation.len()),*];
            (sizes, Box::new(derived) as Tables)
        } else {
            let derived = ascent_run_par! { $($rules)* };
            let sizes = vec![$(derived.$relation.len()),*];
            (sizes, Box::new(derived) as Tables)
        }
    };
}

/// What a run derived. The caller frees it once the time is taken, as the other contenders do.
pub type Tables = Box<dyn std::any::Any>;

#[derive(Default)]
struct Names(HashMap<String, u32>);

impl Names {
    fn read<const N: usize>(&mut self, run: &Run, relation: &str) -> Result<Vec<[u32; N]>> {
        read_facts(run, relation, |name| {
            if let Some(&number) = self.0.get(name) {
                return Ok(number);
            }
            let number = u32::try_from(self.0.len())?;
            self.0.insert(name.to_string(), number);
            Ok(number)
        })
    }
}

fn read_edges(run: &Run) -> Result<Vec<[u32; 2]>> {
    read_facts(run, "edge", |cell| Ok(cell.parse()?))
}

fn closure(run: &Run) -> Result<(Vec<usize>, Tables)> {
    let edges = read_edges(run)?;
    Ok(sizes! {
        run.threads, [path],
        relation edge(u32, u32);
        relation path(u32, u32);

        edge(a, b) <-- for &[a, b] in &edges;
        path(a, b) <-- edge(a, b);
        path(a, c) <-- path(a, b), edge(b, c);
    })
}

fn same_generation(run: &Run) -> Result<(Vec<usize>, Tables)> {
    let edges = read_edges(run)?;
    Ok(sizes! {
        run.threads, [same],
        relation edge(u32, u32);
        relation same(u32, u32);

        edge(a, b) <-- for &[a, b] in &edges;
        same(a, b) <-- edge(p, a), edge(p, b), if a != b;
        same(a, b) <-- same(p, q), edge(p, a), edge(q, b);
    })
}

fn points_to(run: &Run) -> Result<(Vec<usize>, Tables)> {
    let mut names = Names::default();
    let (allocations, assignments) = (names.read::<2>(run, "allocate")?, names.read::<2>(run, "assign")?);
    let (loads, stores) = (names.read::<3>(run, "load")?, names.read::<3>(run, "store")?);
    Ok(sizes! {
        run.threads, [points, holds],
        relation assign(u32, u32);
        relation load(u32, u32, u32);
        relation store(u32, u32, u32);
        relation points(u32, u32);
        relation holds(u32, u32, u32);

        assign(v, w) <-- for &[v, w] in &assignments;
        load(v, p, f) <-- for &[v, p, f] in &loads;
        store(p, f, w) <-- for &[p, f, w] in &stores;
        points(v, o) <-- for &[v, o] in &allocations;
        points(v, o) <-- assign(v, w), points(w, o);
        holds(b, f, o) <-- store(p, f, w), points(p, b), points(w, o);
        points(v, o) <-- load(v, p, f), points(p, b), holds(b, f, o);
    })
}

fn value_alias(run: &Run) -> Result<(Vec<usize>, Tables)> {
    let mut names = Names::default();
    let (assignments, dereferences) = (names.read::<2>(run, "assign")?, names.read::<2>(run, "dereference")?);
    Ok(sizes! {
        run.threads, [flow, memory_alias, value_alias],
        relation assign(u32, u32);
        relation dereference(u32, u32);
        relation flow(u32, u32);
        relation memory_alias(u32, u32);
        relation value_alias(u32, u32);

        assign(a, b) <-- for &[a, b] in &assignments;
        dereference(p, v) <-- for &[p, v] in &dereferences;
        flow(a, b), flow(a, a), flow(b, b), memory_alias(a, a), memory_alias(b, b) <-- assign(a, b);
        flow(a, c) <-- assign(a, b), memory_alias(b, c);
        flow(a, c) <-- flow(a, b), flow(b, c);
        memory_alias(a, b) <-- value_alias(p, q), dereference(p, a), dereference(q, b);
        value_alias(a, b) <-- flow(c, a), flow(c, b);
        value_alias(a, b) <-- memory_alias(c, d), flow(c, a), flow(d, b);
    })
}

pub fn solve(run: &Run, analysis: &str) -> Result<(Vec<usize>, Tables)> {
    match analysis {
        "closure" => closure(run),
        "same-generation" => same_generation(run),
        "points-to" => points_to(run),
        "value-alias" => value_alias(run),
        other => Err(format!("ascent has no analysis {other}").into()),
    }
}
