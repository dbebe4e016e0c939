use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use knaster::{Client, ErrorKind};

pub const MIB: usize = 1 << 20;

pub struct Folder(PathBuf);

impl Folder {
    pub fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let name = format!("knaster-rust-{}-{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let path = std::env::temp_dir().join(name);
        std::fs::create_dir(&path).unwrap();
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn address(&self) -> String {
        format!("unix:{}/socket", self.0.display())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

pub struct Daemon {
    process: Child,
    pub folder: Folder,
}

impl Daemon {
    pub fn start() -> Self {
        let folder = Folder::new();
        Self { process: spawn(&folder), folder }
    }

    pub fn client(&self) -> Client {
        Client::connect(self.folder.address()).unwrap()
    }

    pub fn restart(&mut self) {
        self.kill();
        self.process = spawn(&self.folder);
    }

    fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}

fn spawn(folder: &Folder) -> Child {
    spawn_with(folder, &["--listen", &folder.address()]).0
}

/// Gives the daemon's address too. It runs in the folder, and ends when its input is dropped.
pub fn spawn_with(folder: &Folder, flags: &[&str]) -> (Child, String) {
    let mut process = Command::new(std::env::var_os("KNASTER_TEST_DAEMON").expect("KNASTER_TEST_DAEMON is set"))
        .args(["--backend", "cpu", "--exit-with-stdin", "--data-dir", "data"])
        .args(flags)
        .current_dir(folder.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (process, line.strip_prefix("listening on ").expect("the daemon did not start").trim_end().to_owned())
}

/// xorshift64
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u32) -> u32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 32) as u32 % bound
    }

    /// They repeat with a prime period, so that a piece out of place shows.
    pub fn bytes(&mut self, length: usize) -> Vec<u8> {
        let period: Vec<_> = (0..4099).map(|_| self.below(256) as u8).collect();
        let mut bytes = period.repeat(length.div_ceil(period.len()));
        bytes.truncate(length);
        bytes
    }
}

#[track_caller]
pub fn assert_fails<T>(result: knaster::Result<T>, kind: ErrorKind, words: &str) -> knaster::Error {
    let Err(error) = result else { panic!("it succeeded") };
    assert!(error.kind() == kind && error.message().contains(words), "{error:?}");
    error
}
