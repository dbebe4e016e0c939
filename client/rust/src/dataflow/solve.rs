use super::ProblemHandle;
use crate::image::{ImageInfo, Statistics};
use crate::{Ids, pb};

impl ProblemHandle {
    /// The facts that the seeds reach by paths on which each return matches its call.
    pub fn solve(&self) -> Solve<'static> {
        Solve::new(&self.client, request!(SolveRequest { name: self.name() }))
    }
}

record! {
    /// Pairs of a node and a fact, as two lists of one length.
    #[derive(Default)]
    NodeFacts as NodeFacts {
        /// Of the whole problem.
        nodes: Ids,
        /// Each is numbered or named within the procedure of its node.
        facts: Ids,
    }
}

impl NodeFacts {
    /// Pair i is `nodes[i]` and `facts[i]`.
    pub fn new(nodes: impl Into<Ids>, facts: impl Into<Ids>) -> Self {
        Self { nodes: nodes.into(), facts: facts.into() }
    }
}

enumeration! {
    /// How a reply spells the facts that hold.
    SolutionFormat into SolutionFormat {
        /// Pairs of ids.
        #[default]
        Numbers = Packed,
        /// Pairs of names, which is slower.
        Names = Names,
        /// A bitset for each node.
        Rows = Rows,
        /// Only how many pairs there are.
        Count = None,
    }
}

call! {
    /// See [`ProblemHandle::solve`].
    Solve(SolveRequest) -> Solution
}

setters! {
    Solve {
        /// These take the place of the problem's own, even if there are none.
        seeds: NodeFacts,
        /// Whether facts at an exit of a seed's procedure return into all its callers. By default the problem decides.
        unbalanced_returns: bool,
        /// Reports and counts the zero fact too.
        with_zero: bool,
        /// How to spell the result.
        format: SolutionFormat,
        /// The pairs that need a witness.
        explain: NodeFacts,
        /// A witness takes one step over a call that returns.
        fold_calls: bool,
        /// Neither reads the image's summaries nor adds to them, and so waits for no other solve.
        without_summaries: bool,
    } into {
        /// The nodes to report on, in this order; by default all.
        nodes: Ids,
    }
}

impl Solve<'_> {
    /// Gives the steps of witnesses as names.
    pub fn witnesses_by_name(mut self, by_name: bool) -> Self {
        self.request.set_witness_format(if by_name { pb::IdFormat::Names } else { pb::IdFormat::Packed });
        self
    }
}

record! {
    /// What [`ProblemHandle::solve`] gives.
    Solution from SolveResponse {
        /// In the order of the nodes, and then of the facts' ids.
        pairs: NodeFacts,
        /// With [`SolutionFormat::Rows`]: for each node a bitset of its procedure's facts, in whole words.
        rows: Vec<u32>,
        /// At the nodes reported on, in any format.
        pair_count: u64,
        /// A context is a procedure and a fact at its entry.
        reached_contexts: u64,
        /// Those that no earlier solve had finished.
        new_contexts: u64,
        /// For the pairs to explain.
        witnesses: Witnesses,
        /// As the call saw it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}

record! {
    /// Valid paths, each from a seed to a pair, back to back.
    Witnesses from Witnesses {
        /// One for each pair that was asked about. 0 when the pair does not hold.
        step_counts: Vec<u32>,
        /// Of all paths.
        steps: NodeFacts,
        /// One for each step.
        moves: Vec<WitnessMove>,
    }
}

enumeration! {
    /// How a step of a witness came from the one before it.
    WitnessMove from WitnessMove {
        /// The first step.
        Seed,
        /// Within a procedure.
        Edge,
        /// Into a callee.
        Call,
        /// Out of a callee.
        Return,
        /// Over a call and its return.
        FoldedCall,
    }
}
