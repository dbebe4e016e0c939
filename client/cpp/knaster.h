// The whole C++ client.
#pragma once

// IWYU pragma: begin_exports
#include "client/cpp/client.h"
#include "client/cpp/exchange.h"
#include "client/cpp/handles.h"
#include "client/cpp/local_daemon.h"
#include "client/cpp/program_builder.h"
// IWYU pragma: end_exports
