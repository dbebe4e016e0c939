- name: a column of each type goes up and comes down
  steps:
    - rpc: RunEgglog
      request: {name: e, egraph: {}, sources: [{text: (relation R (i64 f64 bool String Unit String))}]}
    - rpc: UploadFacts
      request:
        name: e
        change: {expected_version: 1}
        table: R
        types: [VALUE_TYPE_I64, VALUE_TYPE_F64, VALUE_TYPE_BOOL, VALUE_TYPE_STRING, VALUE_TYPE_UNIT, VALUE_TYPE_STRING]
        values: &each [[-5000000000, 7], [0.25, inf], [true, false], [grüß, ""], [null, null], [two, grüß]]
      reply: {image: {version: 2, egraph: {rows: 2, classes: 0}}}
    - rpc: RunEgglog
      request: {name: e, sources: [{text: '(check (R -5000000000 0.25 true "grüß" () "two"))'}]}
    - rpc: DownloadFacts
      request: {name: e, table: R}
      reply:
        image: {version: 2}
        columns:
          - {type: VALUE_TYPE_I64, sort: i64}
          - {type: VALUE_TYPE_F64, sort: f64}
          - {type: VALUE_TYPE_BOOL, sort: bool}
          - {type: VALUE_TYPE_STRING, sort: String}
          - {type: VALUE_TYPE_UNIT, sort: Unit}
          - {type: VALUE_TYPE_STRING}
        rows: 2
        values: *each

- name: a constructor's rows come with their classes, and a function's values are merged
  steps:
    - rpc: RunEgglog
      request:
        name: e
        egraph: {}
        sources: [{text: (datatype E (Num i64)) (function least (E) i64 :merge (min old new))}]
    - {rpc: UploadFacts, request: {name: e, table: Num, types: [VALUE_TYPE_I64], values: [[4]]}}
    - rpc: DownloadFacts
      request: {name: e, table: Num}
      reply: {columns: [{sort: i64}, {type: VALUE_TYPE_CLASS, sort: E}], rows: 1}
      save: numbers
    - rpc: UploadFacts
      request:
        name: e
        table: least
        types: [VALUE_TYPE_CLASS, VALUE_TYPE_I64]
        values: [[!saved numbers.values.1.0, !saved numbers.values.1.0], [2, 9]]
    - {rpc: RunEgglog, request: {name: e, sources: [{text: (check (= (least (Num 4)) 2))}]}}
    - {rpc: DownloadFacts, request: {name: e, table: least}, reply: {values: [!saved numbers.values.1, [2]]}}

- name: a table may have no rows or no columns
  steps:
    - {rpc: RunEgglog, request: {name: e, egraph: {}, sources: [{text: (relation R (i64 String)) (relation Flag ())}]}}
    - {rpc: UploadFacts, request: {name: e, table: R, types: [VALUE_TYPE_I64, VALUE_TYPE_STRING], values: [[], []]}}
    - {rpc: DownloadFacts, request: {name: e, table: R}, reply: {columns: !length 2, rows: 0, values: [[], []]}}
    - {rpc: UploadFacts, request: {name: e, table: Flag}}
    - {rpc: DownloadFacts, request: {name: e, table: Flag}, reply: {rows: 0}}
    - {rpc: UploadFacts, request: {name: e, table: Flag, rows: 1}}
    - {rpc: DownloadFacts, request: {name: e, table: Flag}, reply: {columns: [], rows: 1, values: []}}

- name: columns and strings may take many parts
  steps:
    - {rpc: RunEgglog, request: {name: e, egraph: {}, sources: [{text: (relation R (i64 String))}]}}
    - rpc: UploadFacts
      request:
        name: e
        table: R
        types: [VALUE_TYPE_I64, VALUE_TYPE_STRING]
        values: &long [!range [0, 150000], !numbered ["the name of {}", 150000]]
      sent: !at_least 2400000
    - {rpc: DownloadFacts, request: {name: e, table: R}, reply: {rows: 150000, values: *long}}

- name: columns that do not fit the table change nothing
  steps:
    - rpc: UploadFacts
      request: &pair {name: e, table: R, types: [VALUE_TYPE_I64, VALUE_TYPE_I64], values: [[1], [2]]}
      error: {code: NOT_FOUND}
    - {rpc: DownloadFacts, request: {name: e, table: R}, error: {code: NOT_FOUND}}
    - {rpc: RunEgglog, request: {name: e, egraph: {}, sources: [{text: (relation R (i64 i64))}]}}
    - {rpc: UploadFacts, request: {<<: *pair, types: [VALUE_TYPE_I64, VALUE_TYPE_F64]}, error: {code: INVALID_ARGUMENT}}
    - {rpc: UploadFacts, request: {<<: *pair, types: [VALUE_TYPE_I64], values: [[1]]}, error: {code: INVALID_ARGUMENT}}
    - rpc: UploadFacts
      request: {<<: *pair, values: [[1, 2], [3]]}
      error: {code: INVALID_ARGUMENT, message: !contains "columns[1] has the length 1, but must have 2"}
    - {rpc: UploadFacts, request: {<<: *pair, rows: 2}, error: {code: INVALID_ARGUMENT}}
    - {rpc: UploadFacts, request: {<<: *pair, table: Absent}, error: {code: NOT_FOUND, message: !contains Absent}}
    - {rpc: DownloadFacts, request: {name: e, table: Absent}, error: {code: NOT_FOUND, message: !contains Absent}}
    - {rpc: UploadFacts, request: {<<: *pair, change: {expected_version: 7}}, error: {code: ABORTED}}
    - {rpc: DownloadFacts, request: {name: e, table: R}, reply: {image: {version: 1}, rows: 0}}
