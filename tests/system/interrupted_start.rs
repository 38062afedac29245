//! A start that the database drops out from under.

use longarm_tests::prelude::*;

#[tokio::test]
async fn a_replica_that_loses_the_database_while_it_starts_starts_again() -> Result<()> {
    let world = World::new()?;
    let database = world.database().await?;
    let replica = || world.coordinator().database(&database).no_local_executor();
    replica().start().await?.kill().await?;
    // Ends the connection of the first replica to join. A sequence keeps its count through that.
    let trap = "CREATE SEQUENCE joins;
        CREATE FUNCTION drop_first() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('joins') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER drop_first BEFORE INSERT ON replicas FOR EACH ROW EXECUTE FUNCTION drop_first()";
    database.sql(trap).await?;
    let coordinator = replica().start().await?;
    coordinator.process().logged("starting again").await?;
    world.finish()
}
