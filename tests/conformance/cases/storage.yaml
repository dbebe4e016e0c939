- name: uploads, kept results, forks and imports are durable unless they say otherwise
  steps:
    - {rpc: UploadGraph, request: {name: g, graph: {sources: [0], targets: [1]}}}
    - {rpc: ExportImage, request: {name: g}, save: export}
    - {rpc: ForkImage, request: {source: g, name: fork}}
    - {rpc: ImportImage, request: {name: import, data: !saved export.data}}
    - {rpc: Reach, request: {name: g, sources: {ids: [0]}, keep: {name: reached}}}
    - {rpc: Saturate, request: {name: rules, egraph: {}}}
    - {rpc: ForkImage, request: {source: g, name: lost-1, change: &temporary {retention: {durable: false}}}}
    - {rpc: ImportImage, request: {name: lost-2, data: !saved export.data, change: *temporary}}
    - {rpc: Reach, request: {name: g, sources: {ids: [0]}, keep: {name: lost-3, change: *temporary}}}
    - {rpc: Saturate, request: {name: lost-4, egraph: {}, change: *temporary}}
    - rpc: Dispatch
      request:
        steps: [{program: {definition: {workgroup_size: {x: 1}}}, grid: {x: 1}}]
        buffers: [{name: a, zero_bytes: 4, keep: zeros}, {name: b, zero_bytes: 4, keep: lost-5, <<: *temporary}]
    - do: restart
    - rpc: ListImages
      reply:
        images:
          - {name: fork, retention: {durable: true}}
          - {name: g}
          - {name: import}
          - {name: reached}
          - {name: rules}
          - {name: zeros}

- name: a damaged image is data loss until it is deleted
  steps:
    - &upload {rpc: UploadEGraph, request: {name: e, egraph: {op_names: !numbered ["op-{}", 20000]}}}
    - do: stop
    - do: damage_data
    - do: start
    - &rules {rpc: RunEgglog, request: {name: e, sources: [{text: (sort S)}]}, error: {code: DATA_LOSS}}
    - *rules
    - do: restart
    - {rpc: GetImage, request: {name: e}, error: {code: DATA_LOSS}}
    - *rules
    - {rpc: DeleteImage, request: {name: e}}
    - {<<: *rules, error: {code: NOT_FOUND}}

- name: or until it is replaced
  steps:
    - *upload
    - do: stop
    - do: damage_data
    - do: start
    - {rpc: DownloadEGraph, request: {name: e}, error: {code: DATA_LOSS}}
    - {rpc: UploadEGraph, request: {name: e, egraph: {}}, reply: {image: {replaced_kind: damaged}}}
    - do: restart
    - {rpc: RunEgglog, request: {name: e, sources: [{text: (sort S)}]}}

- name: a damaged file is mended while its image is in memory
  flags: [--check-seconds, "1"]
  steps:
    - {rpc: UploadBuffer, request: {name: b, data: !random_bytes 100000}}
    - do: damage_data
    - {rpc: GetInfo, eventually: true, reply: {storage: {mended_files: 1}}}
    - do: restart
    - {rpc: DownloadBuffer, request: {name: b}, reply: {data: !random_bytes 100000}}
