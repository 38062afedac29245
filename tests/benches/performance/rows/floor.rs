//! What no design could avoid on this machine: a spawn, a durable commit, and trips over loopback.

use std::{fs::File, os::unix::fs::FileExt, time::Instant};

use longarm_tests::prelude::*;

use super::BARE;
use crate::{
    report::Report,
    rig::{delay, http::Connection, program, sampling::interleave, stage::Stage},
    sizes::Sizes,
};

const PAGE: [u8; 8192] = [1; 8192];

pub async fn run(world: &World, sizes: &Sizes, report: &mut Report) -> Result<()> {
    let stage = Stage::start(world, report).await?;
    let log = File::options().write(true).open(world.write("log", PAGE)?)?;
    let mut flush = || {
        let began = Instant::now();
        log.write_all_at(&PAGE, 0)?;
        log.sync_data()?;
        Ok(began.elapsed())
    };
    let mut api = Connection::to(&stage.coordinator)?;
    let mut request = || Ok(api.send(Method::GET, "/healthz", "")?.1);
    let (mut spawn, mut ping) = (program::bare_spawn(), delay::ping(delay::echo()?)?);
    for (title, burst) in [("Floor, after a pause", 1), ("Floor, back to back", 30)] {
        let [spawn, flush, request, ping] =
            interleave([&mut spawn, &mut flush, &mut request, &mut ping], sizes.samples / 2, burst)?;
        let subjects = [
            (BARE, &spawn),
            ("write and `fdatasync`", &flush),
            ("HTTP request", &request),
            ("TCP echo", &ping),
        ];
        report.times(title, subjects);
    }

    let database = &stage.database;
    database
        .sql("CREATE TABLE floor (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, entry text)")
        .await?;
    let insert = "INSERT INTO floor (entry) VALUES (repeat('x', 200))";
    let (read, write) = (database.rate("SELECT 1", 1, 1).await?, database.rate(insert, 1, 1).await?);
    report.values(
        "Floor, in PostgreSQL",
        "ms",
        [("round trip", 1e3 / read), ("durable commit", 1e3 / write)],
    );
    let shared = database.rate(insert, 16, sizes.rounds).await?;
    report.values("Durable commits of one row", "/s", [("1 client", write), ("16 clients", shared)]);
    Ok(())
}
