version: v2
modules:
  - path: proto
    # gRPC's own definition of the health service.
    excludes: [proto/grpc]
breaking:
  use: [FILE]
lint:
  use: [STANDARD]
