//! Links inside a WebSocket: on the HTTP port, behind nginx, and through `HTTPS_PROXY`.

use std::path::PathBuf;

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use super::*;

/// nginx, ending TLS in front of a coordinator's HTTP port as docs/connecting.md has it.
struct Nginx {
    process: Process,
    port: u16,
    certificate: PathBuf,
}

impl Nginx {
    async fn start(world: &World, coordinator: &Coordinator) -> Result<Self> {
        let (folder, port, upstream) = (world.dir("nginx")?, world.free_port()?, coordinator.url());
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let certificate = world.write(folder.join("certificate.pem"), made.cert.pem())?;
        world.write(folder.join("key.pem"), made.signing_key.serialize_pem())?;
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|it| format!("{it}_temp_path .;"))
            .concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
            http {{
                access_log off; {temporary}
                server {{
                    listen 127.0.0.1:{port} ssl;
                    ssl_certificate certificate.pem;
                    ssl_certificate_key key.pem;
                    location / {{
                        proxy_pass {upstream};
                        proxy_http_version 1.1;
                        proxy_set_header Upgrade $http_upgrade;
                        proxy_set_header Connection $http_connection;
                        proxy_buffering off;
                    }}
                    location /no-upgrade/ {{ proxy_pass {upstream}/; }}
                }}
            }}"
        );
        let config = world.write(folder.join("nginx.conf"), config)?;
        let command = world.command("nginx").args(["-e", "stderr", "-p"]).arg(&folder).arg("-c").arg(config);
        let process = command.spawn("nginx").context("this test needs nginx")?;
        process.until("listen", || async { TcpStream::connect(loopback(port)).await.is_ok() }).await?;
        Ok(Self { process, port, certificate })
    }

    fn url(&self) -> String {
        format!("https://{}", loopback(self.port))
    }
}

/// An office's proxy: it wants a password, and lets `CONNECT` through to one port only.
async fn office_proxy(listener: TcpListener, allowed: u16) -> Result<()> {
    let mut connections = JoinSet::new();
    loop {
        let mut client = BufReader::new(listener.accept().await?.0);
        connections.spawn(async move {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
            // The credentials are `me:p@ss`.
            if !head.starts_with(&format!("CONNECT {} ", loopback(allowed)))
                || !head.contains("Basic bWU6cEBzcw==")
            {
                return client.write_all(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n").await;
            }
            let mut server = TcpStream::connect(loopback(allowed)).await?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
        });
    }
}

#[tokio::test]
async fn a_plain_invite_falls_back_to_the_http_port() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let host = world.host().await?;
    let _only_way_out = host.reach(coordinator.http_port()).await?;
    let home = world.executor("home").on(&host).start(&coordinator.invite("home").await?)?;
    assert_reaches(&coordinator, "home", &home).await?;

    let browser = coordinator.anonymous(Method::GET, "/v1/link").send().await?;
    assert_eq!(browser.status(), 426);
    world.finish()
}

#[tokio::test]
async fn a_link_works_behind_nginx_and_says_what_is_wrong_with_the_proxy() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let nginx = Nginx::start(&world, &coordinator).await?;
    let host = world.host().await?;
    let relay = host.reach(nginx.port).await?;
    let executor = |name| world.executor(name).on(&host);
    let trusting = |name| executor(name).env("SSL_CERT_FILE", &nginx.certificate);

    let home = trusting("home").start(&invite(&coordinator, &["home", "--address", &nginx.url()]).await?)?;
    coordinator.online("home").await?;
    let count = Count::start(&coordinator, &home).await?;
    relay.cut();
    until_links(&home, 2).await?;
    count.finish().await?;

    let wary = executor("wary").start(&invite(&coordinator, &["wary", "--address", &nginx.url()]).await?)?;
    wary.process().logged("SSL_CERT_FILE").await?;
    let broken = format!("{}/no-upgrade", nginx.url());
    let stuck = trusting("stuck").start(&invite(&coordinator, &["stuck", "--address", &broken]).await?)?;
    stuck.process().logged("must pass the Upgrade header").await?;
    nginx.process.kill().await?;
    world.finish()
}

#[tokio::test]
async fn an_executor_finds_the_one_way_that_its_https_proxy_allows() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().no_local_executor().start().await?;
    let nginx = Nginx::start(&world, &coordinator).await?;
    let (host, listener) = (world.host().await?, TcpListener::bind("127.0.0.1:0").await?);
    let proxy_port = listener.local_addr()?.port();
    let _only_way_out = host.reach(proxy_port).await?;
    let mut proxy = JoinSet::new();
    proxy.spawn(office_proxy(listener, nginx.port));

    let direct = loopback(coordinator.executors_port());
    let both = invite(&coordinator, &["desk", "--address", &direct, "--address", &nginx.url()]).await?;
    let behind = |password: &str| {
        let executor = world.executor("desk").on(&host).env("SSL_CERT_FILE", &nginx.certificate);
        executor.env("HTTPS_PROXY", format!("http://me:{password}@{}", loopback(proxy_port))).start(&both)
    };
    let locked_out = behind("hunter2")?;
    locked_out.process().logged("403 Forbidden").await?;
    assert!(!locked_out.process().log().contains("hunter2"));

    assert_reaches(&coordinator, "desk", &behind("p%40ss")?).await?;
    nginx.process.kill().await?;
    world.finish()
}
