use knaster::rules::{Nodes, Rule, Terms};
use knaster::saturation::{BatchProblem, Limits, StopReason};
use knaster::{ErrorKind, Ids};

use crate::support::{Daemon, MIB, assert_fails};

fn unwrap_rule() -> Rule {
    let mut nodes = Nodes::default();
    let x = nodes.variable("x");
    let wrapped = nodes.op("Wrap", [x]);
    Rule::rewrite("unwrap", nodes, wrapped, x)
}

fn wrapped(leaf: &str) -> Terms {
    let mut nodes = Nodes::default();
    let leaf = nodes.op(leaf, []);
    let root = nodes.op("Wrap", [leaf]);
    Terms::new(nodes, [root])
}

#[tokio::test]
async fn problems_start_from_the_image_and_fail_alone() {
    let daemon = Daemon::start();
    let egraph = daemon.client().create_egraph("e").await.unwrap();
    egraph.run_egglog("(datatype E (A) (Wrap E))").await.unwrap();
    let mut problems = ["A", "Undeclared", "A"].map(|leaf| BatchProblem::from(wrapped(leaf)));
    problems[2].limits = Limits::default().max_iterations(0);
    let batch = egraph.saturate_batch(problems, [unwrap_rule()]).await.unwrap();
    assert_eq!((batch.image.unwrap().version, egraph.info().await.unwrap().version), (2, 2));

    let [solved, failed, limited] = batch.results.try_into().unwrap();
    let alone = egraph.saturate(wrapped("A"), [unwrap_rule()]).dry_run(true).extract(Default::default());
    let (solved, alone) = (solved.unwrap(), alone.by_name(true).await.unwrap());
    assert_eq!(solved.extraction.terms.op, ["A"]);
    assert_eq!((solved.summary, Some(solved.extraction)), (alone.summary, alone.extraction));
    let alone = egraph.saturate(wrapped("Undeclared"), []).dry_run(true).await.unwrap_err();
    assert_fails(failed, alone.kind(), "Undeclared");
    assert_eq!(limited.unwrap().summary.stop_reason, StopReason::IterationLimit);
}

#[test]
fn a_batch_spans_several_parts_each_way() {
    let daemon = Daemon::start();
    // Together they are more than any one part may hold.
    let leaves = Vec::from_iter((0..300).map(|leaf| format!("{leaf}{}", "x".repeat(60_000))));
    let problems = leaves.iter().map(|leaf| wrapped(leaf));
    let batch = daemon.client().saturate_batch(problems, [unwrap_rule()]).wait().unwrap();
    assert_eq!((batch.results.len(), batch.image), (leaves.len(), None));
    for (leaf, result) in leaves.into_iter().zip(batch.results) {
        let extraction = result.unwrap().extraction;
        assert!(extraction.terms.op == Ids::Names(vec![leaf]) && extraction.costs == [1.0]);
    }
}

#[test]
fn a_problem_may_fill_a_part_but_its_result_may_not() {
    let daemon = Daemon::start();
    let mut nodes = Nodes::default();
    let roots = Vec::from_iter((0..16).map(|leaf| nodes.op("x".repeat(MIB - 100 - leaf), [])));
    let problems = [wrapped(&"x".repeat(MIB / 2)), Terms::new(nodes, roots), wrapped("x")];
    let results = daemon.client().saturate_batch(problems, []).wait().unwrap().results;
    let [before, large, after] = results.try_into().unwrap();
    assert_fails(large, ErrorKind::ResourceExhausted, "send this problem to Saturate");
    assert_eq!([before, after].map(|result| result.unwrap().extraction.total_cost), [2.0; 2]);
}
