use crate::Ids;

record! {
    /// An e-graph as columns.
    #[derive(Default)]
    EGraph as EGraph {
        /// Its e-nodes.
        rows: Rows,
        /// Class ids.
        roots: Vec<u32>,
        /// Optional: the names of op 0, 1, 2 and so on, all different.
        op_names: Vec<String>,
        /// Optional.
        classes: Classes,
    }
}

record! {
    /// E-nodes, one entry of each column a row.
    #[derive(Default)]
    Rows as Rows {
        /// Class ids may be sparse.
        eclass: Vec<u32>,
        /// Op numbers.
        op: Vec<u32>,
        /// Where the row's children begin in `children`. Empty when they lie back to back in row order.
        children_offset: Vec<u64>,
        /// How many children the row has.
        children_len: Vec<u32>,
        /// Class ids. This column has a length of its own.
        children: Vec<u32>,
        /// Optional, 1 when absent. It may be infinite or negative, but not NaN.
        cost: Vec<f64>,
        /// Optional.
        subsumed: Vec<bool>,
        /// A hash of op and children, which replies fill on request. It is ignored in a request.
        signature: Vec<u32>,
        /// Optional. Empty for a row without a name.
        names: Vec<String>,
    }
}

impl Rows {
    /// Appends a row to the columns that are not optional, and to `children_offset` if it is in use.
    ///
    /// # Panics
    ///
    /// With more than `u32::MAX` children.
    pub fn push(&mut self, eclass: u32, op: u32, children: impl IntoIterator<Item = u32>) {
        let offset = self.children.len();
        if !self.children_offset.is_empty() {
            self.children_offset.push(offset as u64);
        }
        self.eclass.push(eclass);
        self.op.push(op);
        self.children.extend(children);
        self.children_len.push((self.children.len() - offset).try_into().expect("a row has fewer than 2^32 children"));
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.eclass.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.eclass.is_empty()
    }

    /// The children of each row in turn. It ends early at a row whose children are not within `children`.
    pub fn iter_children(&self) -> impl Iterator<Item = &[u32]> {
        let mut next = 0;
        self.children_len.iter().enumerate().map_while(move |(row, length)| {
            if !self.children_offset.is_empty() {
                next = usize::try_from(*self.children_offset.get(row)?).ok()?;
            }
            let children = self.children.get(next..)?.get(..*length as usize)?;
            next += children.len();
            Some(children)
        })
    }
}

record! {
    /// Names and data of classes. A class listed here needs no row.
    #[derive(Default)]
    Classes as Classes {
        /// Empty for 0, 1, 2 and so on.
        ids: Vec<u32>,
        /// Optional, one a class, all different.
        names: Vec<String>,
        /// Optional, one a class: any text, which the daemon only stores.
        data: Vec<String>,
    }
}

record! {
    /// Pairs of classes, as two lists of one length.
    #[derive(Default)]
    ClassPairs as ClassPairs {
        /// The first of each pair.
        left: Ids,
        /// The second.
        right: Ids,
    }
}

impl ClassPairs {
    /// Pair i is `left[i]` and `right[i]`.
    pub fn new(left: impl Into<Ids>, right: impl Into<Ids>) -> Self {
        Self { left: left.into(), right: right.into() }
    }
}

record! {
    /// Classes that become others. Replies sort them by the id of `eclass`.
    #[derive(Default)]
    Rewrites as Rewrites {
        /// Those that lose their ids.
        eclass: Ids,
        /// What each becomes.
        representative: Ids,
    }
}

impl Rewrites {
    /// `eclass[i]` becomes `representative[i]`.
    pub fn new(eclass: impl Into<Ids>, representative: impl Into<Ids>) -> Self {
        Self { eclass: eclass.into(), representative: representative.into() }
    }
}
