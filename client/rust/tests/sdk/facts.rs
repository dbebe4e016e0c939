use knaster::ErrorKind;
use knaster::facts::Column;

use crate::support::{Daemon, assert_fails};

#[tokio::test]
async fn a_download_goes_back_up() {
    let daemon = Daemon::start();
    let client = daemon.client();
    let egraph = client.create_egraph("e").await.unwrap();
    egraph.run_egglog("(relation R (i64 String)) (relation Copy (i64 String))").await.unwrap();
    let columns: [Column; 2] = [vec![i64::MIN + 1].into(), vec!["grüß"].into()];
    client.upload_facts("e", "R", columns.clone()).await.unwrap();
    egraph.upload_facts("Copy", egraph.download_facts("R").await.unwrap().values).await.unwrap();
    assert_eq!(client.download_facts("e", "Copy").await.unwrap().values, columns);
}

#[tokio::test]
async fn columns_must_have_one_length() {
    let daemon = Daemon::start();
    let upload = || daemon.client().upload_facts("absent", "R", [vec![1i64, 2].into(), vec![true].into()]);
    assert_fails(upload().await, ErrorKind::InvalidArgument, "columns[1] has the length 1, but must have 2");
    assert_fails(upload().rows(1).await, ErrorKind::InvalidArgument, "columns[0] has the length 2, but must have 1");
}
