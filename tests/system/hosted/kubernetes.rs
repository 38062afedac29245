//! `deploy/kubernetes`, on a real API server. It has no nodes, so the pods' programs are run beside it.

use std::{collections::BTreeMap, fs};

use super::*;

/// Starts etcd and an API server, and returns `kubectl` for it.
async fn cluster(world: &World) -> Result<Cmd> {
    let programs =
        peers::conda(&["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd=3"]).await?.join("bin");
    let [clients, peers] =
        [world.free_port()?, world.free_port()?].map(|port| format!("http://127.0.0.1:{port}"));
    let etcd = world
        .command(programs.join("etcd"))
        .args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients])
        .args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers])
        .arg(format!("--initial-cluster=default={peers}"));
    etcd.spawn("etcd")?;

    let (key, port) = (rcgen::KeyPair::generate()?, world.free_port()?);
    world.write("work/accounts.key", key.serialize_pem())?;
    world.write("work/accounts.pub", key.public_key_pem())?;
    world.write("work/tokens.csv", format!("{TOKEN},admin,1,system:masters\n"))?;
    // No controller makes the namespaces' accounts, and no pod needs the API's address.
    let flags = "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
        --cert-dir=. --token-auth-file=tokens.csv --service-cluster-ip-range=10.96.0.0/24 \
        --service-account-issuer=test --service-account-key-file=accounts.pub \
        --service-account-signing-key-file=accounts.key --disable-admission-plugins=ServiceAccount";
    let server = world
        .command(programs.join("kube-apiserver"))
        .args(flags.split(' '))
        .args([format!("--etcd-servers={clients}"), format!("--secure-port={port}")])
        .spawn("kube-apiserver")?;

    let kubectl = world
        .command(programs.join("kubectl"))
        .args([format!("--server=https://127.0.0.1:{port}"), format!("--token={TOKEN}")])
        .args(["--certificate-authority=apiserver.crt", "--namespace=longarm", "--warnings-as-errors"]);
    server.logged("Serving securely").await?;
    let ready = kubectl.clone().args(["get", "--raw=/readyz"]);
    server.until("be ready", || async { ready.ok().await.is_ok() }).await?;
    Ok(kubectl)
}

#[tokio::test]
#[ignore = "downloads etcd and Kubernetes from conda-forge"]
async fn the_manifests_pass_a_real_api_server_and_their_settings_make_a_working_pool() -> Result<()> {
    let world = World::new()?;
    let kubectl = cluster(&world).await?;
    let k = |words: &str| kubectl.clone().args(words.split(' '));
    world.command("cp").arg("-R").arg(repository().join("deploy/kubernetes")).arg("manifests").ok().await?;
    k("apply --validate=strict -k manifests").ok().await?;
    let file = world.path("work/manifests/kustomization.yaml");
    fs::write(&file, fs::read_to_string(&file)?.replace("#components:", "components:"))?;
    k("apply --validate=strict -k manifests").ok().await?;

    // Pod Security only warns of a workload. It is enforced on the pods.
    let workloads = k("get deployments,statefulsets -o json").json().await?;
    let mut pods = BTreeMap::new();
    for workload in items(&workloads["items"]) {
        let (name, mut pod) = (text(&workload["metadata"]["name"]), workload["spec"]["template"].clone());
        (pod["apiVersion"], pod["kind"], pod["metadata"]["name"]) = (json!("v1"), json!("Pod"), json!(name));
        for claim in items(&workload["spec"]["volumeClaimTemplates"]) {
            let volumes = pod["spec"]["volumes"].as_array_mut().context("no volumes")?;
            volumes.push(json!({"name": claim["metadata"]["name"], "emptyDir": {}}));
        }
        k("create -f -").stdin(pod.to_string()).ok().await?;
        pods.insert(name, pod);
    }
    assert_eq!(pods.keys().copied().collect::<Vec<_>>(), ["longarm", "longarm-executor", "longarm-postgres"]);
    let mut loose = pods["longarm-executor"].clone();
    (loose["metadata"]["name"], loose["spec"]["securityContext"]) = (json!("loose"), json!({}));
    assert_fails(&k("create -f -").stdin(loose.to_string()).output().await?, &["violates PodSecurity"]);

    for object in
        items(&k("get services,poddisruptionbudgets,networkpolicies -o json").json().await?["items"])
    {
        let (name, spec) = (text(&object["metadata"]["name"]), &object["spec"]);
        let labels =
            [&spec["podSelector"]["matchLabels"], &spec["selector"]["matchLabels"], &spec["selector"]];
        let labels = labels.into_iter().find_map(Value::as_object).context("no selector")?;
        let selected = pods
            .iter()
            .filter(|(_, pod)| labels.iter().all(|(key, it)| pod["metadata"]["labels"][key] == *it));
        let expected = pods.keys().filter(|pod| **pod == name || name == "longarm-deny-the-rest");
        assert!(selected.map(|(pod, _)| pod).eq(expected), "{object}");
    }

    let scaler = k("get horizontalpodautoscaler longarm-executor -o json").json().await?;
    let maps = k("get configmaps -o json").json().await?;
    run_pods(&world, &pods["longarm"]["spec"], &pods["longarm-executor"]["spec"], &maps, &scaler).await?;
    world.finish()
}

