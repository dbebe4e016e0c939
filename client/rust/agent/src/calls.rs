//! Each RPC, through the crate's method for it.

use knaster::buffer::Data;
use knaster::dataflow::{NodeFacts, SolutionFormat};
use knaster::dispatch::{Buffer, Step};
use knaster::egraph::{ClassPairs, EGraph};
use knaster::extraction::ExtractionOptions;
use knaster::graph::{EdgeFilter, EdgeList, NodeSet, NodeSetFormat};
use knaster::image::Downloaded;
use knaster::program::ProgramSource;
use knaster::regions::RegionSource;
use knaster::{Client, Ids, Result};
use serde_json::{Value, json};

use crate::options::{ByName, Session};
use crate::read::Object;
use crate::write::Write;
use crate::{facts, rules};

fn downloaded<T: Write>(key: &str, result: Downloaded<T>) -> Value {
    json!({key: result.content.write(), "image": result.image.write(), "statistics": result.statistics.write()})
}

pub fn make(client: &Client, rpc: &str, mut request: Object, session: &mut Session) -> Result<Value> {
    let name: &str = &request.or_default::<String>("name");
    let (image, egraph, graph) = (client.image(name), client.egraph(name), client.graph(name));
    macro_rules! reply {
        ($call:expr $(; $($options:tt)*)?) => {{
            let call = $call;
            $(let call = set!(call, request; $($options)*);)?
            wait!(call, session).write()
        }};
    }
    macro_rules! download {
        ($key:literal, $call:expr $(; $($options:tt)*)?) => {{
            let call = $call;
            $(let call = set!(call, request; $($options)*);)?
            downloaded($key, wait!(call, session))
        }};
    }

    Ok(match rpc {
        "Check" => reply!(client.check_health()),
        "GetInfo" => reply!(client.info()),
        "ListWorkspaces" => json!({"workspaces": reply!(client.list_workspaces())}),
        "ListCalls" => json!({"calls": reply!(client.list_calls())}),
        "CancelCall" => reply!(client.cancel_call(request.required::<String>("id"))),

        "GetImage" => json!({"image": reply!(if request.or_default("renew") { image.renew() } else { image.info() })}),
        "ListImages" => json!({"images": reply!(client.list_images(); prefix: String)}),
        "ForkImage" => reply!(change!(client.image(request.required::<String>("source")).fork(name), request)),
        "DeleteImage" => {
            let mut change: Object = request.or_default("change");
            json!({"statistics": reply!(set!(image.delete(), change; expected_version: u64, request_id: String))})
        }
        "SetRetention" => {
            let mut change: Object = request.required("change");
            reply!(set!(image.set_retention(change.required("retention")), change;
                expected_version: u64, request_id: String))
        }
        "ExportImage" => download!("data", image.export()),
        "ImportImage" => {
            reply!(change!(client.import_image(name, request.required::<Data>("data")), request); keep_version: bool)
        }
        "UploadBuffer" => reply!(change!(client.upload_buffer(name, request.required::<Data>("data")), request)),
        "DownloadBuffer" => download!("data", client.buffer(name).download()),

        "UploadEGraph" => reply!(change!(client.upload_egraph(name, request.required("egraph")), request)),
        "DownloadEGraph" => {
            download!("egraph", egraph.download(); with_signatures: bool, omit_names: bool, omit_rows: bool)
        }
        "AddRows" => reply!(change!(egraph.add_rows(request.required("additions")), request)),
        "Canonicalize" => reply!(change!(by_name!(egraph.canonicalize(), request), request);
            additions: EGraph, merges: ClassPairs, max_rounds: u64, omit_rewrites: bool),
        "FindEquivalences" => reply!(by_name!(egraph.find_equivalences(), request)),
        "CompactUnions" => reply!(client.compact_unions(request.required("pairs"))),
        "ApplyRewrites" => reply!(change!(egraph.apply_rewrites(request.required("rewrites")), request)),
        "FindRepresentatives" => {
            reply!(by_name!(egraph.find_representatives(request.required::<Ids>("classes")), request))
        }
        "TestEquality" => reply!(egraph.test_equality(request.required("pairs"))),
        "LookUpRows" => {
            let [ops, children] = ["op", "children"].map(|key| request.or_default::<Ids>(key));
            reply!(by_name!(
                egraph.look_up_rows(ops, request.or_default::<Vec<u32>>("children_len"), children),
                request
            ))
        }
        "ListClasses" => reply!(egraph.list_classes(request.required::<Ids>("classes")); with_signatures: bool),
        "Extract" => {
            let call = request.optional("egraph").map_or_else(|| egraph.extract(), |packed| client.extract(packed));
            reply!(by_name!(call, request); roots: Ids, options: ExtractionOptions)
        }
        "RunEgglog" => rules::run_egglog(client, name, request, session)?,
        "Saturate" => rules::saturate(client, name, request, session)?,
        "SaturateBatch" => rules::saturate_batch(client, name, request, session)?,
        "Search" => rules::search(client, name, request, session)?,
        "UploadFacts" => {
            let call = egraph.upload_facts(request.required::<String>("table"), facts::take_columns(&mut request));
            reply!(change!(call, request); rows: u64)
        }
        "DownloadFacts" => reply!(egraph.download_facts(request.required::<String>("table"))),

        "UploadGraph" => reply!(change!(client.upload_graph(name, request.required("graph")), request)),
        "DownloadGraph" => download!("graph", graph.download(); omit_names: bool),
        "Step" => reply!(keep!(graph.step(request.required::<NodeSet>("frontier")), request);
            filter: EdgeFilter, dense_threshold_pct: u32, format: NodeSetFormat, accumulate: bool),
        "Reach" => reply!(keep!(graph.reach(request.required::<NodeSet>("sources")), request);
            filter: EdgeFilter, backward: bool, max_depth: u32, with_depths: bool, matched_calls: bool,
            format: NodeSetFormat),
        "FindPath" => {
            let call = graph.find_path(request.required::<NodeSet>("sources"), request.required::<Ids>("target"));
            reply!(by_name!(call, request); filter: EdgeFilter)
        }
        "BatchReach" => reply!(graph.batch_reach(request.required::<Ids>("sources"));
            source_offsets: Vec<u64>, filter: EdgeFilter, backward: bool, max_depth: u32, matched_calls: bool,
            sinks: Ids, format: NodeSetFormat),
        "EditGraph" => reply!(change!(graph.edit(), request);
            remove_edges = "remove": EdgeList, ignore_missing: bool, add_edges = "add": EdgeList,
            new_node_names: Vec<String>, new_node_count: u64),

        "Explode" => reply!(keep!(client.explode(request.required("rules")), request); omit_csr: bool),
        "UploadProblem" => reply!(change!(client.upload_problem(name, request.required("problem")), request)),
        "DownloadProblem" => download!("problem", client.problem(name).download(); omit_names: bool),
        "Solve" => {
            let by_name = request.optional("witness_format").is_some_and(|ByName(names)| names);
            reply!(client.problem(name).solve().witnesses_by_name(by_name);
                seeds: NodeFacts, unbalanced_returns: bool, nodes: Ids, with_zero: bool, format: SolutionFormat,
                explain: NodeFacts, fold_calls: bool, without_summaries: bool)
        }

        "UploadRegions" => reply!(change!(client.upload_regions(name, request.required("regions")), request)),
        "DownloadRegions" => download!("regions", client.regions(name).download()),
        "SortRegions" => reply!(keep!(client.sort_regions(request.required::<RegionSource>("source")), request);
            with_permutation: bool, omit_regions: bool),
        "ClusterRegions" => reply!(client.cluster_regions(request.required::<RegionSource>("source"))),
        "MergeRegions" => {
            reply!(keep!(client.merge_regions(request.required::<RegionSource>("source")), request); omit_regions: bool)
        }

        "CompileProgram" => {
            reply!(keep!(client.compile_program(request.required::<ProgramSource>("program")), request);
            with_cuda_source: bool, with_ptx: bool)
        }
        "DownloadProgram" => download!("program", client.program(name).download()),
        "Dispatch" => {
            let call =
                client.dispatch(request.required::<Vec<Step>>("steps"), request.or_default::<Vec<Buffer>>("buffers"));
            let mut repeat: Object = request.or_default("repeat");
            reply!(set!(call, repeat; repeat_until_zero = "until_zero": String, max_passes: u64);
                in_place: bool, loop_budget: u32, request_id: String)
        }
        _ => panic!("the call {rpc} is unknown"),
    })
}
