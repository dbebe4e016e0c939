use std::error::Error;
use std::io;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use std::thread::{self, Thread};
use std::time::Duration;

use knaster::graph::{Graph, NodeSetFormat};
use knaster::image::ImageKind;
use knaster::regions::Regions;
use knaster::saturation::Source;
use knaster::search::Value;
use knaster::{Cancellation, Client, Config, ErrorKind, Ids};

use crate::support::{Daemon, Folder, assert_fails};

const ENDLESS: &str =
    "(function n () i64 :merge new) (set (n) 0) (rule ((= i (n))) ((set (n) (+ i 1)))) (run 2000000000)";

#[test]
fn threads_share_a_blocking_client() {
    let daemon = Daemon::start();
    let client = &daemon.client();
    thread::scope(|scope| {
        for number in 0..8u32 {
            scope.spawn(move || {
                let buffer = client.upload_buffer(number.to_string(), [number; 3]).wait().unwrap();
                assert_eq!(buffer.download().wait().unwrap().content.to_values::<u32>().unwrap(), [number; 3]);
            });
        }
    });
    assert_eq!(client.list_images().wait().unwrap().len(), 8);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn calls_are_spawned_and_outlive_their_handles() {
    let daemon = Daemon::start();
    let chain = daemon.client().upload_graph("chain", (0..8).map(|node| (node, node + 1)).collect()).await.unwrap();
    let tasks: Vec<_> = (0..8).map(|source| tokio::spawn(chain.reach(source).into_future())).collect();
    drop(chain);
    for (source, task) in (0..).zip(tasks) {
        assert_eq!(task.await.unwrap().unwrap().node_count, 9 - source);
    }
}

#[test]
fn any_executor_awaits_a_call() {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let daemon = Daemon::start();
    let mut call = daemon.client().run_egglog(ENDLESS).timeout(Duration::from_millis(20)).into_future();
    let waker = Arc::new(Unpark(thread::current())).into();
    let result = loop {
        match call.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => break result,
            Poll::Pending => thread::park(),
        }
    };
    assert_fails(result, ErrorKind::DeadlineExceeded, "deadline");
}

#[test]
fn a_blocking_client_is_used_and_dropped_in_a_task() {
    let daemon = Daemon::start();
    let client = daemon.client();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert!(runtime.block_on(async move { client.info().await }).unwrap().can_store);
}

