- name: an edge list comes back as CSR
  steps:
    - rpc: UploadGraph
      request:
        name: g
        change: {expected_version: 0}
        graph: &calls  # a and b call f at sites s1 and s2, which return to ra and rb.
          sources: [2, 0, 1, 2]
          targets: [3, 2, 2, 4]
          kinds: [2, 1, 1, 2]
          sites: [-1, 1, 2, -2]
          node_names: [a, b, f, ra, rb]
          kind_names: [call, ret]
          site_names: [s1, s2]
      reply: {image: {graph: {nodes: 5, edges: 4, has_kinds: true, has_sites: true, has_node_names: true}}}
    - rpc: DownloadGraph
      request: {name: g}
      reply:
        graph: {offsets: [0, 1, 2, 4, 4, 4], targets: [2, 2, 3, 4], kinds: [1, 1, 2, 2], sites: [1, 2, -1, -2],
                node_names: [a, b, f, ra, rb], kind_names: [call, ret], site_names: [s1, s2]}
    - {rpc: DownloadGraph, request: {name: g, omit_names: true}, reply: {graph: {targets: !length 4, node_names: []}}}
    - rpc: UploadGraph
      request: {name: csr, graph: {offsets: [0, 1, 1], targets: [1], first_node_number: 1}}
      reply: {image: {graph: {nodes: 2, first_node_number: 1}}}
    - rpc: UploadGraph
      request: {name: sparse, graph: {node_count: 9, sources: [0], targets: [1]}}
      reply: {image: {graph: {nodes: 9}}}

- name: a frontier steps, and may stay resident
  steps:
    - {rpc: UploadGraph, request: {name: g, graph: *calls}}
    - rpc: Step
      request: {name: g, frontier: {ids: [0, 2]}, dense_threshold_pct: 0}
      reply: {nodes: {ids: [2, 3, 4]}, node_count: 3, method: STEP_METHOD_PULL}
    - rpc: Step
      request:
        name: g
        frontier: {bitset: [5]}
        filter: {allow_mask: 1}
        dense_threshold_pct: 100
        format: NODE_SET_FORMAT_NONE
        keep: {name: front, change: {expected_version: 0}}
      reply: {nodes: {ids: []}, node_count: 1, method: STEP_METHOD_PUSH, kept: {name: front, version: 1}}
    - rpc: Step
      request: {name: g, frontier: {buffer: front}, keep: {name: front}, accumulate: true, format: NODE_SET_FORMAT_BITSET}
      reply: {nodes: {bitset: [28]}, kept: {version: 2}}
    - {rpc: Step, request: {name: g, frontier: {ids: []}}, reply: {node_count: 0}}

- name: searches and paths
  steps:
    - {rpc: UploadGraph, request: {name: g, graph: *calls}}
    - rpc: Reach
      request: {name: g, sources: {ids: [0]}, with_depths: true}
      reply: {nodes: {ids: [0, 2, 3, 4]}, node_count: 4, depths: [0, 1, 2, 2], max_depth: 2}
    - rpc: Reach
      request: {name: g, sources: {ids: [a]}, matched_calls: true, format: NODE_SET_FORMAT_NAMES}
      reply: {nodes: {ids: [a, f, ra]}}
    - {rpc: Reach, request: {name: g, sources: {ids: [3]}, backward: true, max_depth: 1}, reply: {nodes: {ids: [2, 3]}}}
    - {rpc: Reach, request: {name: g, sources: {ids: [0]}, max_depth: 0}, reply: {nodes: {ids: [0]}}}
    - {rpc: Reach, request: {name: g, sources: {ids: [0]}, filter: {allow_mask: 0}}, reply: {nodes: {ids: [0]}}}
    - rpc: Reach
      request: {name: g, sources: {ids: [0]}, filter: {allow_names: [call]}, keep: {name: seen}}
      reply: {nodes: {ids: [0, 2]}, kept: {name: seen}}
    - {rpc: DownloadBuffer, request: {name: seen}, reply: {data: !u32 [5]}}
    - rpc: FindPath
      request: {name: g, sources: {ids: [b]}, target: [ra], id_format: ID_FORMAT_NAMES}
      reply: {found: true, nodes: [b, f, ra]}
    - rpc: FindPath
      request: {name: g, sources: {ids: [1]}, target: [3], filter: {allow_mask: 1}}
      reply: {found: false, nodes: []}

- name: a batch gives lists, counts or a table
  steps:
    - {rpc: UploadGraph, request: {name: g, graph: *calls}}
    - {rpc: BatchReach, request: {name: g, sources: [0, 3]}, reply: {counts: [4, 1], nodes: [0, 2, 3, 4, 3]}}
    - rpc: BatchReach
      request: {name: g, sources: [a, b], sinks: [rb, ra], matched_calls: true, format: NODE_SET_FORMAT_BITSET}
      reply: {counts: [1, 1], table: [2, 1]}
    - rpc: BatchReach
      request: {name: g, sources: [3, 4, 2], source_offsets: [0, 2, 3], backward: true, max_depth: 1,
                format: NODE_SET_FORMAT_NAMES}
      reply: {counts: [3, 3], nodes: [f, ra, rb, a, b, f]}
    - rpc: BatchReach
      request: {name: g, sources: [0], filter: {allow_mask: 1}, format: NODE_SET_FORMAT_NONE}
      reply: {counts: [2], nodes: []}
    - {rpc: BatchReach, request: {name: g, sources: [0], sinks: []}, reply: {counts: [0]}}

- name: edges are removed and added
  steps:
    - {rpc: UploadGraph, request: {name: g, graph: *calls}}
    - rpc: EditGraph
      request:
        name: g
        change: {expected_version: 1}
        remove: {sources: [0, 3], targets: [2, 0]}
        ignore_missing: true
        new_node_names: [lone]
        add: {sources: [c], targets: [f], kinds: [1], kind_names: [ret], sites: [-1], site_names: [s2]}
      reply: {image: {version: 2}, removed_edges: 1, added_edges: 1, added_nodes: 2}
    - rpc: DownloadGraph
      request: {name: g}
      reply: {graph: {kinds: [1, 2, 2, 2], sites: [2, -1, -2, -2], node_names: [a, b, f, ra, rb, lone, c]}}
    - {rpc: UploadGraph, request: {name: plain, graph: {sources: [0], targets: [1]}}}
    - {rpc: EditGraph, request: {name: plain, new_node_count: 3}, reply: {image: {graph: {nodes: 5}}}}
