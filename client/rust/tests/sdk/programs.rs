use std::time::{Duration, Instant};

use knaster::ErrorKind;
use knaster::dispatch::{Buffer, Step};
use knaster::program::{Builder, Value};

use crate::support::{Daemon, Random, assert_fails};

/// Each entry is an expression in a program, and the same in Rust.
#[test]
fn operators_compute_what_rust_does() {
    type InProgram = for<'b> fn(Value<'b, i32>, Value<'b, i32>) -> Value<'b, i32>;
    type InRust = fn(i32, i32) -> i32;
    let cases: &[(InProgram, InRust)] = &[
        (|x, y| (x + y) * 3 - x / y + x % y, |x, y| (x + y) * 3 - x / y + x % y),
        (|x, y| (x & y) ^ (!x | 5) ^ -y, |x, y| (x & y) ^ (!x | 5) ^ -y),
        (|x, y| (x << y) + (x >> 1), |x, y| (x << y) + (x >> 1)),
        (|x, y| x.min(y) * 2 + x.max(0), |x, y| x.min(y) * 2 + x.max(0)),
        (|x, _| x.count_ones().cast(), |x, _| x.count_ones() as i32),
        (|x, y| (x.cast::<f32>() / y.cast::<f32>() * 8.0).cast(), |x, y| (x as f32 / y as f32 * 8.0) as i32),
        (|x, y| (x.lt(y) & x.ge(0)).select(x, 99), |x, y| if x < y && x >= 0 { x } else { 99 }),
        (|x, y| (x.gt(y) | !x.ne(0)).cast(), |x, y| i32::from(x > y || x == 0)),
        (|x, y| (x.le(y) ^ y.eq(2)).cast(), |x, y| i32::from((x <= y) ^ (y == 2))),
    ];
    let b = Builder::new([64, 1, 1]);
    let (out, i) = (b.output::<i32>("out"), b.invocation_id(0));
    let (x, y) = (b.input::<i32>("x").load(i), b.input::<i32>("y").load(i));
    for (number, (expression, _)) in (0..).zip(cases) {
        out.store(i * cases.len() as u32 + number, expression(x, y));
    }

    let mut random = Random(6);
    let (xs, ys): (Vec<_>, Vec<_>) =
        (0..256).map(|_| (random.below(17) as i32 - 8, random.below(4) as i32 + 1)).unzip();
    let expected: Vec<_> = xs.iter().zip(&ys).flat_map(|(x, y)| cases.iter().map(|case| case.1(*x, *y))).collect();
    let out = Buffer::zeros("out", 4 * expected.len() as u64).download(true);
    let daemon = Daemon::start();
    let buffers = [Buffer::inline("x", xs), Buffer::inline("y", ys), out];
    let result = daemon.client().dispatch([Step::new(b.build()).grid([4, 1, 1])], buffers).wait().unwrap();
    assert_eq!(result.downloads["out"].to_values::<i32>().unwrap(), expected);
}

#[test]
fn only_a_dispatch_that_writes_an_image_is_remembered() {
    let b = Builder::new([1, 1, 1]);
    b.output::<u32>("to").store(0, b.input::<u32>("from").load(0));
    let step = Step::new(b.build());
    let daemon = Daemon::start();
    let client = daemon.client();
    client.upload_buffer("b", [7u32]).wait().unwrap();
    let held_bytes = || client.info().wait().unwrap().devices[0].memory_used_bytes;
    let before = held_bytes();
    let to = Buffer::zeros("to", 1 << 16).download(true);
    client.dispatch([step], [Buffer::resident("from", "b"), to]).wait().unwrap();
    // The daemon may free a reply only after the client has it.
    let start = Instant::now();
    while held_bytes() >= before + (1 << 16) {
        assert!(start.elapsed() < Duration::from_secs(60), "the reply is still held");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn statements_sum_within_workgroups() {
    let b = Builder::new([4, 1, 1]);
    let (sums, values, partial) = (b.output::<u32>("sums"), b.input::<u32>("values"), b.shared::<u32>("partial", 1));
    let i = b.invocation_id(0);
    let sum = b.variable::<u32>(0);
    let before = sum.get();
    b.for_range(0, values.load(i), |k| b.if_else((k % 2).eq(0), || sum.set(sum.get() + k), || sum.set(sum.get() + 1)));
    b.when(i.lt(values.length()), || _ = partial.fetch_add(0, sum.get() + before + b.literal(100)));
    b.barrier();
    b.when(b.local_id(0).ne(0), || b.finish_invocation());
    sums.store(b.workgroup_id(0), partial.load(0));
    let program = b.build();

    let daemon = Daemon::start();
    let client = daemon.client();
    let image = client.upload_program("sums", program.clone()).wait().unwrap();
    assert_eq!(image.download().wait().unwrap().content, program);
    let buffers = [Buffer::inline("values", [0u32, 1, 2, 3, 5]), Buffer::zeros("sums", 8).download(true)];
    let result = client.dispatch([Step::new(&image).grid([2, 1, 1])], buffers).wait().unwrap();
    assert_eq!(result.downloads["sums"].to_values::<u32>().unwrap(), [404, 108]);
}

#[test]
fn each_atomic_gives_what_it_found() {
    let b = Builder::new([1, 1, 1]);
    let (cell, found) = (b.in_out::<u32>("cell"), b.output::<u32>("found"));
    let steps = [
        cell.fetch_add(0, 9),
        cell.fetch_and(0, 6),
        cell.fetch_or(0, 5),
        cell.fetch_xor(0, 12),
        cell.fetch_min(0, 8),
        cell.fetch_max(0, 20),
        cell.swap(0, 1),
        cell.compare_exchange(0, 1, 30),
        cell.load(0),
    ];
    (0..).zip(steps).for_each(|(index, value)| found.store(index, value));
    let daemon = Daemon::start();
    let buffers = [Buffer::inline("cell", [3u32]), Buffer::zeros("found", 36).download(true)];
    let result = daemon.client().dispatch([Step::new(b.build()).grid([1; 3])], buffers).wait().unwrap();
    assert_eq!(result.downloads["found"].to_values::<u32>().unwrap(), [3, 12, 4, 5, 9, 8, 20, 1, 30]);
}

#[test]
fn a_refusal_names_the_region() {
    let b = Builder::new([1, 1, 1]);
    b.region("scale", || b.input::<u32>("x").store(0, 1));
    let daemon = Daemon::start();
    assert_fails(daemon.client().compile_program(b.build()).wait(), ErrorKind::InvalidArgument, "region \"scale\"");
}

#[test]
#[should_panic = "another builder"]
fn values_stay_with_their_builder() {
    let (one, other) = (Builder::new([1; 3]), Builder::new([1; 3]));
    _ = one.literal(1u32) + other.literal(1u32);
}
