use super::{ClassPairs, EGraph, EGraphHandle, Rewrites};
use crate::call::new_change;
use crate::image::{Changed, ImageInfo, Statistics, Stored};
use crate::{Client, Result};

impl Client {
    /// Makes an empty e-graph. A name in use is [`Aborted`](crate::ErrorKind::Aborted), unless `replace` or
    /// `expected_version` is set.
    pub fn create_egraph(&self, name: impl Into<String>) -> CreateEGraph<'static> {
        CreateEGraph::new(self, self.upload_egraph(name, EGraph::default()).request)
    }

    /// Makes or replaces an e-graph, with the rows as they are, whether or not they are closed under congruence.
    pub fn upload_egraph(&self, name: impl Into<String>, egraph: EGraph) -> UploadEGraph<'static> {
        UploadEGraph::new(
            self,
            request!(UploadEGraphRequest { name: name.into(), change: new_change(), egraph: egraph }),
        )
    }
}

impl EGraphHandle {
    /// Appends rows as they are. Rows, roots and op names continue the image's, and an unknown class id makes a class.
    pub fn add_rows(&self, additions: EGraph) -> AddRows<'static> {
        let request = request!(AddRowsRequest { name: self.name(), change: new_change(), additions: additions });
        AddRows::new(&self.client, request)
    }

    /// Reaches the congruence closure, after any additions and merges.
    pub fn canonicalize(&self) -> Canonicalize<'static> {
        Canonicalize::new(&self.client, request!(CanonicalizeRequest { name: self.name(), change: new_change() }))
    }

    /// One simultaneous substitution over classes and children. Rows that become equal stay apart.
    pub fn apply_rewrites(&self, rewrites: Rewrites) -> ApplyRewrites<'static> {
        let request = request!(ApplyRewritesRequest { name: self.name(), change: new_change(), rewrites: rewrites });
        ApplyRewrites::new(&self.client, request)
    }
}

call! {
    /// See [`Client::create_egraph`].
    CreateEGraph(UploadEGraphRequest) -> Stored<EGraphHandle> {}
}

impl CreateEGraph<'_> {
    async fn run(mut self) -> Result<Stored<EGraphHandle>> {
        let change = self.change();
        if !change.replace {
            change.expected_version.get_or_insert(0);
        }
        UploadEGraph { call: self.call, request: self.request }.run().await
    }
}

upload_call! {
    /// See [`Client::upload_egraph`].
    UploadEGraph(UploadEGraphRequest) -> EGraphHandle
}

call! {
    /// See [`EGraphHandle::add_rows`].
    AddRows(AddRowsRequest) -> Changed
}

call! {
    /// See [`EGraphHandle::apply_rewrites`].
    ApplyRewrites(ApplyRewritesRequest) -> Changed
}

call! {
    /// See [`EGraphHandle::canonicalize`].
    Canonicalize(CanonicalizeRequest) -> Canonicalized
}

setters! {
    Canonicalize {
        /// Rows to append first, as in [`EGraphHandle::add_rows`].
        additions: EGraph,
        /// Classes to merge after the additions.
        merges: ClassPairs,
        /// Stops after this many rounds, and commits what they did.
        max_rounds: u64,
        /// Gives only the counts.
        omit_rewrites: bool,
    }
}

changed_reply!(AddRowsResponse, ApplyRewritesResponse);
change_options!(CreateEGraph, AddRows, ApplyRewrites, Canonicalize);
by_name_option!(Canonicalize);

record! {
    /// What [`EGraphHandle::canonicalize`] did.
    Canonicalized from CanonicalizeResponse {
        /// One for each class that lost its id.
        rewrites: Rewrites,
        /// Even if they were omitted.
        rewrite_count: u64,
        /// Those that united at least one pair of classes.
        rounds: u64,
        /// False only when `max_rounds` left equivalences to unite.
        converged: bool,
        /// As the call left it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}
