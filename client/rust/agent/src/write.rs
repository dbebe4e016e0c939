//! From the crate's results to JSON. What is None is left out.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use knaster::{ErrorKind, facts, saturation, search};
use knaster::{Ids, buffer, daemon, dataflow, dispatch, egraph, extraction, graph, image, program, regions};
use serde_json::{Map, Value, json};

pub trait Write {
    fn write(&self) -> Value;
}

/// `NotFound` as `NOT_FOUND`.
pub fn shout(variant: impl Debug) -> String {
    let mut words = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_uppercase() && !words.is_empty() {
            words.push('_');
        }
        words.push(letter.to_ascii_uppercase());
    }
    words
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

macro_rules! write_as {
    ($($($type:ty),+: |$value:pat_param| $json:expr;)*) => {$($(
        impl Write for $type {
            fn write(&self) -> Value {
                let $value = self;
                $json
            }
        }
    )+)*};
}

/// A key follows `=` where it is not the field's name. What follows `;` gives further keys and values.
macro_rules! write_structs {
    ($($type:ty { $($field:ident $(= $key:literal)?),* $(; |$value:ident| $($more:expr),*)? })*) => {$(
        impl Write for $type {
            fn write(&self) -> Value {
                $(let $value = self;)?
                object([$(([$($key,)? stringify!($field)][0], self.$field.write()),)* $($($more,)*)?])
            }
        }
    )*};
}

macro_rules! write_enums {
    ($($type:ty: $prefix:literal),*) => {
        write_as! { $($type: |variant| format!("{}_{}", $prefix, shout(variant)).into();)* }
    };
}

impl<T: Write> Write for Option<T> {
    fn write(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::write)
    }
}

impl<T: Write> Write for Vec<T> {
    fn write(&self) -> Value {
        self.iter().map(T::write).collect()
    }
}

impl<const N: usize> Write for Vec<[u32; N]> {
    fn write(&self) -> Value {
        self.as_flattened().into()
    }
}

impl<T: Write> Write for BTreeMap<String, T> {
    fn write(&self) -> Value {
        self.iter().map(|(key, value)| (key, value.write())).collect()
    }
}

impl<H> Write for image::Stored<H> {
    fn write(&self) -> Value {
        object([("image", self.image.write()), ("statistics", self.statistics.write())])
    }
}

impl<T: Write> Write for knaster::Result<T> {
    fn write(&self) -> Value {
        match self {
            Ok(value) => value.write(),
            Err(error) => json!({"error_code": code_number(error.kind()), "error_message": error.message()}),
        }
    }
}

fn code_number(kind: ErrorKind) -> u32 {
    match kind {
        ErrorKind::Cancelled => 1,
        ErrorKind::InvalidArgument => 3,
        ErrorKind::DeadlineExceeded => 4,
        ErrorKind::NotFound => 5,
        ErrorKind::AlreadyExists => 6,
        ErrorKind::PermissionDenied => 7,
        ErrorKind::ResourceExhausted => 8,
        ErrorKind::FailedPrecondition => 9,
        ErrorKind::Aborted => 10,
        ErrorKind::Unimplemented => 12,
        ErrorKind::Internal => 13,
        ErrorKind::Unavailable => 14,
        ErrorKind::DataLoss => 15,
        ErrorKind::Unauthenticated => 16,
        _ => 2,
    }
}

fn flags(column: &[bool]) -> Value {
    column.iter().map(|flag| u8::from(*flag)).collect()
}

fn kind(kind: &image::ImageKind) -> (&'static str, Value) {
    match kind {
        image::ImageKind::EGraph(info) => ("egraph", info.write()),
        image::ImageKind::Graph(info) => ("graph", info.write()),
        image::ImageKind::Buffer(info) => ("buffer", info.write()),
        image::ImageKind::Program(info) => ("program", info.write()),
        image::ImageKind::Regions(info) => ("regions", info.write()),
        image::ImageKind::Dataflow(info) => ("dataflow", info.write()),
        _ => ("kind", Value::Null),
    }
}

