- name: rules explode into a graph
  steps:
    - rpc: Explode
      request:
        rules: &rules
          num_procs: 1
          blocks_per_proc: 2
          facts_per_proc: 3
          intra_edges: [0, 0, 1]
          inter_edges: [0, 1, 0, 0]
          flow_gen: [0, 0, 1]
          flow_kill: [0, 0, 2]
      reply: {node_count: 6, edge_count: 6, row_ptr: [0, 2, 3, 3, 4, 5, 6], col_idx: [3, 4, 4, 0, 1, 2]}
    - rpc: Explode
      request: {rules: *rules, keep: {name: g}, omit_csr: true}
      reply: {edge_count: 6, row_ptr: [], kept: {name: g, graph: {edges: 6}}, statistics: {cache_hits: 1}}

- name: a problem is solved and explained
  steps:
    # main makes x, passes it to id, and gets it back as y. The first edge kills the global.
    - rpc: UploadProblem
      request:
        name: p
        change: {expected_version: 0}
        problem: &problem
          global_count: 1
          node_counts: [3, 2]
          local_fact_counts: [2, 1]
          entries: [0, 3]
          exits: [2, 4]
          edges: [0, 1, 0, 3, 4, 3]
          calls: [1, 1, 2, 1, 2]
          flows: [0, 0, 2, 1, 2, 2, 2, 2, 3]
          kills: [0, 1]
          seeds: [0, 1]
          procedure_names: [main, id]
          node_names: [start, site, done, in, out]
          global_names: [g]
          local_fact_names: [x, y, v]
      reply:
        image: {dataflow: {procedures: 2, nodes: 5, edges: 2, calls: 1, globals: 1, local_facts: 3, seeds: 1}}
    - {rpc: DownloadProblem, request: {name: p}, reply: {problem: *problem}}
    - {rpc: DownloadProblem, request: {name: p, omit_names: true}, reply: {problem: {exits: [2, 4], node_names: []}}}
    - rpc: Solve
      request: {name: p, explain: {nodes: [2, 2], facts: [3, 1]}}
      reply:
        pairs: {nodes: [0, 1, 2, 3, 4], facts: [1, 2, 3, 2, 2]}
        pair_count: 5
        reached_contexts: 2
        new_contexts: 2
        witnesses:
          step_counts: [5, 0]
          steps: {nodes: [0, 1, 3, 4, 2], facts: [0, 2, 2, 2, 3]}
          moves: [WITNESS_MOVE_SEED, WITNESS_MOVE_EDGE, WITNESS_MOVE_CALL, WITNESS_MOVE_EDGE, WITNESS_MOVE_RETURN]
    - rpc: Solve
      request:
        name: p
        nodes: [done]
        with_zero: true
        format: SOLUTION_FORMAT_NAMES
        explain: {nodes: [done], facts: [y]}
        fold_calls: true
        witness_format: ID_FORMAT_NAMES
      reply:
        pairs: {nodes: [done, done], facts: ["0", y]}
        new_contexts: 0
        witnesses:
          steps: {nodes: [start, site, done], facts: ["0", x, y]}
          moves: [WITNESS_MOVE_SEED, WITNESS_MOVE_EDGE, WITNESS_MOVE_FOLDED_CALL]
    - rpc: Solve
      request: {name: p, format: SOLUTION_FORMAT_ROWS, without_summaries: true}
      reply: {rows: [2, 4, 8, 4, 4], new_contexts: 2}
    - rpc: Solve
      request: {name: p, seeds: {nodes: [in], facts: [v]}, unbalanced_returns: true, format: SOLUTION_FORMAT_NONE}
      reply: {pair_count: 3, pairs: {nodes: []}}
    - {rpc: Solve, request: {name: p, seeds: {nodes: [], facts: []}}, reply: {pair_count: 0}}
    - {rpc: Solve, request: {name: p, nodes: []}, reply: {pair_count: 0}}

- name: a problem has its own options
  steps:
    - rpc: UploadProblem
      request: {name: p, problem: {<<: *problem, unbalanced_returns: true, seeds: [3, 2]}}
      reply: {image: {dataflow: {unbalanced_returns: true, backward: false}}}
    - {rpc: Solve, request: {name: p}, reply: {pair_count: 3}}
    - {rpc: Solve, request: {name: p, unbalanced_returns: false}, reply: {pair_count: 2}}
    - rpc: UploadProblem
      request: {name: p, problem: {<<: *problem, backward: true}}
      reply: {image: {dataflow: {backward: true}}}
