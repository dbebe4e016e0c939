//! No daemon sends these, so a bare HTTP/2 server does.

use http::{HeaderMap, HeaderValue, Response};
use knaster::{Bytes, Client, ErrorKind};
use tokio::net::UnixListener;

use crate::support::{Folder, assert_fails};

/// `framing { more: true }`
const MORE: &[u8] = b"\x7a\x02\x08\x01";
/// `framing { column_bytes { "data": 5 } }`
const FIVE_BYTES_OF_DATA: &[u8] = b"\x7a\x0a\x12\x08\x0a\x04data\x10\x05";
/// `framing { column_bytes { "next": 5 } }`
const AN_UNKNOWN_COLUMN: &[u8] = b"\x7a\x0a\x12\x08\x0a\x04next\x10\x05";
/// `data: "abc"`
const DATA: &[u8] = b"\x12\x03abc";

/// A client whose first call gets these parts, and then the status OK.
fn client_that_gets(folder: &Folder, parts: &[&[&[u8]]]) -> Client {
    let frame = |part: Vec<u8>| [&[0, 0, 0, 0, part.len() as u8], &part[..]].concat();
    let body = Bytes::from_iter(parts.iter().flat_map(|fields| frame(fields.concat())));
    let listener = UnixListener::bind(folder.path().join("socket")).unwrap();
    tokio::spawn(async move {
        let mut connection = h2::server::handshake(listener.accept().await.unwrap().0).await.unwrap();
        let (_request, mut responder) = connection.accept().await.unwrap().unwrap();
        let mut stream = responder.send_response(Response::new(()), false).unwrap();
        stream.send_data(body, false).unwrap();
        let mut trailers = HeaderMap::new();
        trailers.insert("grpc-status", HeaderValue::from(0));
        stream.send_trailers(trailers).unwrap();
        connection.accept().await;
    });
    Client::connect(folder.address()).unwrap()
}

async fn download(parts: &[&[&[u8]]]) -> knaster::Result<Vec<u8>> {
    let folder = Folder::new();
    Ok(client_that_gets(&folder, parts).buffer("b").download().await?.content.to_vec())
}

#[tokio::test]
async fn a_reply_that_is_not_whole_is_data_loss() {
    assert_fails(download(&[]).await, ErrorKind::DataLoss, "cut off");
    assert_fails(download(&[&[DATA, MORE]]).await, ErrorKind::DataLoss, "cut off");
    assert_fails(download(&[&[DATA, FIVE_BYTES_OF_DATA]]).await, ErrorKind::DataLoss, "5 bytes of data but had 3");
    assert_fails(download(&[&[&DATA[..3]]]).await, ErrorKind::DataLoss, "malformed");
}

#[tokio::test]
async fn a_column_of_a_later_release_is_skipped() {
    assert_eq!(download(&[&[AN_UNKNOWN_COLUMN, MORE], &[DATA, MORE], &[DATA]]).await.unwrap(), b"abcabc");
}

#[tokio::test]
async fn a_column_of_broken_values_is_data_loss() {
    let folder = Folder::new();
    // The field that is a buffer's data is a batch's u64 counts.
    let result = client_that_gets(&folder, &[&[DATA]]).graph("g").batch_reach(0).await;
    assert_fails(result, ErrorKind::DataLoss, "within a value");
}
