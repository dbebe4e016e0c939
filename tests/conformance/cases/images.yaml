- name: the daemon describes itself
  flags: [--threads, "2", --memory-limit, 1GiB, --quota, 5MiB, --image-quota, "7"]
  steps:
    - {rpc: Check}
    - {rpc: UploadBuffer, request: {name: b, data: !u32 [1]}}
    - rpc: GetInfo
      reply:
        version: !contains .
        devices:
          - {backend: BACKEND_CPU, id: cpu, name: !present "", processors: 2, memory_used_bytes: !positive "",
             memory_peak_bytes: !positive "", memory_limit_bytes: 1073741824}
        caches: !present ""
        usage_withheld: false
        can_store: true
        workspace: {name: default, images: 1, size_bytes: !positive "", quota_images: 7, quota_bytes: 5242880}
        storage: {images_on_device: 1, durable_images: 1, durable_bytes: !positive "", mended_files: 0}

- name: a buffer goes up, is forked, comes back and is deleted
  steps:
    - rpc: UploadBuffer
      request: {name: "naïve \"b\"", data: !u32 [1, 2, 3], change: {expected_version: 0}}
      reply:
        image: {name: "naïve \"b\"", version: 1, size_bytes: !at_least 12, buffer: {length_bytes: 12, invalid: false},
                residence: RESIDENCE_DEVICE, device_id: cpu}
        statistics: {backend: BACKEND_CPU, device: !present "", device_id: cpu, replayed: false, restarts: 0}
    - rpc: ForkImage
      request: {source: "naïve \"b\"", name: copy, change: {retention: {pinned: true}}}
      reply: {image: {name: copy, version: 1, retention: {pinned: true}}}
    - {rpc: UploadBuffer, request: {name: "naïve \"b\"", data: ""}, reply: {image: {version: 2}}}
    - {rpc: DownloadBuffer, request: {name: "naïve \"b\""}, reply: {data: "", image: {version: 2}}}
    - {rpc: DownloadBuffer, request: {name: copy}, reply: {data: !u32 [1, 2, 3]}}
    - {rpc: DeleteImage, request: {name: copy, change: {expected_version: 2}}, error: {code: ABORTED}}
    - {rpc: DeleteImage, request: {name: copy, change: {expected_version: 1}}}
    - {rpc: GetImage, request: {name: copy}, error: {code: NOT_FOUND}}

- name: a retention changes only in what is set
  steps:
    - rpc: UploadBuffer
      request: {name: b, data: !u32 [1], change: {retention: {durable: false, pinned: true, expiry_seconds: 900}}}
      reply: {image: {retention: {durable: false}}}
    - rpc: SetRetention
      request: {name: b, change: {expected_version: 1, retention: {durable: true}}}
      reply: {image: {version: 2, retention: {durable: true, pinned: true, expiry_seconds: 900}}}
    - {rpc: SetRetention, request: {name: b, change: {retention: {pinned: false, expiry_seconds: 0}}}}
    - rpc: GetImage
      request: {name: b}
      reply: {image: {version: 3, retention: {durable: true, pinned: false, expiry_seconds: 0}}}

- name: a replacement inherits neither an expiry nor a lack of durability, but an edit does
  steps:
    - rpc: UploadGraph
      request:
        name: g
        graph: &edge {sources: [0], targets: [1]}
        change: {retention: &temporary {durable: false, pinned: true, expiry_seconds: 900}}
    - {rpc: EditGraph, request: {name: g, add: *edge}, reply: {image: {retention: *temporary, replaced_kind: ""}}}
    - rpc: UploadGraph
      request: {name: g, graph: *edge}
      reply: {image: {retention: {durable: true, pinned: true, expiry_seconds: 0}}}

- name: a renewed image outlives its expiry, and one that is only described does not
  steps:
    - rpc: UploadBuffer
      request: {name: renewed, data: "", change: &brief {retention: {durable: false, expiry_seconds: 4}}}
    - {rpc: UploadBuffer, request: {name: described, data: "", change: *brief}}
    - rpc: GetImage
      request: {name: described}
      eventually: true
      meanwhile: &renew {rpc: GetImage, request: {name: renewed, renew: true}, reply: {image: {version: 1}}}
      error: {code: NOT_FOUND}
    - *renew