fn outputs(result: &dispatch::Dispatched) -> Value {
    let output = |name: &String| {
        let data = result.downloads.get(name).map_or(Value::Null, Write::write);
        (name.clone(), object([("data", data), ("kept", result.kept.get(name).map_or(Value::Null, Write::write))]))
    };
    result.downloads.keys().chain(result.kept.keys()).map(output).collect::<Map<_, _>>().into()
}

write_as! {
    (): |_| json!({});
    bool, u32, i32, u64, String: |plain| json!(plain);
    f64: |number| if *number == f64::INFINITY { json!("inf") } else { json!(number) };
    Duration: |time| json!(time.as_secs_f64());
    buffer::Data: |data| BASE64_STANDARD.encode(data).into();
    Ids: |ids| ids.numbers().map_or_else(|| json!(ids.names()), Value::from);
    graph::NodeSet: |set| object([("ids", set.ids().map_or(Value::Null, Ids::write)), ("bitset", json!(set.bitset()))]);
    saturation::WrittenFile: |file| file.text.write();
    program::Scalar: |scalar| match scalar {
        program::Scalar::U32(value) => json!({"u32": value}),
        program::Scalar::I32(value) => json!({"i32": value}),
        program::Scalar::U64(value) => json!({"u64": value}),
        program::Scalar::F32(value) => json!({"f32": value}),
        program::Scalar::Bool(value) => json!({"boolean": value}),
        other => panic!("{other:?} is unknown"),
    };
    search::Value<'_>: |value| match value {
        search::Value::Class(id) => json!(id),
        search::Value::Unit => Value::Null,
        search::Value::Bool(value) => json!(value),
        search::Value::I64(value) => json!(value),
        search::Value::F64(value) => value.write(),
        search::Value::String(text) => json!(text),
        other => panic!("{other:?} is unknown"),
    };
}

write_enums! {
    image::Backend: "BACKEND", image::Residence: "RESIDENCE", graph::StepMethod: "STEP_METHOD",
    dataflow::WitnessMove: "WITNESS_MOVE", saturation::StopReason: "STOP_REASON", search::ValueType: "VALUE_TYPE",
    program::ScalarType: "SCALAR_TYPE", program::Access: "ACCESS", program::Op: "OP", saturation::PlanWay: "PLAN_WAY"
}

