use std::error::Error;
use std::io;

use knaster::buffer::Data;
use knaster::dispatch::{Buffer, Step};
use knaster::egraph::EGraph;
use knaster::image::Retention;
use knaster::program::Program;
use knaster::rules::{Nodes, Terms};
use knaster::{Cancellation, ErrorKind, Progress};

use crate::support::{Daemon, MIB, Random, assert_fails};

#[test]
fn sizes_around_a_part_come_back() {
    let daemon = Daemon::start();
    let client = daemon.client();
    let mut random = Random(1);
    for length in [0, 1, MIB - 64, MIB - 1, MIB, MIB + 1, 2 * MIB, 5 * MIB + 3] {
        let data = Data::from(random.bytes(length));
        let buffer = client.upload_buffer("b", data.clone()).wait().unwrap();
        assert!(buffer.download().wait().unwrap().content == data, "{length}");
    }
}

#[test]
fn progress_rises_to_its_total() {
    let daemon = Daemon::start();
    let (mut sent, mut received) = (Vec::new(), Vec::new());
    let mut note = |progress| match progress {
        Progress::Sent { bytes, total } => sent.push((bytes, total)),
        Progress::Received { bytes, total } => received.push((bytes, total)),
        _ => {}
    };
    let buffer = daemon.client().upload_buffer("b", vec![0u8; 9 * MIB]).on_progress(&mut note).wait().unwrap();
    buffer.download().on_progress(&mut note).wait().unwrap();

    let of_upload: Vec<_> = sent.into_iter().filter(|(_, total)| *total >= 9 * MIB as u64).collect();
    for reports in [&of_upload, &received] {
        assert!(reports.is_sorted() && reports.last().is_some_and(|(bytes, total)| bytes == total), "{reports:?}");
    }
    assert_eq!((received.len(), received[0].1), (9, 9 * MIB as u64));
}

#[test]
fn pieces_take_the_place_of_the_content() {
    let daemon = Daemon::start();
    let client = daemon.client();
    let data = Random(2).bytes(3 * MIB + 5);
    let buffer = client.upload_buffer("b", &data[..]).wait().unwrap();
    let mut export = Vec::new();
    let exported = buffer.export().on_piece(|piece| io::Write::write_all(&mut export, &piece)).wait().unwrap();
    assert!(exported.content.is_empty());
    client.import_image("c", export).wait().unwrap();
    assert!(*client.buffer("c").download().wait().unwrap().content == data);

    let failure = buffer.download().on_piece(|_| Err(io::ErrorKind::StorageFull.into())).wait();
    let error = assert_fails(failure, ErrorKind::Cancelled, "on_piece");
    assert_eq!(error.source().unwrap().downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::StorageFull);
}

#[test]
fn a_broken_download_starts_again_unless_pieces_were_handed_over() {
    let mut daemon = Daemon::start();
    let data = Data::from(Random(3).bytes(24 * MIB));
    let durable = Retention::default().durable(true);
    let buffer = daemon.client().upload_buffer("b", data.clone()).retention(durable).wait().unwrap();
    let mut restart_once = |done: &mut bool| {
        if !std::mem::replace(done, true) {
            daemon.restart();
        }
    };

    let mut done = false;
    let whole = buffer.download().on_progress(|progress| {
        if matches!(progress, Progress::Received { .. }) {
            restart_once(&mut done);
        }
    });
    let whole = whole.wait().unwrap();
    assert!(whole.content == data && whole.statistics.images_loaded == 1);

    let mut done = false;
    let in_pieces = buffer.download().on_piece(|_| {
        restart_once(&mut done);
        Ok(())
    });
    assert_fails(in_pieces.wait(), ErrorKind::Unavailable, "is unavailable");
}

#[tokio::test]
async fn an_upload_that_is_cancelled_halfway_keeps_nothing() {
    let daemon = Daemon::start();
    let client = daemon.client();
    let cancellation = Cancellation::new();
    let upload = client.upload_buffer("b", vec![0u8; 256 * MIB]).cancellation(&cancellation);
    assert_fails(upload.on_progress(|_| cancellation.cancel()).await, ErrorKind::Cancelled, "");
    let again = client.upload_buffer("b", [1u8]).expected_version(0).await.unwrap();
    assert_eq!(again.image.version, 1);
}

#[test]
fn nested_columns_and_lists_are_split_and_joined() {
    let daemon = Daemon::start();
    let mut random = Random(4);
    let mut egraph = EGraph::default();
    for row in 0..2000 {
        egraph.rows.push(row, row % 2, (0..row.min(200)).map(|_| random.below(row)));
        egraph.rows.names.push(format!("{row:é>600}"));
        egraph.rows.subsumed.push(row % 7 == 0);
        egraph.rows.cost.push(f64::from(row) / 8.0);
    }
    egraph.op_names = vec!["f".to_owned(), "g".to_owned()];
    let image = daemon.client().upload_egraph("e", egraph.clone()).wait().unwrap();

    let mut back = image.download().wait().unwrap().content;
    assert!(back.rows.iter_children().eq(egraph.rows.iter_children()));
    back.rows.children_offset.clear();
    assert!(back.rows == egraph.rows && back.op_names == egraph.op_names);
}

#[test]
fn a_long_list_of_numbers_is_split() {
    let daemon = Daemon::start();
    let mut nodes = Nodes::default();
    let leaves: Vec<_> = (0..300).map(|leaf| nodes.op(format!("x{leaf}"), [])).collect();
    let roots: Vec<_> = leaves[200..].repeat(6000);
    let classes = daemon.client().saturate(Terms::new(nodes, roots), []).wait().unwrap().classes;
    let classes = classes.numbers().unwrap();
    assert!(classes[0] != classes[1] && classes == classes[..100].repeat(6000));
}

#[test]
fn the_buffers_of_a_dispatch_share_a_column_both_ways() {
    let daemon = Daemon::start();
    let mut random = Random(5);
    let contents = [("a", MIB + 1), ("b", 0), ("c", 3), ("d", 2 * MIB)].map(|(name, size)| (name, random.bytes(size)));
    let buffers = contents.iter().map(|(name, data)| Buffer::inline(*name, &data[..]).download(true));
    let result = daemon.client().dispatch([Step::new(Program::new([1; 3])).grid([1; 3])], buffers).wait().unwrap();
    for (name, data) in contents {
        assert!(*result.downloads[name] == data, "{name}");
    }
    assert_fails(result.downloads["c"].to_values::<u32>(), ErrorKind::InvalidArgument, "3 bytes");
}
