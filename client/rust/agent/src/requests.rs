//! From JSON to the crate's columns and options.

use knaster::dataflow::{ExplodeRules, NodeFacts, Problem, SolutionFormat};
use knaster::egraph::{ClassPairs, Classes, EGraph, Rewrites, Rows};
use knaster::extraction::{CostModel, ExtractionOptions, OpId};
use knaster::graph::{EdgeFilter, EdgeList, Graph, NodeSet, NodeSetFormat};
use knaster::image::Retention;
use knaster::regions::{RegionSource, Regions};
use serde_json::Value;

use crate::read::{Object, Read};

read_structs! {
    Retention { durable, pinned, expiry_seconds }
    EGraph { rows, roots, op_names, classes }
    Rows { eclass, op, children_offset, children_len, children, cost, subsumed, signature, names }
    Classes { ids, names, data }
    ClassPairs { left, right }
    Rewrites { eclass, representative }
    Graph { node_count, offsets, sources, targets, kinds, sites, node_names, kind_names, site_names, first_node_number }
    EdgeList { sources, targets, kinds, sites, kind_names, site_names }
    EdgeFilter { allow_mask, allow_names }
    ExplodeRules { num_procs, blocks_per_proc, facts_per_proc, intra_edges, inter_edges, flow_gen, flow_kill }
    Problem {
        global_count, backward, unbalanced_returns, node_counts, local_fact_counts, entries, exits, edges, calls, flows,
        kills, seeds, procedure_names, node_names, global_names, local_fact_names
    }
    NodeFacts { nodes, facts }
    Regions { pattern, start, end, pattern_names }
}

read_enums! {
    NodeSetFormat, "NODE_SET_FORMAT" { Numbers = "PACKED", Names, Bitset, Count = "NONE" }
    SolutionFormat, "SOLUTION_FORMAT" { Numbers = "PACKED", Names, Rows, Count = "NONE" }
    CostModel, "COST_MODEL" { Tree, Dag }
}

impl Read for NodeSet {
    fn read(value: Value) -> Self {
        let mut set = Object::read(value);
        (set.optional("ids").map(Self::Ids))
            .or_else(|| set.optional("bitset").map(Self::Bitset))
            .unwrap_or_else(|| Self::Buffer(set.required("buffer")))
    }
}

impl Read for RegionSource {
    fn read(value: Value) -> Self {
        let mut source = Object::read(value);
        if let Some(mut names) = source.optional::<Object>("buffers") {
            let [pattern, start, end] = ["pattern", "start", "end"].map(|column| names.required(column));
            return Self::Buffers { pattern, start, end };
        }
        source.optional("image").map_or_else(|| Self::Regions(source.required("regions")), Self::Image)
    }
}

impl Read for ExtractionOptions {
    fn read(value: Value) -> Self {
        let mut given = Object::read(value);
        let options = set!(Self::default(), given; model: CostModel, variants: u64, omit_terms: bool);
        given.or_default::<Vec<Object>>("op_costs").into_iter().fold(options, |options, mut entry| {
            let op = entry.optional("name").map_or_else(|| OpId::Number(entry.required("number")), OpId::Name);
            options.op_cost(op, entry.or_default("cost"))
        })
    }
}
