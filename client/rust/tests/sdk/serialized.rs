use std::collections::HashMap;

use egraph_serialize::{ClassData, Cost, EGraph as Serialized, Node};
use knaster::ErrorKind;
use knaster::egraph::EGraph;

use crate::support::{Daemon, assert_fails};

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
    sent.add_node("x", node("x", &[], "λ", f64::INFINITY));
    sent.add_node("y", Node { subsumed: true, ..node("y", &[], "λ", 1.0) });
    sent.root_eclasses = vec!["bare".into(), "S".into()];
    sent.class_data.insert("only-data".into(), data(None, &[]));
    sent.class_data.insert("λ".into(), data(Some("Math"), &[("let", "\"v\"")]));

    let packed = EGraph::try_from(&sent).unwrap();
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
    assert_fails(EGraph::try_from(&dangling), ErrorKind::InvalidArgument, "\"gone\", which is no node");

    let mut egraph = EGraph::default();
    egraph.rows.push(0, 0, [1]);
    assert_fails(Serialized::try_from(&egraph), ErrorKind::InvalidArgument, "its child \"1\" has no node");
    egraph.rows.children_len[0] = 2;
    assert_fails(Serialized::try_from(&egraph), ErrorKind::InvalidArgument, "do not fit");
}
