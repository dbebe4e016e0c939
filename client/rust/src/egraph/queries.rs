use super::{ClassPairs, EGraph, EGraphHandle, Rewrites, Rows};
use crate::image::{ImageInfo, Statistics};
use crate::{Client, Ids};

impl Client {
    /// Turns any pairs of classes into canonical rewrites. It needs no image.
    pub fn compact_unions(&self, pairs: ClassPairs) -> CompactUnions<'static> {
        CompactUnions::new(self, request!(CompactUnionsRequest { pairs: pairs }))
    }
}

impl EGraphHandle {
    /// The rows in upload order, new ones last, with every class spelled by its representative.
    pub fn download(&self) -> DownloadEGraph<'static> {
        DownloadEGraph::new(&self.client, request!(DownloadEGraphRequest { name: self.name() }))
    }

    /// The classes that equal rows prove equal. It changes nothing.
    pub fn find_equivalences(&self) -> FindEquivalences<'static> {
        FindEquivalences::new(&self.client, request!(FindEquivalencesRequest { name: self.name() }))
    }

    /// The class that each of these now is.
    pub fn find_representatives(&self, classes: impl Into<Ids>) -> FindRepresentatives<'static> {
        let request = request!(FindRepresentativesRequest { name: self.name(), classes: classes.into() });
        FindRepresentatives::new(&self.client, request)
    }

    /// Whether each pair has one representative.
    pub fn test_equality(&self, pairs: ClassPairs) -> TestEquality<'static> {
        TestEquality::new(&self.client, request!(TestEqualityRequest { name: self.name(), pairs: pairs }))
    }

    /// Looks for rows, each an op and `children_len[i]` classes of `children`.
    pub fn look_up_rows(
        &self,
        ops: impl Into<Ids>,
        children_len: impl Into<Vec<u32>>,
        children: impl Into<Ids>,
    ) -> LookUpRows<'static> {
        let request = request!(LookUpRowsRequest {
            name: self.name(),
            op: ops.into(),
            children_len: children_len.into(),
            children: children.into(),
        });
        LookUpRows::new(&self.client, request)
    }

    /// The rows of these classes.
    pub fn list_classes(&self, classes: impl Into<Ids>) -> ListClasses<'static> {
        ListClasses::new(&self.client, request!(ListClassesRequest { name: self.name(), classes: classes.into() }))
    }
}

download_call! {
    /// See [`EGraphHandle::download`].
    DownloadEGraph(DownloadEGraphRequest) -> egraph: EGraph
}

setters! {
    DownloadEGraph {
        /// Fills [`Rows::signature`].
        with_signatures: bool,
        /// Leaves out the names of rows, ops and classes, and the classes' data.
        omit_names: bool,
        /// Gives only names and roots.
        omit_rows: bool,
    }
}

call! {
    /// See [`Client::compact_unions`].
    CompactUnions(CompactUnionsRequest) -> CompactedUnions
}

record! {
    /// What [`Client::compact_unions`] gives.
    CompactedUnions from CompactUnionsResponse {
        /// `left < right`, sorted and unique.
        pairs: ClassPairs,
        /// The classes of `pairs`, sorted and unique.
        affected: Ids,
        /// Each affected class that is not the smallest of its component.
        rewrites: Rewrites,
        /// Pairs of a class with itself, which were dropped.
        self_pairs: u64,
        /// Repeats and reversals, which were dropped.
        duplicate_pairs: u64,
        /// What the call cost.
        statistics: Statistics,
    }
}

call! {
    /// See [`EGraphHandle::find_equivalences`].
    FindEquivalences(FindEquivalencesRequest) -> Equivalences
}

record! {
    /// What [`EGraphHandle::find_equivalences`] gives.
    Equivalences from FindEquivalencesResponse {
        /// For each group of equal rows, its smallest class with each of the others. Sorted and unique.
        pairs = equivalences: ClassPairs,
        /// As the call saw it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}

call! {
    /// See [`EGraphHandle::find_representatives`].
    FindRepresentatives(FindRepresentativesRequest) -> Representatives
}

record! {
    /// What [`EGraphHandle::find_representatives`] gives.
    Representatives from FindRepresentativesResponse {
        /// One for each class that was asked about.
        classes = representatives: Ids,
        /// As the call saw it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}

call! {
    /// See [`EGraphHandle::test_equality`].
    TestEquality(TestEqualityRequest) -> Equality
}

record! {
    /// What [`EGraphHandle::test_equality`] gives.
    Equality from TestEqualityResponse {
        /// One for each pair.
        equal: Vec<bool>,
        /// As the call saw it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}

call! {
    /// See [`EGraphHandle::look_up_rows`].
    LookUpRows(LookUpRowsRequest) -> FoundRows
}

record! {
    /// What [`EGraphHandle::look_up_rows`] gives.
    FoundRows from LookUpRowsResponse {
        /// One for each row that was asked about.
        found: Vec<bool>,
        /// One for each row that was found: the class of the first equal row.
        classes: Ids,
        /// As the call saw it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}

call! {
    /// See [`EGraphHandle::list_classes`].
    ListClasses(ListClassesRequest) -> ClassRows
}

setters! {
    ListClasses {
        /// Fills [`Rows::signature`].
        with_signatures: bool,
    }
}

record! {
    /// What [`EGraphHandle::list_classes`] gives.
    ClassRows from ListClassesResponse {
        /// Once each, in download order.
        rows: Rows,
        /// Only if a row is a literal: the names of the ops, as in a download.
        op_names: Vec<String>,
        /// As the call saw it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}

by_name_option!(CompactUnions, FindEquivalences, FindRepresentatives, LookUpRows);
