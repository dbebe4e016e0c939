//! To and from the `EGraph` of egraph-serialize, as the `knaster` command reads and writes its JSON.

use std::collections::{HashMap, HashSet};

use egraph_serialize::{ClassData, Cost, Node, NodeId};
use serde_json::{Map, Value};

use crate::egraph::EGraph;
use crate::{Error, Result};

/// Keeps node order, ids, costs, subsumed flags, roots and class data. Classes and ops are numbered in order of first
/// appearance. It fails on a child that is no node.
impl TryFrom<&egraph_serialize::EGraph> for EGraph {
    type Error = Error;

    fn try_from(serialized: &egraph_serialize::EGraph) -> Result<Self> {
        let (mut classes, mut ops) = (Numbering::default(), Numbering::default());
        let row_classes: Vec<_> = serialized.nodes.values().map(|node| classes.number(node.eclass.as_ref())).collect();
        let mut egraph = Self::default();
        for ((id, node), eclass) in serialized.nodes.iter().zip(&row_classes) {
            let class_of = |child: &NodeId| match serialized.nodes.get_index_of(child) {
                Some(row) => Ok(row_classes[row]),
                None => Err(Error::invalid(format!("node \"{id}\" has the child \"{child}\", which is no node"))),
            };
            let children = node.children.iter().map(class_of).collect::<Result<Vec<_>>>()?;
            egraph.rows.push(*eclass, ops.number(&node.op), children);
            egraph.rows.cost.push(node.cost.into_inner());
            egraph.rows.subsumed.push(node.subsumed);
            egraph.rows.names.push(id.to_string());
        }
        egraph.roots = serialized.root_eclasses.iter().map(|root| classes.number(root.as_ref())).collect();
        for (id, data) in &serialized.class_data {
            let eclass = classes.number(id.as_ref()) as usize;
            egraph.classes.data.resize(classes.names.len(), String::new());
            egraph.classes.data[eclass] = data_to_json(data);
        }
        egraph.classes.names = classes.names;
        egraph.op_names = ops.names;
        Ok(egraph)
    }
}

/// Spells each child as the first node of its class, and what has no name in decimal. It fails on a child whose class
/// has no row, and on columns that do not fit each other.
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
        let node_ids = name_rows(egraph, &mut classes);
        let first_rows: HashMap<_, _> = rows.eclass.iter().zip(&node_ids).rev().collect();

        let mut serialized = Self::default();
        for (row, id) in node_ids.iter().enumerate() {
            let refuse = |cause: String| Error::invalid(format!("egraph-serialize cannot hold node \"{id}\": {cause}"));
            let spell = |child: &u32| match first_rows.get(child) {
                Some(first) => Ok(NodeId::clone(first)),
                None => Err(refuse(format!("its child \"{}\" has no node", classes.name(*child)))),
            };
            let op = rows.op[row];
            let node = Node {
                op: egraph.op_names.get(op as usize).cloned().unwrap_or_else(|| op.to_string()),
                children: children[row].iter().map(spell).collect::<Result<_>>()?,
                eclass: classes.name(rows.eclass[row]).into(),
                cost: Cost::new(rows.cost.get(row).copied().unwrap_or(1.0))
                    .map_err(|_| refuse("its cost is NaN".into()))?,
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
struct Numbering<'a> {
    numbers: HashMap<&'a str, u32>,
    names: Vec<String>,
}

impl<'a> Numbering<'a> {
    fn number(&mut self, name: &'a str) -> u32 {
        *self.numbers.entry(name).or_insert_with(|| {
            self.names.push(name.to_owned());
            (self.names.len() - 1) as u32
        })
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
fn name_rows(egraph: &EGraph, classes: &mut ClassNames) -> Vec<NodeId> {
    let mut taken = HashSet::new();
    let keeps: Vec<_> = egraph.rows.names.iter().map(|name| !name.is_empty() && taken.insert(name.clone())).collect();
    let name_row = |(row, eclass): (usize, &u32)| match keeps.get(row) {
        Some(true) => egraph.rows.names[row].clone().into(),
        _ => take_free_name(format!("{}.{row}", classes.name(*eclass)), &mut taken).into(),
    };
    egraph.rows.eclass.iter().enumerate().map(name_row).collect()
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
