- name: a program goes on from call to call
  steps:
    - rpc: RunEgglog
      request:
        name: e
        change: {expected_version: 0}
        sources:
          - text: (datatype E (Num i64) (Add E E))
          - text: (rewrite (Add (Num a) (Num b)) (Num (+ a b)) :name "fold")
      reply: {image: {version: 1, egraph: {has_egglog_state: true}}, output: ""}
    - rpc: RunEgglog
      request:
        name: e
        with_progress: true
        sources: [{text: (let $t (Add (Num 1) (Num 2))) (run 9) (extract $t)}]
      reply:
        image: {version: 2, egraph: {literals: 3}}
        output: "(Num 3)\n"
        summary: {stop_reason: STOP_REASON_SATURATED, iterations: 2, rows: 4, classes: 3}
        iterations:
          - {iteration: 1, rows: 4, classes: 3, seconds: !positive "", rules: [{name: fold, matches: 1}]}
          - {iteration: 2, rows: 4}
    - rpc: RunEgglog
      request: {name: e, dry_run: true, sources: [{text: (Num 8) (print-size Num)}]}
      reply: {output: "4\n"}
    - {rpc: GetImage, request: {name: e}, reply: {image: {version: 2, egraph: {rows: 4}}}}
    - rpc: RunEgglog
      request: {name: e, egraph: {}, sources: [{text: (datatype E (Z))}]}
      reply: {image: {version: 3, egraph: {rows: 0}}}

- name: rules make no e-graph unless they are asked to
  steps:
    - {rpc: RunEgglog, request: &declare {name: e, sources: [{text: (datatype E (A))}]}, error: {code: NOT_FOUND}}
    - {rpc: RunEgglog, request: {<<: *declare, dry_run: true}, error: {code: NOT_FOUND}}
    - {rpc: Saturate, request: &leaf {name: e, terms: {nodes: [{op: A}], roots: [0]}}, error: {code: NOT_FOUND}}
    - {rpc: ListImages, reply: {images: []}}
    - {rpc: UploadEGraph, request: {name: e, egraph: {}, change: {expected_version: 0}}}
    - {rpc: RunEgglog, request: *declare}
    - {rpc: Saturate, request: *leaf, reply: {image: {version: 3, egraph: {rows: 1}}}}
    - {rpc: Saturate, request: {<<: *leaf, change: {expected_version: 0}}, error: {code: ABORTED}}

- name: a program reads and writes files
  steps:
    - rpc: RunEgglog
      request:
        sources:
          - text: |
              (relation Says (i64 String)) (input Says "in.tsv") (print-function Says)
              (print-function Says :mode csv :file "out.csv") (print-function Says :mode csv :file "out.csv")
              (output "terms" 1) (output "terms" 2)
        files: [{name: in.tsv, text: "1\tgrüß\n"}]
      reply: {output: !contains grüß, files: {out.csv: !contains grüß, terms: "1\n2\n"}, image: {name: ""}}

- name: a failure comes after what was printed, and names its place
  steps:
    - rpc: RunEgglog
      request:
        name: e
        egraph: {}
        sources: [{file: rules.egg, line: 7, column: 3, text: (extract 5) (check (= 1 2))}]
      error: {code: FAILED_PRECONDITION, message: !contains "rules.egg:7:15"}
      output: "5\n"
    - {rpc: GetImage, request: {name: e}, error: {code: NOT_FOUND}}

- name: each limit is a stop reason
  steps:
    - rpc: RunEgglog
      request:
        sources: &growth
          - {file: grow.egg, text: (datatype N (Z) (S N)) (Z) (S (Z)) (rule ((= m (S n))) ((S m))) (run 1000000000)}
        limits: {max_iterations: 3}
      reply: {summary: {stop_reason: STOP_REASON_ITERATION_LIMIT, iterations: 3, stopped_at: !contains "grow.egg:1:"}}
    - {rpc: RunEgglog, request: {sources: *growth, limits: {max_rows: 9}}, reply: {summary: {stop_reason: STOP_REASON_ROW_LIMIT}}}
    - rpc: RunEgglog
      request: {sources: *growth, limits: {max_seconds: 0.05}}
      reply: {summary: {stop_reason: STOP_REASON_TIME_LIMIT}}
    - rpc: RunEgglog
      request: {sources: *growth, limits: {max_memory_bytes: 1}}
      reply: {summary: {stop_reason: STOP_REASON_MEMORY_LIMIT}}

