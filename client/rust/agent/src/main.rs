//! The agent of tests/conformance. It uses only the public API, and panics on a line that it does not understand.

#[macro_use]
mod read;
#[macro_use]
mod options;
mod calls;
mod facts;
mod program;
mod requests;
mod rules;
mod write;

use std::io::{Write, stdin, stdout};

use knaster::{Client, Config, Error, Tls};
use serde_json::{Value, json};

use options::Session;
use read::Object;

fn main() -> std::io::Result<()> {
    let mut client = None;
    for line in stdin().lines() {
        let mut line = Object::new(serde_json::from_str(&line?)?);
        let answer = match line.optional("connect") {
            Some(settings) => connect(settings).map(|connected| {
                client = Some(connected);
                json!({})
            }),
            None => call(client.clone().expect("a line that connects comes first"), line),
        };
        let answer = answer.unwrap_or_else(|error| describe(&error)).to_string();
        writeln!(stdout(), "{answer}")?;
    }
    Ok(())
}

fn connect(mut settings: Object) -> Result<Client, Error> {
    let config = Config::new(settings.required::<String>("address"));
    let mut config =
        set!(config, settings; workspace: String, device: String, token: String, token_file: String, attempts: u32);
    if let Some(ca_file) = settings.optional::<String>("ca_file") {
        let mut tls = set!(Tls::default().ca_file(ca_file), settings; server_name: String);
        if let Some(cert_file) = settings.optional::<String>("cert_file") {
            tls = tls.identity_files(cert_file, settings.required::<String>("key_file"));
        }
        config = config.tls(tls);
    }
    Client::connect(config)
}

fn call(mut client: Client, mut line: Object) -> Result<Value, Error> {
    if let Some(workspace) = line.optional::<String>("workspace") {
        client = client.in_workspace(&workspace);
    }
    if let Some(device) = line.optional::<String>("device") {
        client = client.on_device(&device);
    }
    let mut session = Session::new(&mut line);
    let reply = calls::make(&client, &line.required::<String>("rpc"), line.required("request"), &mut session)?;
    Ok(json!({"reply": reply, "sent": session.sent, "received": session.received}))
}

fn describe(error: &Error) -> Value {
    let mut answer = json!({
        "error": {"code": write::shout(error.kind()), "message": error.message(), "request_id": error.request_id()},
        "output": error.output(),
    });
    if let Some(wait) = error.retry_after() {
        answer["error"]["retry_after_ms"] = json!(wait.as_millis());
    }
    answer
}
