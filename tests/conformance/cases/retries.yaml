- name: a client outlives restarts between its calls
  steps: &restarts
    - {rpc: UploadBuffer, request: {name: kept, data: !u32 [7]}}
    - {rpc: UploadBuffer, request: {name: lost, data: !u32 [8], change: {retention: {durable: false}}}}
    - do: stop
    - do: start
    - {rpc: DownloadBuffer, request: {name: kept}, reply: {data: !u32 [7], statistics: {images_loaded: 1}}}
    - {rpc: DownloadBuffer, request: {name: lost}, error: {code: NOT_FOUND}}
    - do: kill
    - do: start
    - {rpc: UploadBuffer, request: {name: kept, data: !u32 [9]}, reply: {image: {version: 2}}}

- name: and does so over TCP
  tcp: true
  steps: *restarts

- name: a call waits for a daemon that is coming back
  steps:
    - connect: {attempts: 12}
    - {rpc: Check}
    - do: kill
    - {do: start, after_ms: 400}
    - {rpc: UploadBuffer, request: {name: b, data: !random_bytes 3000000}, reply: {image: {version: 1}}}
    - {rpc: DownloadBuffer, request: {name: b}, reply: {data: !random_bytes 3000000}}

- name: rules that are retried after a restart do not start from nothing
  steps:
    - connect: {attempts: 20}
    - rpc: RunEgglog
      request: &temporary
        name: e
        egraph: {}
        change: {retention: {durable: false}}
        sources: [{text: (function n () i64 :merge new) (set (n) 0)}]
    - do: kill
    - {do: start, after_ms: 400}
    - {rpc: Saturate, request: {name: e, terms: {nodes: [{op: a}], roots: [0]}}, error: {code: NOT_FOUND}}
    - {rpc: RunEgglog, request: *temporary}
    - {do: restart, after_ms: 300}
    - rpc: RunEgglog
      request: {name: e, sources: [{text: (rule ((= i (n))) ((set (n) (+ i 1)))) (run 2000000000)}]}
      error: {code: NOT_FOUND}
    - {rpc: ListImages, reply: {images: []}}

- name: the attempts, a deadline or a cancellation end the wait
  steps:
    - do: kill
    - connect: {attempts: 2}
    - {rpc: GetInfo, error: {code: UNAVAILABLE}}
    - {rpc: Check, error: {code: UNAVAILABLE}}
    - connect: {attempts: 1000}
    - {rpc: GetInfo, timeout_ms: 300, error: {code: DEADLINE_EXCEEDED}}
    - {rpc: GetInfo, cancel_after_ms: 300, error: {code: CANCELLED}}

- name: a change whose reply is lost is applied once
  relay: true
  steps:
    - connect: {attempts: 10}
    - {do: lose_replies, count: 2}
    - rpc: UploadGraph
      request: {name: g, graph: {sources: [0], targets: [1]}}
      reply: {image: {version: 1}, statistics: {replayed: true}}
    - &lose {do: lose_replies, count: 1}
    - rpc: EditGraph
      request: {name: g, add: {sources: [1], targets: [0]}}
      reply: {image: {version: 2, graph: {edges: 2}}, statistics: {replayed: true}}
    - *lose
    - {rpc: ForkImage, request: {source: g, name: h}, reply: {image: {version: 1}}}
    - *lose
    - {rpc: Reach, request: {name: g, sources: {ids: [0]}, keep: {name: seen}}, reply: {kept: {version: 1}}}
    - *lose
    - {rpc: Reach, request: {name: g, sources: {ids: [0]}}, reply: {node_count: 2, statistics: {replayed: false}}}
    - *lose
    - rpc: RunEgglog
      request: {name: e, egraph: {}, sources: [{text: (datatype E (A)) (extract (A))}]}
      reply: {image: {version: 1}, output: "(A)\n"}
    - {rpc: GetImage, request: {name: e}, reply: {image: {version: 1}}}
    - *lose
    - rpc: Dispatch
      request:
        steps: [{program: {definition: {workgroup_size: {x: 1}}}, grid: {x: 1}}]
        buffers: [{name: b, zero_bytes: 4, keep: zeros}]
      reply: {outputs: {b: {kept: {version: 1}}}, statistics: {replayed: true}}
    - *lose
    - {rpc: DeleteImage, request: {name: h}, error: {code: UNAVAILABLE}}
    - {rpc: GetImage, request: {name: h}, error: {code: NOT_FOUND}}

- name: a request id of the caller's is kept
  steps:
    - {rpc: UploadBuffer, request: &once {name: b, data: !u32 [1], change: {request_id: once}}}
    - {rpc: UploadBuffer, request: *once, reply: {image: {version: 1}, statistics: {replayed: true}}}
    - do: kill
    - do: start
    - {rpc: UploadBuffer, request: *once, error: {code: ALREADY_EXISTS}}

- name: a request id is refused on another edit of the same size
  steps:
    - {rpc: UploadGraph, request: {name: g, graph: {node_count: 3}}}
    - {rpc: EditGraph, request: &first {name: g, add: {sources: [0], targets: [1]}, change: {request_id: once}}}
    - &second
      rpc: EditGraph
      request: {<<: *first, add: {sources: [0], targets: [2]}}
      error: {code: INVALID_ARGUMENT, message: !contains request_id}
    - do: restart
    - *second
    - {rpc: DownloadGraph, request: {name: g}, reply: {image: {version: 2}, graph: {targets: [1]}}}
