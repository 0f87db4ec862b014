use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{Sandbox, assert_has};

/// The slug of the project that a client in `folder` is briefed on; empty for none.
fn project_in(sandbox: &Sandbox, folder: &Path) -> String {
    fs::create_dir_all(folder).unwrap();
    let mut command = sandbox.program(&[], &[]);
    command.current_dir(folder);
    let briefing = crate::support::Client::start(command).ok("session_briefing", json!({}));
    briefing.lines().next().unwrap().split(" — ").nth(1).unwrap_or_default().to_owned()
}

#[test]
fn the_deepest_repo_wins_from_any_worktree() {
    let sandbox = Sandbox::shop(
        "//- 10_projects/mono/00-context.md\n---\nrepo: https://example.com/acme/all\n---\n\
         //- 50_work/acme/site/context.md\n---\nrepo:\n  - example.com/acme/all#web/app\n---\n",
    );
    let code = sandbox.code_repo("shop", "git@example.com:acme/all.git");
    let worktree = sandbox.home.join("fix-17");
    sandbox.git(&format!("-C {} worktree add -q {}", code.display(), worktree.display()));
    for top in [code, worktree] {
        for (folder, wanted) in [("", "mono"), ("web/application", "mono"), ("web/app/src", "acme/site")] {
            assert_eq!(project_in(&sandbox, &top.join(folder)), wanted, "{folder}");
        }
    }
}

#[test]
fn a_folder_an_alias_or_a_name_finds_it_too() {
    let sandbox = Sandbox::shop(
        "//- 10_projects/tools/00-context.md\n---\nrepo: ~/bin\n---\n//- 10_projects/kit/00-context.md\n---\naliases: [Old Kit]\n---\n\
         //- 10_projects/code/note.md\nx\n//- 10_projects/secret/00-context.md\n---\naliases: hush\n---\n\
         //- .hiveprivate\nsecret/\n",
    );
    for (folder, wanted) in [
        (sandbox.home.join("bin/deep"), "tools"),
        (sandbox.code_repo("old-kit", "").join("src"), "kit"),
        (sandbox.code_repo("Shop", "").join("src/blog"), "shop"),
        (sandbox.code_repo("clone-2", "https://example.com/acme/blog"), "blog"),
        (sandbox.home.join("blog/drafts"), "blog"),
        (sandbox.vault.join("10_projects/shop/adr"), "shop"),
        (sandbox.home.join("code/unknown"), ""),
        (sandbox.code_repo("hush", ""), ""),
    ] {
        assert_eq!(project_in(&sandbox, &folder), wanted, "{}", folder.display());
    }
    assert_has(&sandbox.run(&["brief"], &[]).1, &["one of"]);
}

#[test]
fn init_names_the_code_once_and_without_its_password() {
    let sandbox = Sandbox::shop("");
    let part = sandbox.code_repo("all", "https://me:hunter2@example.com/acme/all.git").join("web");
    fs::create_dir(&part).unwrap();
    let init = |project: &str, folder: &Path| {
        let output =
            sandbox.program(&["init", "--project", project], &[]).current_dir(folder).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert_has(&init("site", &part), &["Started", "Added `repo: ", "https://example.com/acme/all.git#web"]);
    assert_eq!(project_in(&sandbox, &part.join("src")), "site");

    let local = sandbox.code_repo("local", "");
    assert!(!init("site", &local).contains("repo: ") && !init("blog", &sandbox.vault).contains("repo: "));
    assert_has(&init("shop", &local), &["already", &local.to_str().unwrap().replace('\\', r"\\")]);
    assert_eq!(project_in(&sandbox, &local), "shop");
    assert_has(&init("shopp", &local), &["go on finding 10_projects/shop,"]);
}

#[test]
fn a_name_does_not_bring_a_project_that_is_about_other_code() {
    let sandbox = Sandbox::shop(
        "//- 10_projects/web/00-context.md\n---\nrepo: example.com/acme/web\naliases: site\n---\n\
         //- 10_projects/api/00-context.md\n---\nrepo: ~/acme/api\n---\n",
    );
    let bakery = sandbox.code_repo("bakery", "https://example.com/bakery/all.git");
    for folder in [
        sandbox.code_repo("other/web", "git@example.com:rival/web.git"),
        sandbox.code_repo("other/site", "git@example.com:rival/site.git"),
        sandbox.code_repo("copy/web", ""),
        sandbox.code_repo("other/api", ""),
        sandbox.home.join("plain/web"),
        bakery.join("shop"),
        bakery.join("shop/src"),
    ] {
        assert_eq!(project_in(&sandbox, &folder), "", "{}", folder.display());
        assert_has(&sandbox.session("s", &folder).start("clear"), &["no project"]);
        let in_folder = [("CLAUDE_PROJECT_DIR", folder.to_str().unwrap())];
        assert_has(&sandbox.run(&["brief"], &in_folder).1, &["one of"]);
        assert_has(&sandbox.serve_with(&in_folder).ok("session_briefing", json!({})), &["one of"]);
    }
}

#[test]
fn last_words_stay_with_the_code_that_the_session_began_in() {
    let sandbox = Sandbox::shop("");
    let [shop, blog, bakery] = ["shop", "blog", "bakery"].map(|name| sandbox.code_repo(name, ""));
    fs::create_dir(bakery.join("shop")).unwrap();
    for (began_in, stopped_in, words) in
        [(&bakery, bakery.join("shop"), "Rye"), (&blog, shop.clone(), "Posts")]
    {
        let mut session = sandbox.session(words, &stopped_in);
        session.variables.push(("CLAUDE_PROJECT_DIR", began_in.to_str().unwrap()));
        session.event("Stop", json!({ "last_assistant_message": format!("{words} cost more from May.") }));
    }
    assert!(!sandbox.session("next", &shop).start("startup").contains("cost more"));
    let namesake = sandbox.code_repo("client/blog", "https://example.com/client/blog.git");
    assert!(!sandbox.session("elsewhere", &namesake).start("startup").contains("cost more"));
    assert_has(&sandbox.session("another", &blog).start("startup"), &["Posts cost more"]);
}

#[test]
fn an_empty_git_folder_is_no_repository() {
    let sandbox = Sandbox::shop("//- team/n.md\nx\n");
    let code = sandbox.code_repo("shop", "");
    for folder in [sandbox.home.join("plain"), code.join("blog"), sandbox.vault.join("team")] {
        fs::create_dir_all(folder.join(".git")).unwrap();
    }
    assert_eq!(project_in(&sandbox, &sandbox.home.join("plain/blog")), "blog");
    assert_eq!(project_in(&sandbox, &code.join("blog")), "shop");
    assert_has(&sandbox.serve().append("team/new.md", "x"), &["\"committed\": true"]);
}
