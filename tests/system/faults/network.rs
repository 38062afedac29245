//! Machines on one switch: a network namespace each, joined by veth pairs and a bridge.
//!
//! Every firewall rule is inside one of these namespaces, and ends with it.

use longarm_tests::prelude::*;

pub struct Network {
    world: World,
    switch: Host,
    machines: u8,
}

#[derive(Clone)]
pub struct Machine {
    pub host: Host,
    pub address: String,
}

/// Rules that drop packets without a word, until [`Partition::heal`].
#[must_use]
pub struct Partition {
    table: String,
    hosts: Vec<Host>,
}

impl Network {
    pub async fn new(world: &World) -> Result<Self> {
        let switch = world.host().await?;
        ip(&switch, "link add name switch up type bridge").await?;
        Ok(Self { world: world.clone(), switch, machines: 0 })
    }

    pub async fn machine(&mut self) -> Result<Machine> {
        self.machines += 1;
        let (host, number) = (self.world.host().await?, self.machines);
        let address = format!("10.74.20.{number}");
        let cable = format!(
            "link add name port{number} up master switch type veth peer name eth0 netns {}",
            host.pid()
        );
        ip(&self.switch, &cable).await?;
        ip(&host, &format!("address add {address}/24 dev eth0\nlink set eth0 up")).await?;
        Ok(Machine { host, address })
    }
}

impl Machine {
    /// Resets every TCP connection that it has with other machines.
    pub async fn cut(&self) -> Result<()> {
        self.host.command("ss").args(["--kill", "--tcp", "dst", "10.74.20.0/24"]).ok().await.map(drop)
    }

    /// Drops what `others` send to it and, unless `one_way`, what it sends to them. Packets are dropped
    /// on arrival, since a sender learns of a drop on its own side.
    pub async fn partition(&self, others: &[&Self], one_way: bool) -> Result<Partition> {
        let mut partition =
            Partition { table: format!("t{}", uuid::Uuid::now_v7().simple()), hosts: Vec::new() };
        partition.deafen(self, others).await?;
        for other in others.iter().filter(|_| !one_way) {
            partition.deafen(other, &[self]).await?;
        }
        Ok(partition)
    }
}

impl Partition {
    async fn deafen(&mut self, machine: &Machine, to: &[&Machine]) -> Result<()> {
        let senders = to.iter().map(|sender| sender.address.as_str()).collect::<Vec<_>>().join(", ");
        let chain =
            format!("chain input {{ type filter hook input priority 0; ip saddr {{ {senders} }} drop; }}");
        machine.host.command("nft").arg(format!("table ip {} {{ {chain}; }}", self.table)).ok().await?;
        self.hosts.push(machine.host.clone());
        Ok(())
    }

    pub async fn heal(self) -> Result<()> {
        for host in &self.hosts {
            host.command("nft").args(["delete", "table", "ip", &self.table]).ok().await?;
        }
        Ok(())
    }
}

async fn ip(host: &Host, commands: &str) -> Result<()> {
    host.command("ip").args(["-batch", "-"]).stdin(format!("{commands}\n")).ok().await.map(drop)
}

#[tokio::test]
async fn a_partition_is_silent_and_a_cut_is_not() -> Result<()> {
    let world = World::new()?;
    let mut network = Network::new(&world).await?;
    let (client, server) = (network.machine().await?, network.machine().await?);
    let mut postgres = world.postgres().await?;
    postgres.move_to(&server.host).await?;
    let connect = format!("exec 3<>/dev/tcp/{}/{}", server.address, postgres.port());
    let dial = |seconds: &str| client.host.command("timeout").args([seconds, "bash", "-c", &connect]);

    let partition = client.partition(&[&server], false).await?;
    assert_eq!(dial("0.5").output().await?.code, Some(124));
    partition.heal().await?;
    dial("60").ok().await?;

    let reader = client
        .host
        .command("bash")
        .args(["-c", &format!("{connect}; echo open; cat <&3")])
        .spawn("reader")?;
    reader.logged("open").await?;
    client.cut().await?;
    assert_eq!(reader.wait().await?.code(), Some(1));
    world.finish()
}
