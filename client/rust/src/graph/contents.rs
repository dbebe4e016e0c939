use super::{EdgeList, Graph, GraphHandle};
use crate::Client;
use crate::call::new_change;
use crate::image::{ImageInfo, Statistics};

impl Client {
    /// Makes or replaces a graph.
    pub fn upload_graph(&self, name: impl Into<String>, graph: Graph) -> UploadGraph<'static> {
        UploadGraph::new(self, request!(UploadGraphRequest { name: name.into(), change: new_change(), graph: graph }))
    }
}

impl GraphHandle {
    /// The graph as CSR.
    pub fn download(&self) -> DownloadGraph<'static> {
        DownloadGraph::new(&self.client, request!(DownloadGraphRequest { name: self.name() }))
    }

    /// Removes edges, and then adds nodes and edges.
    pub fn edit(&self) -> EditGraph<'static> {
        EditGraph::new(&self.client, request!(EditGraphRequest { name: self.name(), change: new_change() }))
    }
}

upload_call! {
    /// See [`Client::upload_graph`].
    UploadGraph(UploadGraphRequest) -> GraphHandle
}

download_call! {
    /// See [`GraphHandle::download`].
    DownloadGraph(DownloadGraphRequest) -> graph: Graph
}

setters! {
    DownloadGraph {
        /// Leaves out the names of nodes, kinds and sites.
        omit_names: bool,
    }
}

call! {
    /// See [`GraphHandle::edit`].
    EditGraph(EditGraphRequest) -> Edited
}

setters! {
    EditGraph {
        /// Each entry removes every edge with its source and target, and its kind and site where those are given.
        remove_edges = remove: EdgeList,
        /// An entry that matches no edge is no error.
        ignore_missing: bool,
        /// A name that the graph lacks makes a new node, kind or site.
        add_edges = add: EdgeList,
        /// Nodes that get the next ids, in a graph whose nodes have names.
        new_node_names: Vec<String>,
        /// The same, in any other graph.
        new_node_count: u64,
    }
}

change_options!(EditGraph);

record! {
    /// What [`GraphHandle::edit`] did.
    Edited from EditGraphResponse {
        /// Parallel edges count each.
        removed_edges: u64,
        /// How many came.
        added_edges: u64,
        /// Those that new edges named included.
        added_nodes: u64,
        /// As the call left it.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}
