- name: every column comes back
  steps:
    - rpc: UploadEGraph
      request:
        name: e
        change: {expected_version: 0}
        egraph:
          rows: {eclass: [10, 4000000000, 30], op: [0, 1, 2], children_offset: [0, 0, 1], children_len: [0, 0, 2],
                 children: [10, 4000000000, 10], cost: [0.5, inf, 2], subsumed: [0, 1, 0], names: [x, y, z]}
          roots: [30]
          op_names: [a, b, f]
          classes: {ids: [10, 30, 4000000000], names: [A, F, B], data: [int, "", "λ"]}
      reply:
        image: {version: 1, egraph: {rows: 3, classes: 3, canonical: true, next_class_id: 4000000001, named_ops: 3}}
    - rpc: DownloadEGraph
      request: {name: e, with_signatures: true}
      reply:
        egraph:
          rows: {eclass: [10, 4000000000, 30], op: [0, 1, 2], children_len: [0, 0, 2], children: [4000000000, 10],
                 cost: [0.5, inf, 2], subsumed: [0, 1, 0], names: [x, y, z], signature: !length 3}
          roots: [30]
          op_names: [a, b, f]
          classes: {ids: [10, 30, 4000000000], names: [A, F, B], data: [int, "", "λ"]}
    - rpc: DownloadEGraph
      request: {name: e, omit_names: true}
      reply: {egraph: {rows: {op: [0, 1, 2], names: [], signature: []}, op_names: []}}
    - rpc: DownloadEGraph
      request: {name: e, omit_rows: true}
      reply: {egraph: {rows: {op: []}, roots: [30], op_names: [a, b, f]}}

- name: a merge spreads by congruence
  steps:
    - rpc: UploadEGraph
      request:
        name: e
        egraph: &towers  # a, b, f(a), f(b), f(f(a)), f(f(b))
          rows: {eclass: [0, 1, 2, 3, 4, 5], op: [0, 1, 2, 2, 2, 2], children_len: [0, 0, 1, 1, 1, 1],
                 children: [0, 1, 2, 3]}
          op_names: [a, b, f]
          classes: {names: [a, b, fa, fb, ffa, ffb]}
    - rpc: Canonicalize
      request: {name: e, merges: {left: [1], right: [0]}, max_rounds: 1, change: {expected_version: 1}}
      reply: {rewrites: {eclass: [1, 3], representative: [0, 2]}, rewrite_count: 2, rounds: 1, converged: false}
    - rpc: Canonicalize
      request: {name: e, id_format: ID_FORMAT_NAMES}
      reply: {rewrites: {eclass: [ffb], representative: [ffa]}, converged: true, image: {egraph: {rows: 4, classes: 3}}}
    - {rpc: FindRepresentatives, request: {name: e, classes: [5, 1, 2]}, reply: {representatives: [4, 0, 2]}}
    - rpc: FindRepresentatives
      request: {name: e, classes: [fb], id_format: ID_FORMAT_NAMES}
      reply: {representatives: [fa]}
    - {rpc: TestEquality, request: {name: e, pairs: {left: [a, a], right: [b, fa]}}, reply: {equal: [1, 0]}}
    - rpc: Canonicalize
      request:
        name: e
        additions: {rows: {eclass: [9], op: [2], children_len: [1], children: [1]}}
        omit_rewrites: true
      reply: {rewrites: {eclass: []}, rewrite_count: 1}

- name: rows are looked up and listed
  steps:
    - {rpc: UploadEGraph, request: {name: e, egraph: *towers}}
    - rpc: LookUpRows
      request: {name: e, op: [2, 2, 1], children_len: [1, 1, 0], children: [1, 5]}
      reply: {found: [1, 0, 1], classes: [3, 1]}
    - rpc: LookUpRows
      request: {name: e, op: [f], children_len: [1], children: [fa], id_format: ID_FORMAT_NAMES}
      reply: {found: [1], classes: [ffa]}
    - rpc: ListClasses
      request: {name: e, classes: [ffb, a], with_signatures: true}
      reply: {rows: {eclass: [0, 5], op: [0, 2], children_len: [0, 1], children: [3], signature: !length 2}}

- name: the steps of a round, one by one
  steps:
    - {rpc: UploadEGraph, request: {name: e, egraph: *towers}}
    - rpc: AddRows
      request:
        name: e
        change: {expected_version: 1}
        additions: {rows: {eclass: [6], op: [2], children_len: [1], children: [0]}, classes: {ids: [6], names: [again]}}
      reply: {image: {version: 2, egraph: {rows: 7, canonical: false}}}
    - {rpc: FindEquivalences, request: {name: e}, reply: {equivalences: {left: [2], right: [6]}}}
    - rpc: FindEquivalences
      request: {name: e, id_format: ID_FORMAT_NAMES}
      reply: {equivalences: {left: [fa], right: [again]}}
    - rpc: CompactUnions
      request: {pairs: {left: [6, 2, 3, 7], right: [2, 6, 3, 6]}}
      reply:
        pairs: {left: [2, 6], right: [6, 7]}
        affected: [2, 6, 7]
        rewrites: {eclass: [6, 7], representative: [2, 2]}
        self_pairs: 1
        duplicate_pairs: 1
    - rpc: ApplyRewrites
      request: {name: e, rewrites: {eclass: [6], representative: [2]}, change: {expected_version: 2}}
      reply: {image: {version: 3, egraph: {rows: 7, classes: 6}}}
