use futures_util::{StreamExt, TryStreamExt, stream};
use longarm_proto::{
    DownloadRequest, FilePath, UploadPart, UploadStart, UploadState, UploadTarget, WorkspaceName,
    download_event::Event, files_server::Files as _, upload_part::Part,
};
use tonic::{Code, Request, Status};

use crate::files::{FilesConfig, digest, fixture::Fixture};

fn file(path: &str) -> Option<FilePath> {
    Some(FilePath { context: None, path: path.into() })
}

fn target() -> UploadTarget {
    UploadTarget { file: file("in/f"), upload_id: "id".into(), once: true }
}

/// Sends `data` from `offset`, and then the checksum of `whole` if there is one.
async fn upload(
    fixture: &Fixture,
    offset: u64,
    data: &'static str,
    whole: Option<&str>,
) -> Result<UploadState, Status> {
    let start = Part::Start(UploadStart { target: Some(target()), offset, ..UploadStart::default() });
    let end = whole.map(|whole| Part::Checksum(digest::of_bytes(whole.as_bytes()).to_vec().into()));
    let parts = [start, Part::Data(data.into())].into_iter().chain(end);
    fixture.service().receive(stream::iter(parts).map(|part| Ok(UploadPart { part: Some(part) }))).await
}

#[tokio::test]
async fn an_upload_resumes_after_a_restart_and_takes_effect_once() {
    let mut fixture = Fixture::new();
    assert!(!upload(&fixture, 0, "hello, w", None).await.unwrap().complete);
    assert!(!fixture.root.join("in/f").exists());
    fixture.restart();
    assert_eq!(fixture.service().upload_status(Request::new(target())).await.unwrap().get_ref().received, 8);
    assert!(upload(&fixture, 5, " you", Some("hello you")).await.unwrap().complete);
    assert_eq!(fixture.tree(), [("in".into(), "/".into()), ("in/f".into(), "hello you".into())].into());

    fixture.put("in/f", "edited");
    assert_eq!(upload(&fixture, 0, "hello you", Some("hello you")).await.unwrap().received, 9);
    assert_eq!(fixture.get("in/f"), "edited");
}

#[tokio::test]
async fn a_wrong_checksum_or_a_gap_leaves_the_old_file() {
    let fixture = Fixture::new();
    fixture.put("in/f", "old");
    let before = fixture.tree();
    assert_eq!(upload(&fixture, 0, "new", Some("other")).await.unwrap_err().code(), Code::DataLoss);
    assert_eq!(upload(&fixture, 1, "ew", Some("new")).await.unwrap_err().code(), Code::Aborted);
    assert_eq!(fixture.tree(), before);
}

#[tokio::test]
async fn an_abandoned_upload_is_swept() {
    let fixture = Fixture::with(FilesConfig { upload_retention: 0, ..FilesConfig::default() });
    upload(&fixture, 0, "part", None).await.unwrap();
    assert_eq!(fixture.tree().len(), 2);
    fixture.files.sweep().await;
    assert_eq!(fixture.tree().into_keys().collect::<Vec<_>>(), ["in"]);
}

#[tokio::test]
async fn a_download_resumes_only_on_the_same_version() {
    let fixture = Fixture::new();
    fixture.put("f", "hello");
    let download = async |offset, version: &str| {
        let request = DownloadRequest {
            file: file("f"),
            offset,
            version: version.into(),
            ..DownloadRequest::default()
        };
        let events = fixture.service().download(Request::new(request)).await?.into_inner();
        events.map_ok(|event| event.event.unwrap()).try_collect::<Vec<_>>().await
    };
    let events = download(3, "").await.unwrap();
    let [Event::Info(info), Event::Data(data), Event::Checksum(sha256)] = &events[..] else {
        panic!("{events:?}")
    };
    assert_eq!((&data[..], &sha256[..]), (&b"lo"[..], &digest::of_bytes(b"hello")[..]));
    assert_eq!(download(3, &info.version).await.unwrap(), events);
    fixture.put("f", "hello again");
    assert_eq!(download(3, &info.version).await.unwrap_err().code(), Code::Aborted);
}

#[tokio::test]
async fn a_workspace_moves_whole_or_not_at_all() {
    let (source, destination) = (Fixture::new(), Fixture::new());
    source.put(".gitignore", "big");
    source.put("big", "x".repeat(600_000));
    source.put("locked/run", "");
    source.chmod("locked/run", 0o755);
    source.chmod("locked", 0o555);
    source.link("link", "/elsewhere");
    destination.put("leftover", "");
    let name = || Request::new(WorkspaceName { conversation: "work".into() });
    let parts: Vec<_> = source.service().export_workspace(name()).await.unwrap().into_inner().collect().await;

    for lost in [3, parts.len() - 1] {
        let mut parts = parts.clone();
        parts.remove(lost).unwrap();
        destination.service().import(stream::iter(parts)).await.unwrap_err();
        assert_eq!(destination.tree().into_keys().collect::<Vec<_>>(), ["leftover"]);
        assert_eq!(destination.base.path().read_dir().unwrap().count(), 2);
    }
    let summary = destination.service().import(stream::iter(parts)).await.unwrap();
    assert_eq!((summary.files, summary.bytes), (3, 600_003));
    assert_eq!(destination.tree(), source.tree());
    let modified = |fixture: &Fixture| fixture.root.join("big").metadata().unwrap().modified().unwrap();
    assert_eq!((modified(&destination), destination.mode("locked")), (modified(&source), 0o555));

    for fixture in [source, destination] {
        let service = fixture.service();
        service.remove_workspace(name()).await.unwrap();
        service.remove_workspace(name()).await.unwrap();
        assert!(!service.find_workspace(name()).await.unwrap().get_ref().exists);
    }
}
