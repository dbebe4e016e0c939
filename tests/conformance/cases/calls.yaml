- name: a call in progress is listed, and can be cancelled
  steps:
    - {rpc: ListCalls, reply: {calls: []}}
    - do: start_rival
      workspace: team
      egglog: &count (function n () i64 :merge new) (set (n) 0) (rule ((= i (n))) ((set (n) (+ i 1)))) (run 2000000000)
    - rpc: ListCalls
      eventually: true
      reply:
        calls:
          - {id: !present "", method: SaturationService/RunEgglog, workspace: team, age_seconds: !positive "",
             memory_bytes: !positive "", phase: running, received_bytes: !positive "", sent_bytes: 0,
             iterations: !positive "", rows: 1, request_id: !present ""}
      save: listed
    - {rpc: CancelCall, request: &rival {id: !saved listed.calls.0.id}}
    - &none {rpc: ListCalls, eventually: true, reply: {calls: []}}
    - &not_found {rpc: CancelCall, request: *rival, error: {code: NOT_FOUND}}

- name: a call that an operator cancels says so, and keeps nothing
  steps:
    - connect: {attempts: 100}
    - {do: cancel_rules, after_ms: 0}
    - rpc: RunEgglog
      timeout_ms: 3600000
      request: {name: e, egraph: {}, sources: [{text: *count}]}
      error: {code: CANCELLED, message: !contains operator}
    - {rpc: ListImages, reply: {images: []}}

- name: a token sees the calls where it reads, and cancels its own and those where it writes
  flags: [--tokens, !saved secrets.tokens]
  steps:
    - &start {do: start_rival, workspace: team, token: token-of-the-reader, egglog: *count}
    - connect: {workspace: team, token: token-of-the-auditor}
    - &find
      rpc: ListCalls
      eventually: true
      reply: {calls: [{workspace: team, token_name: !present ""}]}
      save: listed
    - {rpc: CancelCall, request: *rival, error: {code: PERMISSION_DENIED}}
    - connect: {workspace: other, token: token-of-the-stranger}
    - {rpc: ListCalls, reply: {calls: []}}
    - *not_found
    - connect: {workspace: team, token: token-of-the-reader}
    - {rpc: CancelCall, request: *rival}
    - *none
    - *start
    - connect: {workspace: team, token: token-of-the-writer}
    - *find
    - {rpc: CancelCall, request: *rival}
    - *none
    - connect: {}
    - {rpc: ListCalls, error: {code: UNAUTHENTICATED}}
