use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use egraph_serialize::{ClassData, Cost, EGraph as Serialized, Node};
use knaster::ErrorKind;
use knaster::egraph::EGraph;

use crate::support::{Daemon, Folder, assert_fails};

fn node(op: &str, children: &[&str], eclass: &str, cost: f64) -> Node {
    let children = children.iter().map(|child| (*child).into()).collect();
    Node { op: op.into(), children, eclass: eclass.into(), cost: Cost::new(cost).unwrap(), subsumed: false }
}

fn data(typ: Option<&str>, extra: &[(&str, &str)]) -> ClassData {
    let extra: HashMap<_, _> = extra.iter().map(|(key, text)| (key.to_string(), text.to_string())).collect();
    ClassData { typ: typ.map(String::from), extra }
}

#[test]
fn everything_comes_back_through_the_daemon() {
    let mut sent = Serialized::default();
    sent.add_node("sum", node("+", &["x", "y"], "S", -1.5));
    sent.add_node("x", node("x", &[], "λ", 1e300));
    sent.add_node("y", Node { subsumed: true, ..node("y", &[], "λ", 1.0) });
    sent.root_eclasses = vec!["bare".into(), "S".into()];
    sent.class_data.insert("only-data".into(), data(None, &[]));
    sent.class_data.insert("λ".into(), data(Some("Math"), &[("let", "\"v\"")]));

    let packed = EGraph::try_from(&sent).unwrap();
    assert_eq!(packed.rows.cost, [-1.5, f64::INFINITY, 1.0]);
    assert_eq!(packed.classes.names, ["S", "λ", "bare", "only-data"]);
    assert_eq!(packed.classes.data[1], r#"{"let":"\"v\"","type":"Math"}"#);
    let daemon = Daemon::start();
    let image = daemon.client().upload_egraph("e", packed).wait().unwrap();
    let back = Serialized::try_from(&image.download().wait().unwrap().content).unwrap();

    // A child comes back as the first node of its class.
    sent.nodes[0].children[1] = "x".into();
    assert_eq!(back, sent);
    assert!(back.nodes.keys().eq(sent.nodes.keys()));
}

#[test]
fn what_has_no_name_gets_a_free_one() {
    let mut egraph = EGraph::default();
    egraph.rows.push(7, 0, []);
    egraph.rows.push(3, 5, [7]);
    egraph.rows.names = vec![String::new(), "7'.0".to_owned()];
    egraph.op_names = vec!["a".to_owned()];
    egraph.classes.ids = vec![3, 7];
    egraph.classes.names = vec!["7".to_owned(), String::new()];
    egraph.classes.data = vec!["plain".to_owned(), r#"{"type": "T", "size": [1]}"#.to_owned()];

    let mut expected = Serialized::default();
    expected.add_node("7'.0'", node("a", &[], "7'", 1.0));
    expected.add_node("7'.0", node("5", &["7'.0'"], "7", 1.0));
    expected.class_data.insert("7".into(), data(None, &[("text", "plain")]));
    expected.class_data.insert("7'".into(), data(Some("T"), &[("size", "[1]")]));
    assert_eq!(Serialized::try_from(&egraph).unwrap(), expected);
}

#[test]
fn what_does_not_fit_is_refused() {
    let mut dangling = Serialized::default();
    dangling.add_node("n", node("f", &["gone"], "c", 1.0));
    assert_fails(EGraph::try_from(&dangling), ErrorKind::InvalidArgument, "\"gone\" is not the id of a node");

    let mut egraph = EGraph::default();
    egraph.rows.push(0, 0, [1]);
    egraph.rows.children_len[0] = 2;
    assert_fails(Serialized::try_from(&egraph), ErrorKind::InvalidArgument, "do not fit");
}

/// In the words of tests/client/egraph_json.txt.
fn describe(egraph: &EGraph) -> Vec<String> {
    let (rows, classes) = (&egraph.rows, &egraph.classes.names);
    let class = |id: &u32| classes[*id as usize].as_str();
    let mut lines = vec![format!("classes {}", classes.join(" ")).trim_end().to_owned()];
    for (row, children) in rows.iter_children().enumerate() {
        let children: Vec<_> = children.iter().map(class).collect();
        let (name, op) = (&rows.names[row], &egraph.op_names[rows.op[row] as usize]);
        let (eclass, cost) = (class(&rows.eclass[row]), rows.cost[row]);
        let flag = if rows.subsumed[row] { ", subsumed" } else { "" };
        lines.push(format!("node {name}: {op}({}) in {eclass}, cost {cost}{flag}", children.join(" ")));
    }
    lines.extend(egraph.roots.iter().map(|root| format!("root {}", class(root))));
    let with_data = classes.iter().zip(&egraph.classes.data).filter(|(_, data)| !data.is_empty());
    lines.extend(with_data.map(|(name, data)| format!("data {name} {data}")));
    lines
}

#[test]
fn the_shared_cases_are_read() {
    let cases: Vec<_> = include_str!("../../../../tests/client/egraph_json.txt").split("\n== ").skip(1).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let (name, rest) = case.split_once('\n').unwrap();
        let (json, expected) = rest.split_once("\n--").unwrap();
        match expected.strip_prefix(" refused: ") {
            Some(words) => drop(assert_fails(EGraph::from_json(json), ErrorKind::InvalidArgument, words.trim())),
            None => assert_eq!(describe(&EGraph::from_json(json).unwrap()).join("\n"), expected.trim(), "{name}"),
        }
    }
}

/// It lies beside the daemon in a release, and elsewhere in a build.
fn command() -> PathBuf {
    let daemon = PathBuf::from(std::env::var_os("KNASTER_TEST_DAEMON").unwrap());
    let built = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../bazel-bin/client/cli/knaster");
    Some(daemon.with_file_name("knaster")).filter(|beside| beside.exists()).unwrap_or(built)
}

#[test]
fn the_crate_loads_what_the_command_writes() {
    let (daemon, folder) = (Daemon::start(), Folder::new());
    let (program, json) = (folder.path().join("p.egg"), folder.path().join("out.json"));
    let text = r#"(datatype M (Num i64) (Add M M)) (constructor Secret (String) M :unextractable)
        (function lo (M) f64 :merge (max old new)) (relation seen (M))
        (let $e (Add (Num 1) (Num 2))) (let $f (Secret "a")) (let $n 2)
        (union $e $f) (set (lo $e) 0.5) (seen $e) (delete (Num 1))
        (let $gone (Add $e $e)) (delete (Add $e $e))"#;
    std::fs::write(&program, text).unwrap();
    let mut run = Command::new(command());
    run.args(["--quiet", "--server", &daemon.folder.address(), "run", "--keep", "e"])
        .arg(&program)
        .arg("-o")
        .arg(&json);
    assert!(run.status().unwrap().success());

    let loaded = Serialized::from_json_file(&json).unwrap();
    let describe = |node: &Node| {
        let data = &loaded.class_data[&node.eclass];
        let children: Vec<_> = node.children.iter().map(|child| loaded[child].op.as_str()).collect();
        let globals = data.extra.get("let").map_or("", String::as_str);
        format!("{} {:e} {} [{globals}] {}", node.op, *node.cost, data.typ.as_ref().unwrap(), children.len())
    };
    let mut nodes: Vec<_> = loaded.nodes.values().map(describe).collect();
    nodes.sort();
    let expected = [
        "\"a\" 1e0 String [] 0",
        "0.5 1e0 f64 [] 0",
        "1 1e0 i64 [] 0",
        "2 1e0 i64 [$n] 0",
        "Add 1e0 M [$e, $f] 2",
        "Num 1e0 M [] 1",
        "Secret 1e300 M [$e, $f] 1",
        "[...] 1e300 M [$gone] 0",
        "[...] 1e300 M [] 0",
        "lo 1e300 f64 [] 1",
        "seen 1e0 @seenSort [] 1",
    ];
    assert_eq!(nodes, expected);
    let downloaded = daemon.client().egraph("e").download().wait().unwrap().content;
    assert_eq!(Serialized::try_from(&downloaded).unwrap(), loaded);
}
