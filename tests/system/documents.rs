//! Files that are not text: PDF documents and images.

use longarm_tests::prelude::*;

use crate::files::assert_says;

/// Each page runs one content stream, and may draw the form `/Self`, which draws itself.
fn pdf(pages: &[&str]) -> Vec<u8> {
    let stream = |about: &str, content: &str| {
        format!("<<{about}/Length {}>>\nstream\n{content}\nendstream", content.len())
    };
    let resources = "/Resources<</Font<</F 3 0 R>>/XObject<</Self 4 0 R>>>>";
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 5 + 2 * page)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Count {}/Kids[{kids}]>>", pages.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".to_owned(),
        stream(&format!("/Subtype/Form/BBox[0 0 9 9]{resources}"), "/Self Do"),
    ];
    for content in pages {
        let contents = objects.len() + 2;
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]{resources}/Contents {contents} 0 R>>"
        ));
        objects.push(stream("", content));
    }
    let (mut file, size) = ("%PDF-1.4\n".to_owned(), objects.len() + 1);
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len()).into()
}

#[tokio::test]
async fn a_pdf_is_read_by_page_and_a_bad_one_harms_nothing() -> Result<()> {
    let world = World::new()?;
    let coordinator = world.coordinator().start().await?;
    let says = |word| format!("BT /F 12 Tf 10 100 Td ({word}) Tj ET");
    world.write(
        coordinator.workspace().join("good.pdf"),
        pdf(&[&says("apples"), &says("pears"), &says("plums")]),
    )?;
    world.write(coordinator.workspace().join("loop.pdf"), pdf(&["/Self Do"]))?;
    world.write(coordinator.workspace().join("cut.pdf"), &pdf(&[""])[..90])?;
    let read = |path, pages| coordinator.tool("read_pdf", json!({"path": path, "pages": pages}));

    let endless = read("loop.pdf", "1").await?;
    assert!(
        ["damaged", "cannot be read", "No text"]
            .iter()
            .any(|word| endless["text"].to_string().contains(word)),
        "{endless}"
    );
    assert_says(&read("cut.pdf", "1").await?, false, "damaged");
    assert_says(&read("good.pdf", "4-").await?, false, "only 3 pages");
    assert_says(&read("good.pdf", "first").await?, false, "1-3,7");
    assert_eq!(
        read("good.pdf", "1,3-9").await?["text"],
        "--- Page 1 of 3 ---\napples\n--- Page 3 of 3 ---\nplums\n"
    );
    world.finish()
}

#[tokio::test]
async fn an_image_reaches_a_model_that_can_see() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::call("view_image", json!({"image_path": "a.gif"})),
        Answer::text("a dot"),
    ])
    .await?;
    let vision = json!({"models": {"default": {"supports_vision": true}}});
    let coordinator = world.coordinator().model(&model).config(vision).start().await?;
    world.write(coordinator.workspace().join("a.gif"), "GIF89a")?;
    coordinator.ask("look").await?;
    assert!(model.request(1).await?.body.to_string().contains("data:image/gif;base64,R0lGODlh"));
    world.finish()
}
