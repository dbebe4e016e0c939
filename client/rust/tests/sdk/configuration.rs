//! Making a client opens no connection, and no test here makes a call beyond its own daemon.

use std::process::Command;

use knaster::{Client, Config, ErrorKind, Tls};

use crate::support::{Daemon, Folder, assert_fails, spawn_with};

const TOKEN: &str = "a-token-of-some-length";

#[track_caller]
fn assert_refused(config: Config, words: &str) {
    let error = assert_fails(Client::connect(config), ErrorKind::InvalidArgument, words);
    assert!(!format!("{error:?}").contains(TOKEN));
}

#[test]
fn bad_settings_are_refused() {
    for address in ["", "localhost", "localhost:port", ":1", "unix:", "http://localhost:1", "user@localhost:1"] {
        assert_refused(Config::new(address), "neither HOST:PORT nor unix:PATH");
    }
    assert_refused(Config::default().attempts(0), "at least 1");
    assert_refused(Config::default().token(format!("{TOKEN} write:team")), "malformed");
    assert_refused(Config::default().token_file(TOKEN), "cannot read the token file");
}

#[test]
fn files_of_the_wrong_kind_are_refused() {
    let folder = Folder::new();
    let file = folder.path().join("secret");
    std::fs::write(&file, format!("{TOKEN}\n{TOKEN}\n")).unwrap();
    assert_refused(Config::default().token_file(&file), "one token and nothing else");
    assert_refused(Config::default().tls(Tls::default().ca_file(&file)), "no unencrypted certificate");

    std::fs::write(&file, format!("\u{feff}{TOKEN}\r\n")).unwrap();
    assert!(Client::connect(Config::default().token_file(&file)).is_ok());
}

#[test]
fn a_token_stays_on_loopback_unless_allowed() {
    for address in ["knaster.invalid:1", "localhost.invalid:1", "127.0.0.1.invalid:1"] {
        assert_refused(Config::new(address).token(TOKEN), "plaintext");
        assert!(Client::connect(Config::new(address).token(TOKEN).insecure(true)).is_ok());
    }
    for address in ["localhost:1", "127.0.0.2:1", "[::1]:1", "unix:socket"] {
        let config = Config::new(address).token(TOKEN);
        assert!(!format!("{config:?} {:?}", Client::connect(config.clone()).unwrap()).contains(TOKEN));
    }
}

#[test]
fn a_header_must_be_printable() {
    let daemon = Daemon::start();
    assert_fails(daemon.client().in_workspace("größe").info().wait(), ErrorKind::InvalidArgument, "printable ASCII");
    assert_fails(daemon.client().on_device("cpu\n").info().wait(), ErrorKind::InvalidArgument, "printable ASCII");
}

/// Setting variables is unsound beside other threads, so this runs itself again with them.
#[test]
fn variables_count_only_on_request() {
    if let Ok(expected) = std::env::var("EXPECTED_CONFIG") {
        assert_eq!(format!("{:?}", Config::from_env()), expected);
        assert!(format!("{:?}", Config::default()).contains("has_token: false, tls: None"));
        return;
    }
    let everything = [
        ("KNASTER_SERVER", "unix:s"),
        ("KNASTER_WORKSPACE", "team"),
        ("KNASTER_DEVICE", "cpu"),
        ("KNASTER_TOKEN", TOKEN),
        ("KNASTER_TLS_CA", "ca"),
        ("KNASTER_TLS_CERT", "cert"),
        ("KNASTER_TLS_KEY", "key"),
        ("KNASTER_TLS_SERVER_NAME", "name"),
    ];
    let tls = Tls::default().ca_file("ca").identity_files("cert", "key").server_name("name");
    let cases: [(&[_], _); 3] = [
        (&everything, Config::new("unix:s").workspace("team").device("cpu").token(TOKEN).tls(tls)),
        (&[("KNASTER_TLS", "1"), ("KNASTER_TOKEN_FILE", "f")], Config::default().tls(Tls::default()).token_file("f")),
        (&[("KNASTER_TLS", "False"), ("KNASTER_SERVER", "")], Config::default()),
    ];
    for (variables, expected) in cases {
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "configuration::variables_count_only_on_request"])
            .env_clear()
            .envs(variables.iter().copied())
            .env("EXPECTED_CONFIG", format!("{expected:?}"))
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&child.stdout);
        assert!(report.contains("ok. 1 passed"), "{report}");
    }
}

/// This too runs itself again.
#[test]
fn variables_name_the_systems_authorities() {
    if let Ok(address) = std::env::var("DAEMON_WITH_TLS") {
        let config = Config::new(address).tls(Tls::default()).attempts(1);
        println!("{:?}", Client::connect(config).and_then(|client| client.check_health().wait()));
        return;
    }
    let folder = Folder::new();
    let openssl = std::env::var_os("KNASTER_TEST_OPENSSL").unwrap_or("openssl".into());
    for name in ["ours", "theirs"] {
        std::fs::create_dir(folder.path().join(name)).unwrap();
        let request = format!(
            "req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout {name}/key -out {name}/cert \
             -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        );
        let made = Command::new(&openssl).args(request.split(' ')).current_dir(folder.path()).output().unwrap();
        assert!(made.status.success(), "{made:?}");
    }
    let flags = ["--listen", "127.0.0.1:0", "--tls-cert", "ours/cert", "--tls-key", "ours/key"];
    let (mut daemon, address) = spawn_with(&folder, &flags);
    for (file, folders, expected) in [
        ("ours/cert", "", "Ok(())"),
        ("theirs/cert", "", "UnknownIssuer"),
        ("theirs/cert", "missing:ours", "Ok(())"),
        ("ours/key", "", "no TLS authority"),
        ("missing", "ours", "cannot read the file that SSL_CERT_FILE names"),
    ] {
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "configuration::variables_name_the_systems_authorities", "--nocapture"])
            .current_dir(folder.path())
            .envs([("DAEMON_WITH_TLS", &*address), ("SSL_CERT_FILE", file), ("SSL_CERT_DIR", folders)])
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&child.stdout);
        assert!(report.contains(expected), "{file} and {folders}: {report}");
    }
    daemon.wait().unwrap();
}