- name: another kind is replaced only on request, and every replacement is reported
  steps:
    - {rpc: UploadGraph, request: {name: x, graph: *edge}, reply: {image: {replaced_version: 0, replaced_kind: ""}}}
    - {rpc: UploadGraph, request: {name: x, graph: *edge}, reply: {image: {replaced_version: 1, replaced_kind: graph}}}
    - {rpc: GetImage, request: {name: x}, reply: {image: {version: 2, replaced_version: 0, replaced_kind: ""}}}
    - {rpc: ForkImage, request: {source: x, name: g}}
    - rpc: UploadBuffer
      request: {name: x, data: ""}
      error: &other_kind {code: FAILED_PRECONDITION, message: !contains replace}
    - {rpc: RunEgglog, request: &rules {name: x, egraph: {}, sources: [{text: (sort S)}]}, error: *other_kind}
    - rpc: RunEgglog
      request: {<<: *rules, change: {replace: true}}
      reply: {image: {version: 3, replaced_version: 2, replaced_kind: graph}}
    - {rpc: Reach, request: {name: g, sources: {ids: [0]}, keep: {name: x}}, error: *other_kind}
    - rpc: Reach
      request: {name: g, sources: {ids: [0]}, keep: {name: x, change: {replace: true}}}
      reply: {kept: {version: 4, replaced_version: 3, replaced_kind: egraph}}
    - {rpc: ForkImage, request: {source: g, name: x}, error: {code: ALREADY_EXISTS}}
    - rpc: ForkImage
      request: {source: g, name: x, change: {replace: true}}
      reply: {image: {version: 5, replaced_version: 4, replaced_kind: buffer}}
    - rpc: Dispatch
      request:
        steps: &idle [{program: {definition: {workgroup_size: {x: 1}}}, grid: {x: 1}}]
        buffers: [{name: b, zero_bytes: 4, keep: x}]
      error: *other_kind
    - rpc: Dispatch
      request: {steps: *idle, buffers: [{name: b, zero_bytes: 4, keep: x, replace: true}]}
      reply: {outputs: {b: {kept: {version: 6, replaced_version: 5, replaced_kind: graph}}}}

- name: a version from before a delete never matches again
  steps:
    - {rpc: UploadBuffer, request: {name: b, data: !u32 [1]}, reply: {image: {version: 1}}}
    - {rpc: DeleteImage, request: {name: b}}
    - do: restart
    - {rpc: UploadBuffer, request: {name: b, data: !u32 [2]}, reply: {image: {version: !at_least 2, replaced_kind: ""}}}
    - {rpc: UploadBuffer, request: {name: b, data: !u32 [3], change: {expected_version: 1}}, error: {code: ABORTED}}
    - {rpc: DownloadBuffer, request: {name: b}, reply: {data: !u32 [2]}}

- name: an export is imported elsewhere
  steps:
    - {rpc: UploadGraph, request: {name: g, graph: {sources: [0], targets: [1]}}}
    - {rpc: UploadGraph, request: {name: g, graph: {sources: [0, 1], targets: [1, 2]}}}
    - {rpc: ExportImage, request: {name: g}, reply: {image: {version: 2}}, save: export}
    - rpc: ImportImage
      workspace: other
      request: {name: h, data: !saved export.data, keep_version: true, change: {expected_version: 0}}
      reply: {image: {name: h, version: 2, graph: {nodes: 3, edges: 2}}}
    - {rpc: ImportImage, request: {name: h, data: !saved export.data}, reply: {image: {version: 1}}}

- name: workspaces keep their images apart
  steps:
    - {rpc: UploadBuffer, request: {name: shared/a, data: !u32 [1]}}
    - {rpc: UploadBuffer, request: {name: own, data: !u32 [1]}}
    - {rpc: UploadBuffer, workspace: team, request: {name: shared/b, data: !u32 [2]}}
    - {rpc: ListImages, reply: {images: [{name: own}, {name: shared/a}]}}
    - {rpc: ListImages, request: {prefix: shared/}, reply: {images: [{name: shared/a, buffer: {length_bytes: 4}}]}}
    - connect: {workspace: team}
    - {rpc: ListImages, reply: {images: [{name: shared/b}]}}
    - {rpc: ListWorkspaces, reply: {workspaces: [{name: default, images: 2}, {name: team, images: 1}]}}

- name: a listing goes on past its first page
  steps:
    - rpc: CompileProgram
      request: {program: {definition: {workgroup_size: {x: 1}}}, keep: {name: nothing}}
    - {rpc: Dispatch, request: {steps: &nothing [{program: {image: nothing}, grid: {x: 1}}], buffers: !kept [a, 250]}}
    - {rpc: Dispatch, request: {steps: *nothing, buffers: !kept [b, 250]}}
    - {rpc: Dispatch, request: {steps: *nothing, buffers: !kept [c, 250]}}
    - {rpc: Dispatch, request: {steps: *nothing, buffers: !kept [d, 250]}}
    - {rpc: Dispatch, request: {steps: *nothing, buffers: !kept [e, 250]}}
    - {rpc: ListImages, reply: {images: !length 1251}}

- name: a call chooses its device
  steps:
    - {rpc: UploadBuffer, device: cpu, request: {name: b, data: !u32 [1]}, reply: {statistics: {device_id: cpu}}}
    - {rpc: DownloadBuffer, device: "cuda:0", request: {name: b}, error: {code: FAILED_PRECONDITION}}
    - connect: {device: cuda}
    - {rpc: DownloadBuffer, request: {name: b}, error: {code: FAILED_PRECONDITION}}
