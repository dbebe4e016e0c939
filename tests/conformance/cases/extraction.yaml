- name: trees, DAGs, costs and variants
  steps:
    - rpc: UploadEGraph
      request:
        name: e
        egraph: &choice  # c is f(a, a) or g(b), and loop has no term.
          rows: {eclass: [0, 1, 2, 2, 3], op: [0, 1, 2, 3, 3], children_len: [0, 0, 2, 1, 1], children: [0, 0, 1, 3],
                 cost: [10, 15, 1, 1, 1], names: [r0, r1, r2, r3, r4]}
          roots: [2]
          op_names: [A, B, f, g]
          classes: {names: [a, b, c, loop]}
    - rpc: Extract
      request: {name: e}
      reply:
        extraction:
          roots: [2]
          costs: [16]
          nodes: [1]
          total_cost: 16
          terms: {eclass: [1, 2], op: [1, 3], children_len: [0, 1], children: [0]}
    - rpc: Extract
      request: {name: e, roots: [c, loop], options: {model: COST_MODEL_DAG}, id_format: ID_FORMAT_NAMES}
      reply:
        extraction:
          roots: [c, loop]
          costs: [11, inf]
          nodes: [1, 4294967295]
          total_cost: 11
          terms: {eclass: [a, c], op: [A, f], children: [0, 0], row_names: [r0, r2]}
    - rpc: Extract
      request: {name: e, options: {op_costs: [{name: A, cost: 0}, {number: 2, cost: 2.5}], omit_terms: true}}
      reply: {extraction: {costs: [2.5], terms: {op: []}}}
    - rpc: Extract
      request: {name: e, options: {op_costs: [{number: 0, cost: inf}, {name: B, cost: inf}]}}
      reply: {extraction: {costs: [inf]}}
    - rpc: Extract
      request: {name: e, options: {variants: 5}}
      reply: {extraction: {costs: [16, 21], variant_counts: [2]}}

- name: an e-graph for one call
  steps:
    - {rpc: Extract, request: {egraph: *choice, roots: [0]}, reply: {extraction: {costs: [10]}, image: {name: ""}}}
    - {rpc: ListImages, reply: {images: []}}

- name: literals have their text
  steps:
    - rpc: RunEgglog
      request: {name: e, egraph: {}, sources: [{text: '(datatype E (P i64 String)) (let $t (P -7 "x"))'}]}
    - rpc: Extract
      request: {name: e, roots: [$t], id_format: ID_FORMAT_NAMES}
      reply:
        extraction: {costs: [3], terms: {op: ["-7", '"x"', P], literal_nodes: [0, 1], literals: ["-7", '"x"']}}
