//! The rows. Each starts what it needs in a world of its own, so nothing of one runs during another.

mod ask;
mod bulk;
mod costs;
mod fleet;
mod floor;
mod history;
mod idle;
mod latency;
mod throughput;
mod waiting;

use futures_util::{FutureExt, future::LocalBoxFuture};
use longarm_tests::prelude::*;

use crate::{report::Report, sizes::Sizes};

type Row = for<'a> fn(&'a World, &'a Sizes, &'a mut Report) -> LocalBoxFuture<'a, Result<()>>;

macro_rules! rows {
    ($($name:literal => $row:path),* $(,)?) => {
        [$(($name, |world, sizes, report| $row(world, sizes, report).boxed_local())),*]
    };
}

pub const ROWS: [(&str, Row); 13] = rows![
    "floor" => floor::run,
    "round-trip" => latency::round_trip,
    "mid-turn" => latency::mid_turn,
    "link-delay" => latency::link_delay,
    "throughput" => throughput::run,
    "bulk" => bulk::speed,
    "during-copy" => bulk::small_call,
    "idle" => idle::run,
    "executors" => fleet::run,
    "waiting-turns" => waiting::run,
    "history" => history::run,
    "ask" => ask::run,
    "costs" => costs::run,
];

const LONGARM: &str = "longarm";
const BARE: &str = "bare spawn";
const OPENSSH: &str = "OpenSSH";
const SWE_REX: &str = "SWE-ReX";
