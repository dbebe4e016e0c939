use super::ProblemHandle;
use crate::Client;
use crate::call::new_change;

record! {
    /// An IFDS problem. Nodes are numbered through all procedures in turn. Facts are numbered within a procedure: 0 is
    /// the zero fact, 1 to `global_count` are the globals, and the procedure's own follow.
    #[derive(Default)]
    Problem as DataflowProblem {
        /// Facts that every procedure has.
        global_count: u32,
        /// Facts travel against the edges, enter a callee at its exits, and leave it at its entry.
        backward: bool,
        /// For a solve that does not say.
        unbalanced_returns: bool,
        /// One for each procedure.
        node_counts: Vec<u32>,
        /// One for each procedure.
        local_fact_counts: Vec<u32>,
        /// One node for each procedure.
        entries: Vec<u32>,
        /// Nodes, of all procedures.
        exits: Vec<u32>,
        /// `[from, to, function]`, within one procedure.
        edges: Vec<[u32; 3]>,
        /// `[site, callee, return node, function in, function out]`
        calls: Vec<[u32; 5]>,
        /// `[function, from fact, to fact]`. A function that is listed nowhere changes nothing.
        flows: Vec<[u32; 3]>,
        /// `[function, fact]`
        kills: Vec<[u32; 2]>,
        /// `[node, fact]`, for a solve that brings none.
        seeds: Vec<[u32; 2]>,
        /// Optional: one for each procedure, all different.
        procedure_names: Vec<String>,
        /// Optional: one for each node, all different.
        node_names: Vec<String>,
        /// Optional, but only with `local_fact_names`: one for each global.
        global_names: Vec<String>,
        /// One for each local fact of each procedure in turn.
        local_fact_names: Vec<String>,
    }
}

impl Client {
    /// Makes or replaces a dataflow problem.
    pub fn upload_problem(&self, name: impl Into<String>, problem: Problem) -> UploadProblem<'static> {
        let request = request!(UploadProblemRequest { name: name.into(), change: new_change(), problem: problem });
        UploadProblem::new(self, request)
    }
}

impl ProblemHandle {
    /// The problem as it was sent.
    pub fn download(&self) -> DownloadProblem<'static> {
        DownloadProblem::new(&self.client, request!(DownloadProblemRequest { name: self.name() }))
    }
}

upload_call! {
    /// See [`Client::upload_problem`].
    UploadProblem(UploadProblemRequest) -> ProblemHandle
}

download_call! {
    /// See [`ProblemHandle::download`].
    DownloadProblem(DownloadProblemRequest) -> problem: Problem
}

setters! {
    DownloadProblem {
        /// Leaves out all names.
        omit_names: bool,
    }
}
