//! To and from the `EGraph` of egraph-serialize, as the `knaster` command reads and writes its JSON.

use std::collections::{HashMap, HashSet};

use egraph_serialize::{ClassData, Cost, Node, NodeId};
use serde_json::{Map, Value};

use crate::egraph::EGraph;
use crate::egraph_json::{self, Document, INFINITE_COST};
use crate::{Error, Result};

/// Keeps node order, ids, costs, subsumed flags, roots and class data, as [`EGraph::from_json`] does.
impl TryFrom<&egraph_serialize::EGraph> for EGraph {
    type Error = Error;

    fn try_from(serialized: &egraph_serialize::EGraph) -> Result<Self> {
        let nodes = serialized.nodes.iter().map(|(id, node)| egraph_json::Node {
            id: id.as_ref().into(),
            op: node.op.as_str().into(),
            eclass: node.eclass.as_ref().into(),
            children: node.children.iter().map(|child| child.as_ref().into()).collect(),
            cost: node.cost.into_inner(),
            subsumed: node.subsumed,
        });
        let document = Document {
            nodes: nodes.collect(),
            roots: serialized.root_eclasses.iter().map(|root| root.as_ref().into()).collect(),
            class_data: serialized.class_data.iter().map(|(id, data)| (id.to_string(), data_to_json(data))).collect(),
            children_are_numbers: false,
        };
        document.resolve()
    }
}

/// Spells each child as the first node of its class, and what has no name in decimal. An infinite cost becomes 1e300,
/// since the crate cannot read its own JSON of one. A child without a row gets a node of that cost. It fails on columns
/// that do not fit each other.
impl TryFrom<&EGraph> for egraph_serialize::EGraph {
    type Error = Error;

    fn try_from(egraph: &EGraph) -> Result<Self> {
        let rows = &egraph.rows;
        let children: Vec<_> = rows.iter_children().collect();
        let optional =
            [rows.cost.len(), rows.subsumed.len(), rows.names.len()].into_iter().filter(|length| *length > 0);
        if optional.chain([rows.op.len(), children.len()]).any(|length| length != rows.len()) {
            return Err(Error::invalid("the columns of the rows do not fit each other"));
        }

        let listed_class = |index: usize| egraph.classes.ids.get(index).copied().unwrap_or(index as u32);
        let mut classes = ClassNames::default();
        for (index, name) in egraph.classes.names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            classes.by_id.insert(listed_class(index), take_free_name(name.clone(), &mut classes.taken));
        }
        // The class of each node. Those past the rows stand in for the rows that a child or a root lacks.
        let mut node_classes = rows.eclass.clone();
        let mut with_nodes: HashSet<_> = rows.eclass.iter().collect();
        node_classes.extend(children.iter().copied().flatten().filter(|child| with_nodes.insert(child)));
        // A root with a name came from a file without a node, and stays as it was.
        node_classes
            .extend(egraph.roots.iter().filter(|root| !classes.by_id.contains_key(root) && with_nodes.insert(root)));
        let node_ids = name_nodes(egraph, &node_classes, &mut classes);
        let first_nodes: HashMap<_, _> = node_classes.iter().zip(&node_ids).rev().collect();

        let mut serialized = Self::default();
        for (row, id) in node_ids.iter().enumerate() {
            let name_op = |op: &u32| egraph.op_names.get(*op as usize).cloned().unwrap_or_else(|| op.to_string());
            let cost = rows.cost.get(row).copied().unwrap_or(if row < rows.len() { 1.0 } else { f64::INFINITY });
            let own = children.get(row).copied().unwrap_or_default();
            let node = Node {
                op: rows.op.get(row).map_or_else(|| "[...]".to_owned(), name_op),
                children: own.iter().map(|child| first_nodes[child].clone()).collect(),
                eclass: classes.name(node_classes[row]).into(),
                cost: Cost::new(if cost == f64::INFINITY { INFINITE_COST } else { cost }).map_err(|_| {
                    Error::invalid(format!("egraph-serialize cannot hold node \"{id}\": its cost is NaN"))
                })?,
                subsumed: rows.subsumed.get(row) == Some(&true),
            };
            serialized.add_node(id.clone(), node);
        }
        serialized.root_eclasses = egraph.roots.iter().map(|root| classes.name(*root).into()).collect();
        for (index, text) in egraph.classes.data.iter().enumerate().filter(|(_, text)| !text.is_empty()) {
            serialized.class_data.insert(classes.name(listed_class(index)).into(), data_from_json(text));
        }
        Ok(serialized)
    }
}

#[derive(Default)]
struct ClassNames {
    by_id: HashMap<u32, String>,
    taken: HashSet<String>,
}

impl ClassNames {
    fn name(&mut self, id: u32) -> &str {
        self.by_id.entry(id).or_insert_with(|| take_free_name(id.to_string(), &mut self.taken))
    }
}

/// The first row that has a name keeps it. The others are named after their class.
fn name_nodes(egraph: &EGraph, node_classes: &[u32], classes: &mut ClassNames) -> Vec<NodeId> {
    let mut taken = HashSet::new();
    let keeps: Vec<_> = egraph.rows.names.iter().map(|name| !name.is_empty() && taken.insert(name.clone())).collect();
    let name_row = |(row, eclass): (usize, &u32)| match keeps.get(row) {
        Some(true) => egraph.rows.names[row].clone().into(),
        _ => take_free_name(format!("{}.{row}", classes.name(*eclass)), &mut taken).into(),
    };
    node_classes.iter().enumerate().map(name_row).collect()
}

fn take_free_name(mut name: String, taken: &mut HashSet<String>) -> String {
    while !taken.insert(name.clone()) {
        name.push('\'');
    }
    name
}

fn data_to_json(data: &ClassData) -> String {
    let mut object: Map<_, _> = data.extra.iter().map(|(key, text)| (key.clone(), text.as_str().into())).collect();
    object.insert("type".to_owned(), data.typ.clone().into());
    object.sort_keys();
    Value::Object(object).to_string()
}

/// Other clients may have stored any text, and the crate holds only an object of strings.
fn data_from_json(text: &str) -> ClassData {
    let Ok(mut object) = serde_json::from_str::<Map<_, _>>(text) else {
        return ClassData { typ: None, extra: HashMap::from([("text".to_owned(), text.to_owned())]) };
    };
    let spell = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let typ = object.remove("type").filter(|value| !value.is_null()).map(spell);
    ClassData { typ, extra: object.into_iter().map(|(key, value)| (key, spell(value))).collect() }
}
