//! Reads the JSON of egraph-serialize as the `knaster` command does. That crate itself refuses files that other tools
//! write: those with numbers as ids, classes as children, or `null` as a cost.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::egraph::EGraph;
use crate::{Error, Result};

/// egraph-serialize reads only finite costs, so this one stands for infinity.
pub(crate) const INFINITE_COST: f64 = 1e300;

/// An e-graph as its JSON spells it, before any id is looked up.
#[derive(Default)]
pub(crate) struct Document<'a> {
    pub(crate) nodes: Vec<Node<'a>>,
    pub(crate) roots: Vec<Cow<'a, str>>,
    /// A class, and the JSON of its data.
    pub(crate) class_data: Vec<(String, String)>,
    /// The ids of nodes are keys, and so strings. Numbers may therefore be meant as those of classes.
    pub(crate) children_are_numbers: bool,
}

pub(crate) struct Node<'a> {
    pub(crate) id: Cow<'a, str>,
    pub(crate) op: Cow<'a, str>,
    pub(crate) eclass: Cow<'a, str>,
    pub(crate) children: Vec<Cow<'a, str>>,
    pub(crate) cost: f64,
    pub(crate) subsumed: bool,
}

impl EGraph {
    /// Reads the JSON of egraph-serialize. Children may be the ids of nodes, or all be those of classes.
    pub fn from_json(text: &str) -> Result<Self> {
        let top: &RawValue = serde_json::from_str(text.strip_prefix('\u{feff}').unwrap_or(text))
            .map_err(|error| Error::invalid(format!("this is not valid JSON: {error}")))?;
        let members = object(top, "the document")?;
        if members.iter().all(|(key, _)| key != "nodes") {
            return Err(Error::invalid("there is no \"nodes\", so this is not an e-graph"));
        }
        let mut document = Document { children_are_numbers: true, ..Document::default() };
        for (key, value) in members {
            match key.as_str() {
                "nodes" => {
                    for (id, node) in object(value, "\"nodes\"")? {
                        let node = read_node(&id, node, &mut document.children_are_numbers);
                        document
                            .nodes
                            .push(node.map_err(|error| Error::invalid(format!("node \"{id}\": {}", error.message())))?);
                    }
                }
                "root_eclasses" => {
                    for root in list(value, "\"root_eclasses\"")? {
                        document.roots.push(name(root, "a root")?);
                    }
                }
                "class_data" if value.get() != "null" => {
                    let entries = object(value, "\"class_data\"")?.into_iter();
                    document.class_data.extend(entries.map(|(eclass, data)| (eclass, minified(data.get()))));
                }
                _ => {}
            }
        }
        document.resolve()
    }
}

impl Document<'_> {
    /// Numbers classes and ops in order of first appearance.
    pub(crate) fn resolve(&self) -> Result<EGraph> {
        let (mut classes, mut ops) = (Numbering::default(), Numbering::default());
        let mut class_of_node = HashMap::with_capacity(self.nodes.len());
        let node_classes: Vec<_> = self.nodes.iter().map(|node| classes.number(&node.eclass)).collect();
        for (node, eclass) in self.nodes.iter().zip(&node_classes) {
            if class_of_node.insert(&*node.id, *eclass).is_some() {
                return Err(Error::invalid(format!("node \"{}\" is defined twice", node.id)));
            }
        }
        let mut egraph =
            EGraph { roots: self.roots.iter().map(|root| classes.number(root)).collect(), ..EGraph::default() };
        for (name, data) in &self.class_data {
            let eclass = classes.number(name) as usize;
            egraph.classes.data.resize(classes.names.len(), String::new());
            egraph.classes.data[eclass].clone_from(data);
        }
        let mut children = self.classes_of_children(&class_of_node, &classes.numbers)?.into_iter();
        for (node, eclass) in self.nodes.iter().zip(node_classes) {
            egraph.rows.push(eclass, ops.number(&node.op), children.by_ref().take(node.children.len()));
            egraph.rows.cost.push(if node.cost == INFINITE_COST { f64::INFINITY } else { node.cost });
            egraph.rows.subsumed.push(node.subsumed);
            egraph.rows.names.push(node.id.to_string());
        }
        egraph.classes.names = classes.names;
        egraph.op_names = ops.names;
        Ok(egraph)
    }

    /// All children are the ids of nodes, as egraph-serialize has it, or else all are those of classes.
    fn classes_of_children(&self, nodes: &Numbers, classes: &Numbers) -> Result<Vec<u32>> {
        let children = || self.nodes.iter().flat_map(|node| &node.children).map(|child| &**child);
        // The error is the first child that is not among the ids.
        let look_up = |ids: &Numbers| -> std::result::Result<Vec<_>, _> {
            children().map(|child| ids.get(child).copied().ok_or(child)).collect()
        };
        let message = match (look_up(nodes), look_up(classes)) {
            (Ok(as_nodes), Ok(_)) if self.children_are_numbers => {
                match children().find(|child| nodes[child] != classes[child]) {
                    Some(child) => {
                        format!("child {child} could be a node or a class; write the ids of nodes as strings")
                    }
                    None => return Ok(as_nodes),
                }
            }
            (Ok(found), _) | (Err(_), Ok(found)) => return Ok(found),
            (Err(child), Err(other)) if classes.contains_key(child) => format!(
                "child \"{child}\" is not the id of a node, and \"{other}\" is not that of a class; \
                 children name only nodes, or only classes"
            ),
            (Err(child), Err(_)) => format!("child \"{child}\" is not the id of a node or of a class"),
        };
        Err(Error::invalid(message))
    }
}

