//! The daemon itself: its health, devices, caches, workspaces and calls.

use std::time::Duration;

use crate::convert::FromWire;
use crate::image::Backend;
use crate::{Client, Error, ErrorKind, Result, pb};

impl Client {
    /// Succeeds if the daemon serves calls. It needs no token.
    pub fn check_health(&self) -> CheckHealth<'static> {
        CheckHealth::new(self, pb::HealthCheck {})
    }

    /// The daemon's version, devices and load.
    pub fn info(&self) -> GetInfo<'static> {
        GetInfo::new(self, pb::GetInfoRequest {})
    }

    /// The workspaces that have images, in byte order of their names. A token must be able to read them all.
    pub fn list_workspaces(&self) -> ListWorkspaces<'static> {
        ListWorkspaces::new(self, pb::ListWorkspacesRequest::default())
    }

    /// The calls in progress, oldest first, in every workspace that the token may read.
    pub fn list_calls(&self) -> ListCalls<'static> {
        ListCalls::new(self, pb::ListCallsRequest::default())
    }

    /// Stops a call of [`list_calls`](Self::list_calls), whoever made it. One that has ended is
    /// [`NotFound`](ErrorKind::NotFound).
    pub fn cancel_call(&self, id: impl Into<String>) -> CancelCall<'static> {
        CancelCall::new(self, pb::CancelCallRequest { id: id.into() })
    }
}

call! {
    /// See [`Client::check_health`].
    CheckHealth(HealthCheck) -> () {}
}

impl CheckHealth<'_> {
    async fn run(mut self) -> Result<()> {
        if self.call.exchange(self.request).await?.is_serving() {
            return Ok(());
        }
        let address = &self.call.client.connection.address;
        Err(Error::new(ErrorKind::Unavailable, format!("knasterd at {address} is not serving")))
    }
}

call! {
    /// See [`Client::info`].
    GetInfo(GetInfoRequest) -> DaemonInfo
}

call! {
    /// See [`Client::list_workspaces`].
    ListWorkspaces(ListWorkspacesRequest) -> Vec<WorkspaceInfo> {}
}

impl ListWorkspaces<'_> {
    async fn run(mut self) -> Result<Vec<WorkspaceInfo>> {
        let mut workspaces = Vec::new();
        loop {
            let page = self.call.exchange(self.request.clone()).await?;
            workspaces.extend(page.workspaces);
            if page.next_page_token.is_empty() {
                return Vec::from_wire(workspaces);
            }
            self.request.page_token = page.next_page_token;
        }
    }
}

call! {
    /// See [`Client::list_calls`].
    ListCalls(ListCallsRequest) -> Vec<CallInfo> {}
}

impl ListCalls<'_> {
    async fn run(mut self) -> Result<Vec<CallInfo>> {
        let mut calls = Vec::new();
        loop {
            let page = self.call.exchange(self.request.clone()).await?;
            calls.extend(page.calls);
            if page.next_page_token.is_empty() {
                return Vec::from_wire(calls);
            }
            self.request.page_token = page.next_page_token;
        }
    }
}

call! {
    /// See [`Client::cancel_call`].
    CancelCall(CancelCallRequest) -> () {}
}

impl CancelCall<'_> {
    async fn run(mut self) -> Result<()> {
        self.call.exchange(self.request).await.map(drop)
    }
}

record! {
    /// A call in progress.
    CallInfo from CallInfo {
        /// What [`Client::cancel_call`] takes.
        id: String,
        /// As in `GraphService/Reach`.
        method: String,
        /// Whose images it uses.
        workspace: String,
        /// Since it reached the daemon.
        age = age_seconds: Duration,
        /// What it holds on all devices, without the images that it found there.
        memory_bytes: u64,
        /// `receiving`, `queued`, `waiting for memory`, `running` or `sending`.
        phase: String,
        /// Of its request, so far.
        received_bytes: u64,
        /// Of its reply, so far.
        sent_bytes: u64,
        /// Of rules, so far.
        iterations: u64,
        /// Of the e-graph, after the last iteration.
        rows: u64,
        /// What the daemon's log calls it.
        request_id: String,
        /// What the daemon's log calls its token.
        token_name: Option<String>,
    }
}

record! {
    /// What a daemon says about itself.
    DaemonInfo from GetInfoResponse {
        /// Its release.
        version: String,
        /// The GPUs in use, and then the CPU.
        devices: Vec<DeviceInfo>,
        /// Of compiled programs, rules and the like.
        caches: Vec<CacheInfo>,
        /// Calls that hold a turn on a device.
        running_jobs: u32,
        /// Calls that wait for one.
        queued_jobs: u32,
        /// Caches, jobs, storage and the memory used are left out, since the token may not read every workspace.
        usage_withheld: bool,
        /// The caller's own.
        workspace: WorkspaceInfo,
        /// It has a data directory, so images may be durable.
        can_store: bool,
        /// Where the images of all workspaces are.
        storage: StorageInfo,
    }
}

record! {
    /// What a workspace holds, and may hold.
    WorkspaceInfo from WorkspaceInfo {
        /// What [`Client::in_workspace`] takes.
        name: String,
        /// How many it has.
        images: u64,
        /// Of all of them, wherever they are.
        size_bytes: u64,
        /// The limit on `images`.
        quota_images: Option<u64>,
        /// The limit on `size_bytes`.
        quota_bytes: Option<u64>,
    }
}

record! {
    /// Where a daemon's images are.
    StorageInfo from StorageInfo {
        /// Ready for use.
        images_on_device: u64,
        /// In host memory.
        images_on_host: u64,
        /// Only in the data directory.
        images_on_disk: u64,
        /// Wherever they are.
        durable_images: u64,
        /// The length of their files.
        durable_bytes: u64,
        /// Of images that are not durable, and have made room for others.
        evicted_host_bytes: u64,
        /// The same, on disk.
        evicted_disk_bytes: u64,
        /// Since the daemon started.
        evictions: u64,
        /// Since the daemon started.
        loads: u64,
        /// Since the daemon started.
        expirations: u64,
        /// Files that are set aside in the data directory.
        damaged_files: u64,
        /// Damaged files that were written anew from memory, since the daemon started.
        mended_files: u64,
    }
}

record! {
    /// A GPU, or the CPU.
    DeviceInfo from DeviceInfo {
        /// What [`Client::on_device`] takes.
        id: String,
        /// Its kind.
        backend: Backend,
        /// Its model.
        name: String,
        /// Threads of a CPU, or multiprocessors of a GPU.
        processors: u32,
        /// Of images and scratch.
        memory_used_bytes: u64,
        /// The most so far.
        memory_peak_bytes: u64,
        /// The most that it may use.
        memory_limit_bytes: u64,
    }
}

record! {
    /// One of a daemon's caches.
    CacheInfo from CacheInfo {
        /// What it holds.
        name: String,
        /// How many it has now.
        entries: u64,
        /// Of all entries.
        size_bytes: u64,
        /// Since the daemon started.
        hits: u64,
        /// Since the daemon started.
        misses: u64,
        /// Since the daemon started.
        evictions: u64,
    }
}
