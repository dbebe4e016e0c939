- name: a program is kept, read back and dispatched
  steps:
    - rpc: CompileProgram
      request:
        program:
          definition: &saxpy
            buffers:
              - {name: x, type: SCALAR_TYPE_F32, access: ACCESS_READ_ONLY}
              - {name: y, type: SCALAR_TYPE_F32, access: ACCESS_READ_WRITE}
            parameters: [{name: a, type: SCALAR_TYPE_F32}]
            workgroup_size: {x: 2}
            nodes:
              - {op: OP_INVOCATION_ID}
              - {op: OP_PARAMETER, name: a}
              - {op: OP_LOAD, name: x, operands: [0]}
              - {op: OP_MULTIPLY, operands: [1, 2]}
              - {op: OP_LOAD, name: y, operands: [0]}
              - {op: OP_ADD, operands: [3, 4]}
              - {op: OP_STORE, name: y, operands: [0, 5]}
            body: [6]
        keep: {name: saxpy}
        with_cuda_source: true
        with_ptx: true
      reply: {digest: !length 64, cuda_source: !contains __global__, ptx: !contains .entry, kept: {program: {nodes: 7}}}
    - {rpc: DownloadProgram, request: {name: saxpy}, reply: {program: *saxpy}}
    - {rpc: UploadBuffer, request: {name: totals, data: !f32 [10, 20, 30]}}
    - rpc: Dispatch
      request:
        steps: [{program: {image: saxpy}, bindings: {y: sum}, parameters: {a: {f32: 0.5}}}]
        buffers:
          - {name: x, data: !f32 [2, 4, 6], download: true}
          - {name: sum, resident: totals, download: true, expected_version: 1, retention: {pinned: true}}
        in_place: true
        request_id: first
      reply:
        outputs:
          x: {data: !f32 [2, 4, 6]}
          sum: {data: !f32 [11, 22, 33], kept: {name: totals, version: 2, retention: {pinned: true}}}
        passes: 1
    - rpc: Dispatch
      request:
        steps: [{program: {definition: *saxpy}, parameters: {a: {f32: 2}}, grid: {x: 1}}]
        buffers: [{name: x, data: !f32 [1, 2, 3]}, {name: y, zero_bytes: 12, keep: doubled}]
      reply: {outputs: {y: {kept: {name: doubled}}}}
    - {rpc: DownloadBuffer, request: {name: doubled}, reply: {data: !f32 [2, 4, 0]}}

- name: steps repeat until a flag is zero
  steps:
    - {rpc: UploadGraph, request: {name: g, graph: {sources: [0], targets: [1]}}}
    - rpc: Dispatch
      request:
        steps: &countdown
          - program:
              definition:  # left[0] -= targets[0]
                buffers:
                  - {name: left, type: SCALAR_TYPE_U32, access: ACCESS_READ_WRITE}
                  - {name: targets, type: SCALAR_TYPE_U32, access: ACCESS_READ_ONLY}
                workgroup_size: {x: 1, y: 1, z: 1}
                nodes:
                  - {op: OP_LITERAL, value: {u32: 0}}
                  - {op: OP_LOAD, name: left, operands: [0]}
                  - {op: OP_LOAD, name: targets, operands: [0]}
                  - {op: OP_SUBTRACT, operands: [1, 2]}
                  - {op: OP_STORE, name: left, operands: [0, 3]}
                body: [4]
        buffers: &five
          - {name: left, data: !u32 [5], download: true}
          - {name: targets, column: {image: g, column: targets}}
        repeat: {until_zero: left}
      reply: {outputs: {left: {data: !u32 [0]}}, passes: 5, converged: true}
    - rpc: Dispatch
      request: {steps: *countdown, buffers: *five, repeat: {until_zero: left, max_passes: 2}}
      reply: {outputs: {left: {data: !u32 [3]}}, passes: 2, converged: false}

- name: every kind of scalar, a branch and a loop budget
  steps:
    - rpc: Dispatch
      request:
        steps: &mixed
          - program:
              definition:  # if flag: for i in 0..big: out[local y] = small; else: return
                buffers:
                  - {name: out, type: SCALAR_TYPE_I32, access: ACCESS_WRITE_ONLY}
                  - {name: unused, type: SCALAR_TYPE_BOOL, access: ACCESS_SHARED, length: 4}
                parameters:
                  - {name: flag, type: SCALAR_TYPE_BOOL}
                  - {name: small, type: SCALAR_TYPE_I32}
                  - {name: big, type: SCALAR_TYPE_U64}
                workgroup_size: {y: 2}
                nodes:
                  - {op: OP_PARAMETER, name: flag}
                  - {op: OP_PARAMETER, name: small}
                  - {op: OP_PARAMETER, name: big}
                  - {op: OP_LITERAL, value: {u32: 0}}
                  - {op: OP_CAST, type: SCALAR_TYPE_U64, operands: [3]}
                  - {op: OP_LOCAL_ID, axis: 1}
                  - {op: OP_STORE, name: out, operands: [5, 1]}
                  - {op: OP_LOOP, name: i, operands: [4, 2], body: [6]}
                  - {op: OP_RETURN}
                  - {op: OP_IF, operands: [0], body: [7], else_body: [8]}
                body: [9]
            parameters: {flag: {boolean: true}, small: {i32: -2}, big: {u64: 100}}
            grid: {x: 1, y: 1, z: 1}
        buffers: &out [{name: out, zero_bytes: 8, download: true}]
      reply: {outputs: {out: {data: !u32 [4294967294, 4294967294]}}}
    - rpc: Dispatch
      request: {steps: *mixed, buffers: *out, loop_budget: 10}
      error: {code: RESOURCE_EXHAUSTED, message: !contains budget}