- name: the back-off scheduler bans a rule
  steps:
    - rpc: RunEgglog
      request:
        sources: [{text: (relation A (i64)) (relation B (i64)) (A 1) (A 2) (A 3) (rule ((A x)) ((B x))) (run 1)}]
        scheduler: {back_off: {match_limit: 2, ban_length: 1}}
        with_progress: true
      reply: {iterations: [{rows: 3, rules: [{banned: true}]}]}

- name: plans come on request
  steps:
    - rpc: RunEgglog
      request: &planned
        sources:
          - text: |
              (relation A (i64)) (relation B (i64)) (relation Never (i64)) (A 1) (A 2) (A 3)
              (rule ((A x) (> x 1)) ((B x)) :name "large") (rule ((Never x)) ((B x)) :name "idle") (run 1)
        with_progress: true
      reply: {iterations: [{rules: [{name: large, plan: []}, {name: idle, plan: []}]}]}
    - rpc: RunEgglog
      request: {<<: *planned, with_plans: true}
      reply:
        iterations:
          - rules:
              - matches: 2
                plan:
                  - list: 0
                    given_up: false
                    steps:
                      - {text: (A x), way: PLAN_WAY_SCAN, candidates: 3, passed: 3}
                      - {text: (> x 1), way: PLAN_WAY_TEST, candidates: 3, passed: 2}
              - {matches: 0, plan: [{steps: [{text: (Never x), way: PLAN_WAY_EMPTY}]}]}
    - rpc: Saturate
      request:
        terms: {nodes: [{op: a}, {op: f, children: [0]}], roots: [1]}
        rules: [{nodes: [{variable: x}, {op: f, children: [0]}], query: {terms: [1]}, unions: [{left: 0, right: 1}]}]
        limits: {max_iterations: 1}
        with_progress: true
        with_plans: true
      reply: {iterations: [{rules: [{plan: [{steps: [{text: "nodes[1]", way: PLAN_WAY_SCAN, passed: 1}]}]}]}]}

- name: terms and rules as nodes
  steps:
    - rpc: Saturate
      request:
        name: e
        change: {expected_version: 0}
        terms: &doubled  # (/ (* a 2) 2)
          nodes: [{op: a}, {i64: 2}, {op: "*", children: [0, 1]}, {op: /, children: [2, 1]}]
          roots: [3, 0]
        rules: &cancel
          - name: cancel
            nodes: [{variable: x}, {variable: k}, {op: "*", children: [0, 1]}, {op: /, children: [2, 1]}]
            query: {terms: [3], different: [{left: 0, right: 1}]}
            unions: [{left: 3, right: 0}]
        scheduler: {back_off: {}}
        with_progress: true
        extract: {}
        id_format: ID_FORMAT_NAMES
      reply:
        image: {version: 1}
        summary: {stop_reason: STOP_REASON_SATURATED, rows: 4, classes: 3}
        iterations: [{rules: [{name: cancel, matches: 1}]}, {iteration: 2}]
        extraction: {costs: [1, 1], nodes: [0, 0], terms: {op: [a]}}
    - rpc: Saturate
      request:
        terms: *doubled
        rules: *cancel
        until:
          nodes: [{op: a}, {variable: x}, {variable: y}, {op: /, children: [1, 2]}]
          query: {equal: [{left: 0, right: 3}]}
      reply: {summary: {stop_reason: STOP_REASON_GOAL, iterations: 1}, classes: [0, 0], image: {name: ""}}
    - rpc: Saturate
      request: {terms: *doubled, rules: *cancel, limits: {max_iterations: 0}}
      reply: {summary: {stop_reason: STOP_REASON_ITERATION_LIMIT, classes: 4}}
    - rpc: Saturate
      request: {name: e, dry_run: true, terms: {nodes: [{op: a}, {op: "2"}], unions: [{left: 0, right: 1}]}}
      reply: {summary: {classes: 2}}
    - {rpc: GetImage, request: {name: e}, reply: {image: {version: 1, egraph: {classes: 3}}}}
    - rpc: Saturate
      request:
        egraph: {rows: {eclass: [7], op: [0], children_len: [0]}}
        terms: {nodes: [{op_number: 0}], roots: [0]}
      reply: {classes: [7]}

