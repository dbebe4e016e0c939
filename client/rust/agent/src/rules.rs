//! The calls that run rules or search.

use knaster::egraph::EGraph;
use knaster::extraction::{ExtractionOptions, OpId};
use knaster::rules::{Node, Nodes, Pattern, Query, Rule, Terms};
use knaster::saturation::{BatchProblem, Limits, Scheduler, Source};
use knaster::search::Facts;
use knaster::{Client, Result};
use serde_json::Value;

use crate::options::Session;
use crate::read::{Object, Read};
use crate::write::Write;

macro_rules! run {
    ($call:expr, $request:ident, $session:ident) => {{
        let mut iterations = Vec::new();
        let mut call = set!(change!($call, $request), $request;
            start_from = "egraph": EGraph, dry_run: bool, limits: Limits, scheduler: Scheduler, with_plans: bool);
        if $request.or_default("with_progress") {
            call = call.on_iteration(|iteration| iterations.push(iteration));
        }
        let mut reply = wait!(call, $session).write();
        reply["iterations"] = iterations.write();
        Ok(reply)
    }};
}

pub fn run_egglog(client: &Client, name: &str, mut request: Object, session: &mut Session) -> Result<Value> {
    let mut sources = request.required::<Vec<Source>>("sources").into_iter();
    let first = sources.next().expect("a source");
    let call = if name.is_empty() { client.run_egglog(first) } else { client.egraph(name).run_egglog(first) };
    let mut call = sources.fold(call, |call, source| call.source(source));
    for mut file in request.or_default::<Vec<Object>>("files") {
        call = call.input_file(file.required::<String>("name"), file.required::<String>("text"));
    }
    run!(call, request, session)
}

pub fn saturate(client: &Client, name: &str, mut request: Object, session: &mut Session) -> Result<Value> {
    let (terms, rules) = (request.or_default("terms"), request.or_default::<Vec<Rule>>("rules"));
    let call = if name.is_empty() { client.saturate(terms, rules) } else { client.egraph(name).saturate(terms, rules) };
    let call = request.or_default::<Vec<String>>("rulesets").into_iter().fold(call, |call, name| call.ruleset(name));
    run!(set!(by_name!(call, request), request; until: Pattern, extract: ExtractionOptions), request, session)
}

pub fn saturate_batch(client: &Client, name: &str, mut request: Object, session: &mut Session) -> Result<Value> {
    let (problems, rules): (Vec<BatchProblem>, Vec<Rule>) =
        (request.or_default("problems"), request.or_default("rules"));
    let call = match name {
        "" => client.saturate_batch(problems, rules),
        _ => client.egraph(name).saturate_batch(problems, rules),
    };
    let call = request.or_default::<Vec<String>>("rulesets").into_iter().fold(call, |call, name| call.ruleset(name));
    Ok(wait!(set!(call, request; limits: Limits, scheduler: Scheduler, extract: ExtractionOptions), session).write())
}

pub fn search(client: &Client, name: &str, mut request: Object, session: &mut Session) -> Result<Value> {
    let facts = request.optional("text").map_or_else(|| Facts::Pattern(request.required("pattern")), Facts::Text);
    let call = match request.optional("egraph") {
        Some(egraph) => client.search(egraph, facts),
        None => client.egraph(name).search(facts),
    };
    Ok(wait!(set!(call, request; max_matches: u64, limits: Limits, with_texts = "as_text": bool), session).write())
}

read_structs! {
    Terms { nodes, roots, unions }
    BatchProblem { terms, until, limits }
    Query { terms, equal, different }
    Pattern { nodes, query }
    Rule { name, nodes, query, additions, unions, subsumptions, sets, deletions }
}

impl Read for (u32, u32) {
    fn read(value: Value) -> Self {
        let mut pair = Object::read(value);
        (pair.or_default("left"), pair.or_default("right"))
    }
}

impl Read for Nodes {
    fn read(value: Value) -> Self {
        Self(Read::read(value))
    }
}

impl Read for Node {
    fn read(value: Value) -> Self {
        let mut node = Object::read(value);
        if let Some(op) = node.optional("op").map(OpId::Name).or_else(|| node.optional("op_number").map(OpId::Number)) {
            return Self::Op(op, node.or_default("children"));
        }
        (node.optional("variable").map(Self::Variable))
            .or_else(|| node.optional("i64").map(Self::I64))
            .or_else(|| node.optional("f64").map(Self::F64))
            .or_else(|| node.optional("boolean").map(Self::Bool))
            .unwrap_or_else(|| Self::String(node.required("text")))
    }
}

impl Read for Source {
    fn read(value: Value) -> Self {
        let mut source = Object::read(value);
        Self::new(source.required::<String>("text"))
            .file(source.or_default::<String>("file"))
            .position(source.or_default("line"), source.or_default("column"))
    }
}

impl Read for Limits {
    fn read(value: Value) -> Self {
        let mut limits = Object::read(value);
        set!(Self::default(), limits;
            max_rows: u64, max_memory_bytes: u64, max_seconds: f64, max_iterations: u64)
    }
}

impl Read for Scheduler {
    fn read(value: Value) -> Self {
        let mut scheduler = Object::read(value);
        scheduler.optional::<Object>("simple");
        scheduler.optional("back_off").map_or(Self::Simple, |mut numbers: Object| Self::BackOff {
            match_limit: numbers.optional("match_limit"),
            ban_length: numbers.optional("ban_length"),
        })
    }
}
