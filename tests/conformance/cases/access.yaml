- name: tokens grant rights to workspaces
  flags: [--tokens, !saved secrets.tokens]
  steps:
    - {rpc: ListImages, error: {code: UNAUTHENTICATED}}
    - connect: {workspace: team, token_file: !saved secrets.writer-token, token: not-this-token-but-the-file}
    - {rpc: UploadBuffer, request: {name: b, data: !u32 [1]}}
    - {rpc: ListImages, workspace: rivals, error: {code: PERMISSION_DENIED}}
    - connect: {workspace: team, token: token-of-the-reader}
    - {rpc: DownloadBuffer, request: {name: b}, reply: {data: !u32 [1]}}
    - {rpc: GetInfo, reply: {usage_withheld: true}}
    - {rpc: DeleteImage, request: {name: b}, error: {code: PERMISSION_DENIED}}

- name: TLS trusts only the given authority, for the given name
  tcp: true
  flags: [--tls-cert, !saved secrets.server_crt, --tls-key, !saved secrets.server_key, --tokens, !saved secrets.tokens]
  steps:
    - connect: {ca_file: !saved secrets.ca_crt, workspace: team, token: token-of-the-writer}
    - {rpc: UploadBuffer, request: {name: b, data: !random_bytes 5000000}}
    - connect: {ca_file: !saved secrets.ca_crt, server_name: knaster.test, workspace: team, token: token-of-the-reader}
    - {rpc: DownloadBuffer, request: {name: b}, reply: {data: !random_bytes 5000000}}
    - connect: {ca_file: !saved secrets.ca_crt, server_name: other.test, attempts: 1}
    - {rpc: Check, error: {code: UNAVAILABLE}}
    - connect: {ca_file: !saved secrets.other-ca_crt, attempts: 1}
    - {rpc: Check, error: {code: UNAVAILABLE}}

- name: mutual TLS needs a certificate
  tcp: true
  flags: [--tls-cert, !saved secrets.server_crt, --tls-key, !saved secrets.server_key,
          --tls-client-ca, !saved secrets.ca_crt]
  steps:
    - connect: {ca_file: !saved secrets.ca_crt, attempts: 1}
    - {rpc: Check, error: {code: UNAVAILABLE}}
    - connect: {ca_file: !saved secrets.ca_crt, cert_file: !saved secrets.client_crt, key_file: !saved secrets.client_key}
    - {rpc: UploadBuffer, request: {name: b, data: !u32 [1]}, reply: {image: {version: 1}}}

- name: a socket's path is taken literally
  socket: "a #b?c=d%41 é%"
  steps: &across_a_restart
    - {rpc: UploadBuffer, request: {name: b, data: !u32 [1]}}
    - do: restart
    - {rpc: DownloadBuffer, request: {name: b}, reply: {data: !u32 [1]}}

- name: and so is one with a comma
  socket: "a,b #c"
  steps: *across_a_restart
