// Metadata by which a call is placed, found in the daemon's log, and retried.
#pragma once

namespace knaster::call_headers {

// `cpu`, `cuda:N`, or `cuda` for any GPU.
inline constexpr char kDevice[] = "knaster-device";
// The client or a proxy may send it. Every call ends with it as a trailer.
inline constexpr char kRequestId[] = "x-request-id";
// A trailer of a call that was refused for overload, which gRPC's own retry policies obey.
inline constexpr char kRetryMilliseconds[] = "grpc-retry-pushback-ms";

}  // namespace knaster::call_headers
