# gRPC's default limit on a message is 4 MiB, and the daemon's on a part is 16 MiB.
- name: a buffer of 48 MiB, with progress
  steps:
    - rpc: UploadBuffer
      request: {name: b, data: !random_bytes 50331651}
      reply: {image: {buffer: {length_bytes: 50331651}}}
      sent: !at_least 50331651
    - {rpc: DownloadBuffer, request: {name: b}, reply: {data: !random_bytes 50331651}, received: !at_least 50331651}

- name: several long columns
  steps:
    - rpc: UploadGraph
      request: {name: g, graph: {sources: !range [700000], targets: !range [1, 700001]}}
    - rpc: DownloadGraph
      request: {name: g}
      reply: {graph: {offsets: !length 700002, targets: !range [1, 700001]}}
    - rpc: Reach
      request: {name: g, sources: {ids: [400000]}, with_depths: true}
      reply: {nodes: {ids: !range [400000, 700001]}, depths: !range [300001]}

- name: 20 MB of names
  steps:
    - rpc: UploadGraph
      request: {name: g, graph: {node_names: &names !numbered ["{:0>500}", 40000], sources: [0], targets: [39999]}}
    - {rpc: DownloadGraph, request: {name: g}, reply: {graph: {node_names: *names, targets: [39999]}}}
    - {rpc: Step, request: {name: g, frontier: {ids: *names}}, reply: {nodes: {ids: [39999]}}}

- name: 20 MB of egglog, in two sources and a file
  steps:
    - rpc: RunEgglog
      request:
        sources:
          - text: !join ["(relation R (i64)) ;", !times [é, 9000000]]
          - text: (input R "r") (print-size R)
        files: [{name: r, text: !join [!numbered ["{}\n", 300000]]}]
      reply: {output: "300000\n"}

- name: a term 150,000 deep
  steps:
    - rpc: Saturate
      request: {terms: {nodes: !chain 150000, roots: [149999]}, extract: {}}
      reply: {extraction: {costs: [150000], terms: {children: !range [149999]}}}

- name: a refusal ends a long upload
  flags: [--memory-limit, 8MiB]
  steps:
    - rpc: UploadBuffer
      request: {name: b, data: !random_bytes 25000000}
      error: {code: RESOURCE_EXHAUSTED, message: !contains memory, retry_after_ms: 0}
    - {rpc: UploadBuffer, request: {name: b, data: !u32 [1]}, reply: {image: {version: 1}}}

- name: a program of 5 MB
  steps:
    - rpc: CompileProgram
      request:
        program:
          definition: &long
            buffers: [{name: &out !times [o, 250], type: SCALAR_TYPE_U32, access: ACCESS_WRITE_ONLY}]
            workgroup_size: {x: 1}
            nodes: !stores [*out, 20000]
            body: !range [1, 20001]
        keep: {name: p}
    - {rpc: DownloadProgram, request: {name: p}, reply: {program: *long}}
