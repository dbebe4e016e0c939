- name: each has its kind, the daemon's message and an id
  steps:
    - {rpc: UploadBuffer, request: {name: b, data: !random_bytes 3000}}
    - rpc: UploadGraph
      request: {name: g, graph: {node_count: 2, sources: [0], targets: [12]}}
      error: {code: INVALID_ARGUMENT, message: !contains "targets[0] is 12", request_id: !present ""}
    - rpc: GetImage
      request: {name: "100% größer"}
      error: {code: NOT_FOUND, message: !contains "100% größer", request_id: !present ""}
    - {rpc: Reach, request: {name: b, sources: {ids: [0]}}, error: {code: FAILED_PRECONDITION}}
    - {rpc: ForkImage, request: {source: b, name: b}, error: {code: ALREADY_EXISTS}}
    - {rpc: UploadBuffer, request: {name: b, data: "", change: {expected_version: 0}}, error: {code: ABORTED}}
    - {rpc: RunEgglog, request: {sources: [{text: (sort V (Vec i64))}]}, error: {code: UNIMPLEMENTED}}
    - do: remove_data
    - {rpc: UploadBuffer, request: {name: b, data: ""}, error: {code: INTERNAL}}

- name: a deadline stops the work, and keeps nothing
  steps:
    - rpc: RunEgglog
      timeout_ms: 300
      request: &endless
        name: e
        egraph: {}
        sources:
          - text: &count (function n () i64 :merge new) (set (n) 0) (rule ((= i (n))) ((set (n) (+ i 1)))) (run 2000000000)
      error: {code: DEADLINE_EXCEEDED}
    - {rpc: GetInfo, eventually: true, reply: {running_jobs: 0, workspace: {images: 0}}}

- name: so does a cancellation
  steps:
    - {rpc: RunEgglog, cancel_after_ms: 300, request: *endless, error: {code: CANCELLED}}
    - {rpc: GetInfo, eventually: true, reply: {running_jobs: 0, workspace: {images: 0}}}
    - {rpc: RunEgglog, cancel_after_ms: 300, request: {<<: *endless, with_progress: true}, error: {code: CANCELLED}}
    - {rpc: GetInfo, eventually: true, reply: {running_jobs: 0, workspace: {images: 0}}}

- name: the daemon's longest call time is a deadline too, with or without the caller's
  flags: [--max-call-seconds, "1"]
  steps:
    - {rpc: RunEgglog, request: *endless, error: &too_long {code: DEADLINE_EXCEEDED, request_id: !present ""}}
    - {rpc: RunEgglog, timeout_ms: 3600000, request: *endless, error: *too_long}
    - {rpc: ListImages, reply: {images: []}}

- name: overload says how long to wait, and is waited out
  flags: [--max-calls, "1"]
  steps:
    - {do: start_rival, egglog: *count}
    - {rpc: GetInfo, eventually: true, reply: {running_jobs: 1}}
    - connect: {attempts: 1}
    - rpc: UploadBuffer
      request: {name: b, data: !u32 [1]}
      error: {code: RESOURCE_EXHAUSTED, retry_after_ms: !at_least 100}
    - connect: {attempts: 100}
    - {do: end_rival, after_ms: 300}
    - {rpc: UploadBuffer, request: {name: b, data: !random_bytes 3000000}, reply: {image: {version: 1}}}
