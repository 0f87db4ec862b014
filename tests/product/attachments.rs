use serde_json::json;

use crate::support::{Sandbox, assert_has, eventually};

#[test]
fn a_canvas_is_searched_and_read_as_its_cards() {
    let canvas = json!({
        "nodes": [
            { "id": "b", "type": "file", "file": "a.md", "x": 0, "y": 90, "width": 5, "height": 5 },
            { "id": "a", "type": "text", "text": "# Ask the wombat\n```\nopen", "x": 10, "y": 10, "width": 5, "height": 5 },
            { "id": "g", "type": "group", "label": "Ideas", "x": 0, "y": 0, "width": 50, "height": 50 },
        ],
        "edges": [{ "id": "e", "fromNode": "a", "toNode": "b", "label": "then" }],
    });
    let sandbox = Sandbox::without_git(&format!(
        "//- a.md\nText\n//- m.canvas\n{canvas}//- bad.canvas\n{{\"nodes\": 1"
    ));
    let mut client = sandbox.serve();
    assert_has(
        &client.ok("vault_query", json!({ "path": "m.canvas", "view": "rows" })),
        &[
            "## Card 2, in Ideas\n",
            "## Card 3\n![[a.md]]\n",
            "## Arrows\n- Card 2 (Ask the wombat) → Card 3 (a.md): then",
        ],
    );
    assert_eq!(client.ok("vault_query", json!({ "path": "m.canvas" })), canvas.to_string());
    for query in ["wombat", "asking wombats"] {
        assert_has(&client.ok("vault_search", json!({ "query": query })), &["1 note", "### m.canvas"]);
    }
    assert!(
        client.ok("vault_search", json!({ "query": "fromNode", "ranked": false })).starts_with("No matches")
    );
    assert_has(&client.ok("vault_query", json!({ "path": "a", "view": "links" })), &["m.canvas"]);
    assert_has(&client.ok("vault_health", json!({})), &["bad.canvas (The canvas is damaged", "(1 note"]);
}

/// A PDF with a page for each of these content streams, and `more` in its trailer.
fn pdf(pages: &[&str], more: &str) -> Vec<u8> {
    pdf_in_font("/Type1 /BaseFont /Helvetica", pages, more)
}

/// Like [`pdf`], with `font` as the subtype and the other entries of the only font.
fn pdf_in_font(font: &str, pages: &[&str], more: &str) -> Vec<u8> {
    let kids: Vec<_> = (0..pages.len()).map(|page| format!("{} 0 R", 4 + 2 * page)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!(
            "<< /Type /Pages /Kids [{}] /Count {} /MediaBox [0 0 600 800] >>",
            kids.join(" "),
            pages.len()
        ),
        format!("<< /Type /Font /Subtype {font} >>"),
    ];
    for content in pages {
        let stream = objects.len() + 2;
        let resources = format!("/Font << /F 3 0 R >> /XObject << /Itself {stream} 0 R >>");
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /Resources << {resources} >> /Contents {stream} 0 R >>"
        ));
        objects.push(format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()));
    }
    let (mut file, mut table) =
        ("%PDF-1.4\n".to_owned(), format!("xref\n0 {}\n0000000000 65535 f \n", objects.len() + 1));
    for (number, object) in (1..).zip(&objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!(
        "{file}{table}trailer\n<< /Size {} /Root 1 0 R {more} >>\nstartxref\n{}\n%%EOF\n",
        objects.len() + 1,
        file.len()
    )
    .into_bytes()
}

fn page(words: &str) -> String {
    format!("BT /F 12 Tf 70 700 Td ({words}) Tj ET")
}

#[test]
fn a_pdf_is_searched_and_read_by_its_pages_and_follows_its_file() {
    let sandbox = Sandbox::without_git("");
    sandbox.put("Paper.PDF", pdf(&[&page("# Cover"), "", &page("The lease ends in June.")], ""));
    assert_eq!(sandbox.run(&["index"], &[]).0, 0);
    let mut client = sandbox.serve();
    assert_has(
        &client.ok("vault_search", json!({ "query": "when does the lease end" })),
        &["### Paper.PDF\n", "§ Page 3\n"],
    );
    for arguments in
        [json!({ "path": "Paper.PDF", "heading": "page 3" }), json!({ "path": "[[Paper.PDF#page=3]]" })]
    {
        assert_eq!(client.ok("vault_query", arguments).trim(), "## Page 3\nThe lease ends in June.");
    }
    assert_has(
        &client.ok("vault_query", json!({ "path": "Paper.PDF" })),
        &["# Cover\n\n## Page 2\n[no text]"],
    );
    sandbox.put("Paper.PDF", pdf(&[&page("The quokka lease")], ""));
    eventually(|| client.ok("vault_search", json!({ "query": "quokka" })).contains("### Paper.PDF"));
}