type Numbers<'a> = HashMap<&'a str, u32>;

#[derive(Default)]
struct Numbering<'a> {
    numbers: Numbers<'a>,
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

fn read_node<'a>(id: &str, node: &'a RawValue, children_are_numbers: &mut bool) -> Result<Node<'a>> {
    let members = object(node, "a node")?;
    // Of a repeated key, the last counts.
    let member = |key: &str| members.iter().rev().find(|(found, _)| found == key).map(|(_, value)| *value);
    let or_null = |key: &str| member(key).unwrap_or(RawValue::NULL);
    let children = list(or_null("children"), "\"children\"")?;
    *children_are_numbers &= children.iter().all(|child| is_number(child));
    let cost = match member("cost") {
        Some(cost) if cost.get() == "null" => f64::INFINITY,
        Some(cost) => match cost.get().parse::<f64>() {
            Ok(number) if number.is_finite() => number,
            _ => return Err(wrong(cost, "\"cost\" (null for infinite)", "a finite number")),
        },
        None => 1.0,
    };
    let subsumed = or_null("subsumed");
    Ok(Node {
        id: id.to_owned().into(),
        op: name(or_null("op"), "\"op\"")?,
        eclass: name(or_null("eclass"), "\"eclass\"")?,
        children: children.into_iter().map(|child| name(child, "a child")).collect::<Result<_>>()?,
        cost,
        subsumed: match subsumed.get() {
            "true" => true,
            "false" | "null" => false,
            _ => return Err(wrong(subsumed, "\"subsumed\"", "true or false")),
        },
    })
}

fn wrong(value: &RawValue, what: &str, expected: &str) -> Error {
    let found = if value.get() == "null" { "missing or null" } else { value.get() };
    Error::invalid(format!("{what} is {found:.60}, but must be {expected}"))
}

fn is_number(value: &RawValue) -> bool {
    value.get().starts_with(|first: char| first == '-' || first.is_ascii_digit())
}

/// A string, or a number as it is spelled.
fn name<'a>(value: &'a RawValue, what: &str) -> Result<Cow<'a, str>> {
    if is_number(value) {
        return Ok(value.get().into());
    }
    serde_json::from_str(value.get()).map(Cow::Owned).map_err(|_| wrong(value, what, "a valid string"))
}

/// `null` is an empty one.
fn list<'a>(value: &'a RawValue, what: &str) -> Result<Vec<&'a RawValue>> {
    serde_json::from_str(value.get()).map(Option::unwrap_or_default).map_err(|_| wrong(value, what, "a list"))
}

fn object<'a>(value: &'a RawValue, what: &str) -> Result<Vec<(String, &'a RawValue)>> {
    serde_json::from_str(value.get()).map(|Members(members)| members).map_err(|_| wrong(value, what, "an object"))
}

/// Without the white space between its tokens. Numbers keep their spelling, and members their order.
fn minified(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let keeps = |character: &char| {
        in_string ^= *character == '"' && !escaped;
        escaped = *character == '\\' && !escaped;
        in_string || !character.is_ascii_whitespace()
    };
    json.chars().filter(keeps).collect()
}

/// Those of an object in their order, among which a key may come twice.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