#[tokio::test]
async fn dropping_a_future_stops_the_work() {
    let daemon = Daemon::start();
    let client = daemon.client();
    let until_running = async |jobs| {
        while client.info().await.unwrap().running_jobs != jobs {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        result = client.egraph("e").run_egglog(ENDLESS).expected_version(0) => panic!("it ended with {result:?}"),
        () = until_running(1) => {}
    }
    tokio::time::timeout(Duration::from_secs(120), until_running(0)).await.expect("the work goes on");
    assert_eq!(client.list_images().await.unwrap(), []);
}

#[test]
fn a_call_that_is_over_before_it_begins_sends_nothing() {
    let daemon = Daemon::start();
    let client = daemon.client();
    let cancellation = Cancellation::new();
    cancellation.cancel();
    assert_fails(client.upload_buffer("a", [1u8]).cancellation(&cancellation).wait(), ErrorKind::Cancelled, "");
    assert_fails(client.upload_buffer("b", [1u8]).timeout(Duration::ZERO).wait(), ErrorKind::DeadlineExceeded, "");
    drop(client.upload_buffer("c", [1u8]));
    assert_eq!(client.list_images().timeout(Duration::MAX).wait().unwrap(), []);
}

#[test]
fn a_listener_that_cancels_ends_rules() {
    let daemon = Daemon::start();
    let cancellation = Cancellation::new();
    let call = daemon.client().run_egglog(ENDLESS).cancellation(&cancellation).on_iteration(|_| cancellation.cancel());
    assert_fails(call.wait(), ErrorKind::Cancelled, "cancelled");
}

#[test]
fn a_listener_that_fails_ends_the_call_and_keeps_nothing() {
    let daemon = Daemon::start();
    let client = daemon.client();
    let call = client.egraph("e").run_egglog("(extract 1)").source(ENDLESS).expected_version(0);
    let result = call.try_on_output(|_| Err(io::Error::other("the disk is full"))).wait();
    let error = assert_fails(result, ErrorKind::Cancelled, "try_on_output");
    assert_eq!(error.source().unwrap().to_string(), "the disk is full");
    while client.info().wait().unwrap().running_jobs > 0 {
        thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(client.list_images().wait().unwrap(), []);
}

#[test]
fn a_deadline_that_the_connection_sees_first_is_still_the_deadline() {
    let folder = Folder::new();
    let mut server = Some(UnixListener::bind(folder.path().join("socket")).unwrap());
    let client = Client::connect(Config::new(folder.address()).attempts(1)).unwrap();
    let timeout = Duration::from_millis(200);
    // The listener keeps the call from its timer, while the server hangs up at the deadline.
    let call = client.run_egglog(ENDLESS).timeout(timeout).on_progress(|_| {
        thread::sleep(timeout);
        drop(server.take());
        thread::sleep(timeout);
    });
    assert_fails(call.wait(), ErrorKind::DeadlineExceeded, "");
}

#[test]
fn only_a_request_makes_or_empties_an_egraph() {
    let daemon = Daemon::start();
    let (client, program) = (daemon.client(), "(datatype E (A)) (A)");
    assert_fails(client.egraph("e").run_egglog(program).wait(), ErrorKind::NotFound, "");
    client.create_egraph("e").wait().unwrap().run_egglog(program).wait().unwrap();
    assert_fails(client.create_egraph("e").wait(), ErrorKind::Aborted, "");
    let emptied = client.create_egraph("e").replace(true).wait().unwrap().image;
    assert!(matches!(&emptied.kind, ImageKind::EGraph(info) if info.rows == 0));
    assert_eq!((emptied.replaced_kind.as_deref(), emptied.replaced_version), (Some("egraph"), 2));
    assert_eq!(client.create_egraph("e").expected_version(3).wait().unwrap().image.version, 4);
}

#[test]
fn output_goes_to_the_listener_or_to_the_result() {
    let daemon = Daemon::start();
    let program = || {
        let first = Source::new(r#"(relation R (i64)) (R 1) (extract 5) (output "log" 1) (output "log" 2)"#);
        daemon.client().run_egglog(first).source(r#"(output "table" 3) (print-function R :mode csv :file "table")"#)
    };
    let ran = program().wait().unwrap();
    assert_eq!(ran.output, "5\n");
    assert_eq!((ran.files["log"].text.as_str(), ran.files["log"].replace), ("1\n2\n", false));
    assert!(ran.files["table"].replace && !ran.files["table"].text.contains('3'), "{:?}", ran.files);

    let mut pieces = Vec::new();
    let ran = program().on_output(|piece| pieces.push(piece)).wait().unwrap();
    assert!(ran.output.is_empty() && ran.files.is_empty());
    assert_eq!(String::from_iter(pieces.iter().filter(|piece| piece.file.is_none()).map(|piece| &*piece.text)), "5\n");
}

#[test]
fn a_call_that_has_reported_is_not_sent_again() {
    let mut daemon = Daemon::start();
    let mut restarted = false;
    let call = daemon.client().run_egglog(ENDLESS).timeout(Duration::from_secs(120)).on_iteration(|_| {
        if !std::mem::replace(&mut restarted, true) {
            daemon.restart();
        }
    });
    assert_fails(call.wait(), ErrorKind::Unavailable, "is unavailable");
}

#[test]
fn a_fork_is_a_handle_of_the_same_kind() {
    let daemon = Daemon::start();
    let spans = daemon.client().upload_regions("spans", Regions::new([0, 0], [4, 1], [8, 5])).wait().unwrap();
    let copy = spans.fork("copy").wait().unwrap();
    spans.delete().wait().unwrap();
    assert!(matches!(&copy.image.kind, ImageKind::Regions(info) if info.rows == 2));
    assert_eq!(copy.merge().wait().unwrap().regions, Regions::new([0], [1], [8]));
    assert_eq!(copy.sort().wait().unwrap().regions.start, [1, 4]);
    assert_fails(copy.cluster().wait(), ErrorKind::InvalidArgument, "sorted");
}

#[test]
fn results_feed_further_calls() {
    let daemon = Daemon::start();
    let client = daemon.client();
    let mut graph = Graph::from_csr([0, 1, 2, 2], [1, 2]);
    graph.node_names = ["a", "b", "c"].map(String::from).into();
    let graph = client.upload_graph("g", graph).wait().unwrap();
    for format in [NodeSetFormat::Numbers, NodeSetFormat::Names, NodeSetFormat::Bitset] {
        let next = graph.step("a").format(format).keep("front").wait().unwrap().nodes;
        assert_eq!(*graph.step(next).wait().unwrap().nodes.ids().unwrap(), [2]);
    }
    let path = graph.find_path(&client.buffer("front"), "c").by_name(true).wait().unwrap();
    assert_eq!(path.nodes.unwrap(), ["b", "c"]);
    assert_eq!(graph.find_path("c", "a").wait().unwrap().nodes, None);
}

#[test]
fn conditions_on_a_result_that_is_not_kept_are_refused() {
    let daemon = Daemon::start();
    let graph = daemon.client().upload_graph("g", Graph::from_edge_list([0], [1])).wait().unwrap();
    assert_fails(graph.reach(0).expected_version(1).wait(), ErrorKind::InvalidArgument, "name");
}

#[test]
fn matches_are_typed() {
    let daemon = Daemon::start();
    let egraph = daemon.client().create_egraph("e").wait().unwrap();
    egraph.run_egglog(r#"(relation R (i64 String)) (R -1 "a") (R 2 "b")"#).wait().unwrap();
    let matches = egraph.search("(R n s) (< n 0)").wait().unwrap();
    let column = |name: &str| matches.columns.iter().position(|column| column.name.as_deref() == Some(name)).unwrap();
    let rows: Vec<_> = matches.rows().map(|row| (row[column("n")], row[column("s")])).collect();
    assert_eq!(rows, [(Value::I64(-1), Value::String("a"))]);
    assert_eq!(egraph.search("(R n s)").with_texts(true).wait().unwrap().rows().len(), 0);
    assert_eq!(egraph.search("(R 7 s)").wait().unwrap().rows().len(), 0);
}

#[test]
fn an_empty_list_of_ids_is_of_both_kinds() {
    assert_eq!(Ids::Names(Vec::new()), Ids::default());
    assert_eq!(Ids::default().names(), Some(&[][..]));
    assert_ne!(Ids::from([1]), Ids::from(["1"]));
    assert_eq!((Ids::from(1).names(), Ids::from("1").numbers()), (None, None));
}

#[test]
fn a_handle_without_a_name_is_refused() {
    let daemon = Daemon::start();
    let client = daemon.client();
    client.run_egglog("(sort S)").wait().unwrap();
    assert_fails(client.egraph("").run_egglog("(sort S)").wait(), ErrorKind::InvalidArgument, "must not be empty");
}