#[test]
fn a_pdf_without_text_is_named_for_what_it_is_and_stops_nothing() {
    let sandbox = Sandbox::without_git("//- a.md\nQuokka\n");
    let hash = "00".repeat(32);
    let locked =
        format!("/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{hash}> /U <{hash}> >>");
    let cases = [
        ("cut.pdf", pdf(&[&page("x")], "")[..100].to_vec(), "damaged"),
        ("empty.pdf", Vec::new(), "damaged"),
        ("endless.pdf", pdf(&["/Itself Do"], ""), "damaged"),
        ("locked.pdf", pdf(&[&page("x")], &locked), "encrypted"),
        ("scan.pdf", pdf(&["0 0 m 9 9 l S"], ""), "scanned"),
    ];
    for (name, bytes, _) in &cases {
        sandbox.put(name, bytes);
    }
    let mut client = sandbox.serve();
    assert_has(&client.ok("vault_search", json!({ "query": "quokka" })), &["### a.md"]);
    for (name, _, cause) in cases {
        assert_has(&client.refused("vault_query", json!({ "path": name })), &[cause]);
    }
    eventually(|| client.ok("vault_health", json!({})).contains("not fully searched: 5"));
}

#[test]
fn an_image_comes_as_image_content_by_what_it_is() {
    let gif = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    let sandbox = Sandbox::without_git("//- empty.jpg\n");
    sandbox.put("Files/dot.png", gif);
    let mut client = sandbox.serve();
    let reply = client
        .request("tools/call", json!({ "name": "vault_query", "arguments": { "path": "![[dot.png]]" } }));
    assert_eq!(reply["content"][0]["text"], "Files/dot.png: an image of 1×1 pixels");
    assert_eq!(
        reply["content"][1],
        json!({ "type": "image", "mimeType": "image/gif", "data": "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=" })
    );
    assert_has(&client.refused("vault_query", json!({ "path": "empty.jpg" })), &["damaged"]);
}

#[test]
fn a_deleted_attachment_comes_back_with_every_byte_whether_or_not_git_had_it() {
    let sandbox = Sandbox::new("//- a.md\n![[known.png]]\n//- run.sh\ntrue\n");
    let bytes = b"\x89PNG\r\n\x00\xff\xfe\r\nend";
    sandbox.put("known.png", bytes);
    sandbox.git("add -A");
    sandbox.git("commit -m picture");
    sandbox.put("new.png", bytes);
    let mut client = sandbox.serve();
    let mut write =
        |operation, path| client.ok("vault_write", json!({ "operation": operation, "path": path }));
    let is_whole = |path| std::fs::read(sandbox.vault.join(path)).is_ok_and(|stored| stored == bytes);
    for path in ["known.png", "new.png"] {
        write("delete", path);
        assert!(!sandbox.has(path));
        write("restore", path);
        assert!(is_whole(path), "{path}");
    }
    assert_has(&write("delete", "known.png"), &["Still linked from 1 note: a.md"]);
    for is_back in [true, false, true] {
        client.ok("vault_write", json!({ "operation": "revert", "revision": "HEAD" }));
        assert_eq!(is_whole("known.png"), is_back);
    }
    assert!(sandbox.is_clean());
    client.refused("vault_write", json!({ "operation": "delete", "path": "run.sh" }));
    client.refused("vault_write", json!({ "operation": "create", "path": "b.png", "content": "x" }));
}

#[test]
fn words_stay_whole_if_glyphs_are_placed_one_by_one_and_their_widths_are_a_range() {
    let text = "The lease ends";
    let glyphs: String = text.bytes().map(|code| format!("<{code:04X}> Tj 6 0 Td ")).collect();
    let to_unicode = "begincmap 1 begincodespacerange <0000> <FFFF> endcodespacerange \
        1 beginbfrange <0020> <007E> <0020> endbfrange endcmap";
    let font = "/Type0 /BaseFont /Mono /Encoding /Identity-H /ToUnicode 7 0 R /DescendantFonts [<< /Type /Font \
        /Subtype /CIDFontType2 /BaseFont /Mono /W [32 126 600] /DW 0 /FontDescriptor << /FontName /Mono >> \
        /CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> >>]";
    // The second page's content is object 7, and serves as the font's character map.
    let file = pdf_in_font(font, &[&format!("BT /F 10 Tf 70 700 Td {glyphs} ET"), to_unicode], "");
    let sandbox = Sandbox::without_git("");
    sandbox.put("lease.pdf", file);
    assert_has(&sandbox.serve().ok("vault_query", json!({ "path": "lease.pdf" })), &[text]);
}
