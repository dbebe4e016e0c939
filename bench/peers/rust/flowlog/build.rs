//! FlowLog compiles each Datalog program into a Rust module.

fn main() {
    let programs = ["closure", "same_generation", "points_to", "value_alias"].map(|name| format!("src/{name}.dl"));
    let builder = flowlog_build::Builder::default().string_intern(true);
    if let Err(error) = builder.compile(&programs, &[] as &[&str]) {
        panic!("FlowLog refuses a program: {error}");
    }
}