/// Gives `command` what the pod's container would have, and returns its settings too.
fn as_in_pod(
    world: &World,
    command: Cmd,
    pod: &Value,
    maps: &Value,
    home: &str,
    secrets: &Value,
) -> Result<(Cmd, String)> {
    let wanted = items(&pod["volumes"]).map(|it| &it["configMap"]["name"]).find(|name| !name.is_null());
    let map = items(&maps["items"]).find(|map| Some(&map["metadata"]["name"]) == wanted);
    let (file, settings) =
        map.and_then(|map| map["data"].as_object()?.iter().next()).context("no settings")?;
    world.write(Path::new(home).join(file), text(settings))?;
    let mut command =
        command.env("LONGARM_HOME", world.path(home)).env("LONGARM_EXECUTOR_HOME", world.path(home));
    for variable in items(&pod["containers"][0]["env"]) {
        let (secret, field) = (&variable["valueFrom"]["secretKeyRef"], &variable["valueFrom"]["fieldRef"]);
        let sources =
            [&variable["value"], &secrets[text(&secret["name"])][text(&secret["key"])], &field["fieldPath"]];
        let value = sources
            .into_iter()
            .find_map(Value::as_str)
            .with_context(|| format!("{variable} has no value"))?;
        command = command.env(text(&variable["name"]), value);
    }
    Ok((command, text(settings).to_owned()))
}

/// Two replicas and a member, with loopback ports in place of the Service.
async fn run_pods(
    world: &World,
    coordinator: &Value,
    executor: &Value,
    maps: &Value,
    scaler: &Value,
) -> Result<()> {
    let pool = json!({"LONGARM_POOL_SECRET": POOL_SECRET});
    let url = world.database().await?.url();
    let own = json!({"LONGARM_DATABASE_URL": url, "LONGARM_SECRET_KEY": SECRET_KEY, "LONGARM_TOKEN": TOKEN});
    let secrets = json!({"longarm": own, "longarm-pool": pool});
    let mut replicas = Vec::new();
    for home in ["one", "two"] {
        let [http, links] = [world.free_port()?, world.free_port()?].map(|port| format!("127.0.0.1:{port}"));
        let (serve, _) = as_in_pod(world, world.longarm(["serve"]), coordinator, maps, home, &secrets)?;
        let process =
            serve.env("LONGARM_LISTEN__HTTP", &http).env("LONGARM_LISTEN__EXECUTORS", &links).spawn(home)?;
        let api = Client::new(format!("http://{http}"), TOKEN)?;
        process.until("be ready", || api.is_ready()).await?;
        replicas.push((api, links));
    }
    let (links, api) = (&replicas[0].1, &replicas[1].0);
    let (program, settings) = as_in_pod(
        world,
        world.command(&binaries()?.executor),
        executor,
        maps,
        "member",
        &json!({"longarm-pool": pool}),
    )?;
    let member =
        program.clone().arg("run").env("LONGARM_EXECUTOR_CONNECT__ADDRESSES", links).spawn("member")?;
    assert!(executor["terminationGracePeriodSeconds"].as_u64() >= Some(drain_seconds(&settings)? + 30));

    for probe in ["readinessProbe", "livenessProbe"] {
        let check = program
            .clone()
            .args(items(&executor["containers"][0][probe]["exec"]["command"]).skip(1).map(text));
        member.until(&format!("pass its {probe}"), || async { check.ok().await.is_ok() }).await?;
        let path = text(&coordinator["containers"][0][probe]["httpGet"]["path"]);
        assert_eq!(api.anonymous(Method::GET, path).send().await?.status(), 200, "{path}");
    }
    until("a relayed command", async || {
        Ok(api.run("echo relayed").await.is_ok_and(|it| it["data"]["stdout"] == "relayed\n"))
    })
    .await?;

    let metric = &scaler["spec"]["metrics"][0]["external"]["metric"];
    let rule = fs::read_to_string(repository().join("deploy/kubernetes/prometheus-adapter.yaml"))?;
    assert!(rule.contains(&format!("as: {} ", text(&metric["name"]))), "{metric}");
    let scraped = api.request(Method::GET, "/metrics").send().await?.text().await?;
    for name in ["longarm_pool_queued_commands", "longarm_pool_running_commands"] {
        let series = format!("{name}{{pool={}}} ", metric["selector"]["matchLabels"]["pool"]);
        assert!(rule.contains(&format!("({name}{{")) && scraped.contains(&series), "{series} in {scraped}");
    }
    Ok(())
}