write_structs! {
    daemon::DaemonInfo {
        version, devices, caches, running_jobs, queued_jobs, usage_withheld, workspace, can_store, storage
    }
    daemon::WorkspaceInfo { name, images, size_bytes, quota_images, quota_bytes }
    daemon::StorageInfo {
        images_on_device, images_on_host, images_on_disk, durable_images, durable_bytes, evicted_host_bytes,
        evicted_disk_bytes, evictions, loads, expirations, damaged_files, mended_files
    }
    daemon::CallInfo {
        id, method, workspace, age = "age_seconds", memory_bytes, phase, received_bytes, sent_bytes, iterations, rows,
        request_id, token_name
    }
    daemon::DeviceInfo { id, backend, name, processors, memory_used_bytes, memory_peak_bytes, memory_limit_bytes }
    daemon::CacheInfo { name, entries, size_bytes, hits, misses, evictions }

    image::Retention { durable, pinned, expiry_seconds }
    image::ImageInfo {
        name, version, size_bytes, retention, residence, device_id, replaced_version, replaced_kind;
        |image| kind(&image.kind)
    }
    image::EGraphInfo { rows, classes, canonical, next_class_id, named_ops, literals, has_egglog_state }
    image::GraphInfo { nodes, edges, has_kinds, has_sites, has_node_names, first_node_number }
    image::BufferInfo { length_bytes, invalid }
    image::ProgramInfo { nodes }
    image::RegionsInfo { rows, named_patterns }
    image::DataflowInfo {
        procedures, nodes, edges, calls, globals, local_facts, seeds, backward, unbalanced_returns, summarized_contexts
    }
    image::Statistics {
        backend, device, device_id, queue_time = "queue_seconds", run_time = "run_seconds", launches, host_waits,
        bytes_to_device, bytes_from_device, cache_hits, replayed, images_loaded, chose_cpu, moved_to_gpu, restarts
    }
    image::Changed { image, statistics }

    egraph::EGraph { rows, roots, op_names, classes }
    egraph::Rows {
        eclass, op, children_offset, children_len, children, cost, signature, names;
        |rows| ("subsumed", flags(&rows.subsumed))
    }
    egraph::Classes { ids, names, data }
    egraph::ClassPairs { left, right }
    egraph::Rewrites { eclass, representative }
    egraph::Canonicalized { rewrites, rewrite_count, rounds, converged, image, statistics }
    egraph::CompactedUnions { pairs, affected, rewrites, self_pairs, duplicate_pairs, statistics }
    egraph::Equivalences { pairs = "equivalences", image, statistics }
    egraph::Representatives { classes = "representatives", image, statistics }
    egraph::Equality { image, statistics; |result| ("equal", flags(&result.equal)) }
    egraph::FoundRows { classes, image, statistics; |result| ("found", flags(&result.found)) }
    egraph::ClassRows { rows, op_names, image, statistics }

    extraction::Extracted { extraction, image, statistics }
    extraction::Extraction {
        roots, costs, variant_counts, total_cost, terms;
        |result| ("nodes", result.nodes.iter().map(|node| node.unwrap_or(u32::MAX)).collect())
    }
    extraction::TermDag { eclass, op, children_len, children, row_names, literal_nodes, literals }

    saturation::Summary { stop_reason, iterations, rows, classes, stopped_at }
    saturation::Iteration {
        iteration, rows, classes, time = "seconds", match_time = "match_seconds", rebuild_time = "rebuild_seconds",
        ruleset, rules
    }
    saturation::RuleReport { name, matches, time = "seconds", banned, plan }
    saturation::PlanPass { list, given_up, steps }
    saturation::PlanStep { text, way, only_new, candidates, passed }
    saturation::Ran { output, files, summary, image, statistics }
    saturation::Saturated { summary, classes, extraction, image, statistics }
    saturation::SaturatedBatch { results, image, statistics }
    saturation::BatchResult { summary, extraction }
    facts::Table { columns, rows, values, image, statistics }
    search::MatchColumn { name, value_type = "type", sort }
    search::Matches {
        columns, count = "matches", stop_reason, texts, image, statistics;
        |matches| ("rows", Vec::from_iter(matches.rows()).write())
    }

    graph::Graph {
        node_count, offsets, sources, targets, kinds, sites, node_names, kind_names, site_names, first_node_number
    }
    graph::Stepped { nodes, node_count, method, kept, image, statistics }
    graph::Reached { nodes, node_count, depths, max_depth, kept, image, statistics }
    graph::FoundPath { nodes, image, statistics; |path| ("found", path.nodes.is_some().into()) }
    graph::BatchReached { counts, nodes, table, image, statistics }
    graph::Edited { removed_edges, added_edges, added_nodes, image, statistics }

    dataflow::Exploded { node_count, edge_count, row_ptr, col_idx, kept, statistics }
    dataflow::Problem {
        global_count, backward, unbalanced_returns, node_counts, local_fact_counts, entries, exits, edges, calls, flows,
        kills, seeds, procedure_names, node_names, global_names, local_fact_names
    }
    dataflow::NodeFacts { nodes, facts }
    dataflow::Witnesses { step_counts, steps, moves }
    dataflow::Solution { pairs, rows, pair_count, reached_contexts, new_contexts, witnesses, image, statistics }

    regions::Regions { pattern, start, end, pattern_names }
    regions::Sorted { regions, row_count, permutation, kept, statistics }
    regions::Clusters { cluster_count, merged_end, statistics; |result| ("survivor", flags(&result.survivor)) }
    regions::Merged { regions, row_count, kept, statistics }

    program::Compiled { digest, cuda_source, ptx, kept, statistics }
    program::Program {
        buffers, parameters, nodes, body;
        |program| ("workgroup_size", ["x", "y", "z"].into_iter().zip(program.workgroup_size).collect())
    }
    program::BufferDeclaration { name, scalar_type = "type", access, length }
    program::ParameterDeclaration { name, scalar_type = "type" }
    program::Node { op, operands, name, value, scalar_type = "type", axis, body, else_body }
    dispatch::Dispatched { passes, converged, statistics; |result| ("outputs", outputs(result)) }
}
