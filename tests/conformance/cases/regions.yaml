- name: spans are sorted, clustered and merged
  steps:
    - rpc: UploadRegions
      request:
        name: r
        change: {expected_version: 0}
        regions: &spans {pattern: [1, 0, 0, 0], start: [0, 20, 5, 0], end: [3, 30, 9, 5], pattern_names: [chr1, chr2]}
      reply: {image: {regions: {rows: 4, named_patterns: 2}}}
    - {rpc: DownloadRegions, request: {name: r}, reply: {regions: *spans}}
    - rpc: SortRegions
      request: {source: {regions: *spans}, with_permutation: true}
      reply: {row_count: 4, regions: {start: [0, 5, 20, 0], pattern_names: [chr1, chr2]}, permutation: [3, 2, 1, 0]}
    - rpc: SortRegions
      request: {source: {image: r}, keep: {name: sorted}, omit_regions: true}
      reply: {row_count: 4, regions: {start: []}, kept: {name: sorted}}
    - rpc: ClusterRegions
      request: {source: {image: sorted}}
      reply: {cluster_count: 3, survivor: [1, 0, 1, 1], merged_end: [9, 9, 30, 3]}
    - rpc: MergeRegions
      request: {source: {image: r}}
      reply: {row_count: 3, regions: {pattern: [0, 0, 1], start: [0, 20, 0], end: [9, 30, 3]}}

- name: spans come from buffers
  steps:
    - {rpc: UploadBuffer, request: {name: p, data: !u32 [0, 0]}}
    - {rpc: UploadBuffer, request: {name: s, data: !u32 [4, 1]}}
    - {rpc: UploadBuffer, request: {name: e, data: !u32 [8, 5]}}
    - rpc: MergeRegions
      request: {source: {buffers: {pattern: p, start: s, end: e}}, keep: {name: merged}, omit_regions: true}
      reply: {row_count: 1, regions: {start: []}, kept: {regions: {rows: 1}}}
    - {rpc: DownloadRegions, request: {name: merged}, reply: {regions: {start: [1], end: [8]}}}