- name: a batch gives each problem its own limits, result and error
  steps:
    - rpc: SaturateBatch
      request:
        rules: *cancel
        scheduler: {back_off: {}}
        limits: {max_iterations: 0}
        extract: {op_costs: [{name: a, cost: 5}, {name: unused, cost: 2}]}
        problems:
          - {terms: *doubled, limits: {max_iterations: 9}}
          - {terms: *doubled}
          - {terms: {nodes: [{op: b}], roots: [0]}, limits: {max_seconds: -1}}
          - terms: {nodes: [{op: b}], roots: [0]}
            until: {nodes: [{op: b}], query: {terms: [0]}}
      reply:
        results:
          - error_code: 0
            summary: {stop_reason: STOP_REASON_SATURATED, rows: 4, classes: 3}
            extraction: {costs: [5, 5], nodes: [0, 0], terms: {op: [a], children_len: [0]}}
          - {summary: {stop_reason: STOP_REASON_ITERATION_LIMIT}, extraction: {costs: [9, 5]}}
          - {error_code: 3, error_message: !contains max_seconds}
          - {summary: {stop_reason: STOP_REASON_GOAL}, extraction: {costs: [1], terms: {op: [b]}}}
    - rpc: RunEgglog
      request:
        name: e
        egraph: {}
        sources:
          - text: |
              (datatype E (Num i64) (Add E E)) (ruleset fold)
              (rewrite (Add (Num a) (Num b)) (Num (+ a b)) :ruleset fold)
    - rpc: SaturateBatch
      request:
        name: e
        rulesets: [fold]
        problems:
          - terms: {nodes: [{i64: 21}, {op: Num, children: [0]}, {op: Add, children: [1, 1]}], roots: [2]}
      reply:
        image: {name: e, version: 1}
        results: [{extraction: {terms: {op: ["42", Num], children: [0], literal_nodes: [0], literals: ["42"]}}}]
    - rpc: SaturateBatch
      request: {name: e, rulesets: [unknown], problems: [{}]}
      error: {code: FAILED_PRECONDITION, message: !contains no rule set}

- name: every action of a rule, and declared rule sets
  steps:
    - rpc: RunEgglog
      request:
        name: e
        egraph: {}
        sources:
          - text: |
              (datatype E (Old) (Gone) (New f64 bool String) (Extra)) (function size (E) i64 :no-merge) (Old) (Gone)
              (ruleset extra) (rule ((Old)) ((Extra)) :ruleset extra)
    - rpc: Saturate
      request:
        name: e
        rulesets: [extra]
        limits: {max_iterations: 1}
        rules:
          - nodes: [{op: Old}, {op: Gone}, {f64: 0.5}, {boolean: false}, {text: ""}, {op: New, children: [2, 3, 4]},
                    {op: size, children: [0]}, {i64: -5000000000}]
            query: {terms: [0]}
            additions: [5]
            subsumptions: [0]
            deletions: [1]
            sets: [{left: 6, right: 7}]
    - rpc: RunEgglog
      request:
        name: e
        sources: [{text: '(check (New 0.5 false "") (Extra) (= (size (Old)) -5000000000)) (print-size Gone)'}]
      reply: {output: "0\n"}
    - {rpc: Search, request: {name: e, text: (Old)}, reply: {matches: 0}}

- name: matches come as values or as text
  steps:
    - rpc: RunEgglog
      request:
        name: e
        egraph: {}
        sources: [{text: '(datatype E (R i64 f64 bool String)) (R -1 0.25 true "one") (R 2 0.5 false "two")'}]
    - rpc: Search
      request: {name: e, text: (= e (R i f b s)) (< i 0)}
      reply:
        matches: 1
        stop_reason: STOP_REASON_COMPLETED
        columns:
          - {name: e, type: VALUE_TYPE_CLASS, sort: E}
          - {name: i, type: VALUE_TYPE_I64, sort: i64}
          - {name: f, type: VALUE_TYPE_F64}
          - {name: b, type: VALUE_TYPE_BOOL}
          - {name: s, type: VALUE_TYPE_STRING}
        rows: [[!at_least 0, -1, 0.25, true, one]]
    - rpc: Search
      request: {name: e, text: (= e (R 2 f b s)), as_text: true}
      reply: {texts: [!present "", "0.5", "false", '"two"']}
    - rpc: Search
      request: {name: e, text: (R i f b s), max_matches: 1, limits: {max_seconds: 600}}
      reply: {matches: 1, stop_reason: STOP_REASON_MATCH_LIMIT}
    - rpc: Search
      request:
        egraph: {rows: {eclass: [3, 8], op: [0, 1], children_len: [0, 1], children: [3]}, op_names: [a, f]}
        pattern: {nodes: [{variable: x}, {op: f, children: [0]}], query: {terms: [1]}}
      reply: {columns: [{name: ""}, {name: x}], rows: [[8, 3]]}
