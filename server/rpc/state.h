// Everything that outlives a call. Thread-safe.
#pragma once

#include "kernels/device/backend.h"
#include "server/catalog/catalog.h"
#include "server/catalog/graph_cache.h"
#include "server/program/program_cache.h"
#include "server/rpc/ledger.h"
#include "server/rpc/rule_cache.h"
#include "server/scheduler/keyed_lock.h"
#include "server/scheduler/turns.h"

namespace knaster::server {

class State {
  // A name is claimed only through a Call, which checks that its caller may write.
  friend class Call;
  Catalog catalog_;

 public:
  // `host` holds names, and input that may not need the device. It is `backend` itself when that is the CPU.
  State(Backend& backend, Backend& host, ProgramCache& programs, uint32_t most_jobs)
      : backend(backend), host(host), programs(programs), turns(most_jobs), exploded(backend.budget().limit() / 4) {
    backend.budget().SetReclaimer([this] { return exploded.EvictOne() || ledger.DropOldestResult(); });
  }

  Backend& backend;
  Backend& host;
  ProgramCache& programs;
  const Catalog& catalog = catalog_;
  Turns turns;
  GraphCache exploded;
  KeyedLock digests_in_progress;
  RuleCache rules;
  Ledger ledger;
  KeyedLock request_ids_in_progress;
};

}  // namespace knaster::server
