//! Code search, through its own API.

use crate::assert_has;
use crate::session::write;
use ccr_config::OperatorSettings;
use ccr_operator::search::{self, Found, Hit, Indexed, Progress};
use ccr_testkit::openai::OpenAi;
use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;

struct Project {
    root: PathBuf,
    db: PathBuf,
    settings: OperatorSettings,
    _folder: TempDir,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (root, db) = (folder.path().join("project"), folder.path().join("index.db"));
        files.iter().for_each(|(path, text)| write(&root.join(path), text));
        Self { root, db, settings: OperatorSettings::default(), _folder: folder }
    }

    fn embed_with(&mut self, model: &OpenAi) {
        (self.settings.base_url, self.settings.embeddings_model) = (Some(model.url()), Some("topics".into()));
    }

    async fn index(&self) -> Indexed {
        search::index(&self.root, &self.db, &self.settings, |_| ()).await.unwrap()
    }

    async fn find(&self, query: &str) -> Found {
        search::find(&self.root, &self.db, &self.settings, query, 10).await.unwrap()
    }

    async fn paths(&self, query: &str) -> Vec<String> {
        self.find(query).await.hits.into_iter().map(|hit| hit.path).collect()
    }
}

#[tokio::test]
async fn a_name_is_found_in_any_style_with_its_path_and_lines() {
    let code = format!("{}function refreshToken() {{\r\n  renew();\r\n}}\r\n", "// filler\r\n".repeat(100));
    let project = Project::new(&[("auth.js", &code), ("words.md", "Refresh the page, by the same token.\n")]);
    let snippet = "function refreshToken() {\n  renew();\n}".to_owned();
    let expected = Hit { path: "auth.js".into(), first_line: 101, last_line: 103, snippet };
    for query in ["refreshToken", "refresh_token", "REFRESH_TOKEN"] {
        assert_eq!(project.find(query).await.hits[0], expected, "{query}");
    }
    assert!(project.find("Where are tokens refreshed?").await.hits.contains(&expected));
}

#[tokio::test]
async fn a_query_is_text_and_never_syntax() {
    let project = Project::new(&[("a.txt", "needle\n")]);
    for query in ["\"needle", "needle*", "NOT needle", "path:needle", "needle'); DROP TABLE words; --", "(needle\0"] {
        assert_eq!(project.paths(query).await, ["a.txt"], "{query}");
    }
    for query in ["", "?!", "_"] {
        assert_eq!(project.find(query).await.hits, [], "{query}");
    }
}

#[tokio::test]
async fn ignored_binary_and_secret_files_are_neither_searched_nor_sent_to_the_model() {
    let key = format!("needle\n-----BEGIN PRIVATE KEY-----\n{}\n", "A".repeat(64));
    let mut project =
        Project::new(&[(".gitignore", "build/\r\n"), ("src/.gitignore", "*.log\n"), ("deploy.txt", &key)]);
    for path in ["src/kept.rs", "build/out.rs", "src/run.log", ".env", "config/secrets.yml", ".git/description"] {
        write(&project.root.join(path), "needle\n");
    }
    write(&project.root.join("image.png"), "needle\0");
    let model = OpenAi::start();
    model.know_topics(&["needle"]);
    project.embed_with(&model);
    project.index().await;
    let sent: Vec<_> = model.embedded().into_iter().filter(|text| text.contains("needle")).collect();
    assert_eq!(sent, ["src/kept.rs\nneedle"]);
    project.settings.embeddings_model = None;
    assert_eq!(project.paths("needle").await, ["src/kept.rs"]);
}

#[tokio::test]
async fn a_project_inside_a_larger_repository_follows_its_rules() {
    let mut project = Project::new(&[(".git/HEAD", ""), (".gitignore", "node_modules\n"), ("web/app.js", "needle\n")]);
    write(&project.root.join("web/node_modules/lib.js"), "needle\n");
    write(&project.root.join("../.gitignore"), "*\n");
    project.root.push("web");
    assert_eq!(project.paths("needle").await, ["app.js"]);
}

#[tokio::test]
async fn only_what_changed_is_indexed_again_and_a_search_is_never_stale() {
    let project = Project::new(&[("a.txt", "apple\n"), ("b.txt", "berry\n"), ("c.txt", "cherry\n")]);
    assert_eq!(project.index().await, Indexed { files: 3, changed: 3, chunks: 3, embedded: 0 });
    write(&project.root.join("a.txt"), "apple\n");
    assert_eq!(project.index().await.changed, 0);
    write(&project.root.join("a.txt"), "mango\n");
    assert_eq!(project.index().await.changed, 1);
    fs::rename(project.root.join("b.txt"), project.root.join("d.txt")).unwrap();
    write(&project.root.join(".gitignore"), "c.*\n");
    assert_eq!(project.paths("apple berry cherry").await, ["d.txt"]);
}

#[tokio::test]
async fn progress_climbs_to_its_total() {
    let project = Project::new(&[]);
    (0..300).for_each(|n| write(&project.root.join(format!("{n}.txt")), "text\n"));
    let mut seen = Vec::new();
    search::index(&project.root, &project.db, &project.settings, |progress| seen.push(progress)).await.unwrap();
    assert!(seen.len() > 2 && seen.is_sorted_by_key(|progress| progress.done));
    assert_eq!(seen.last(), Some(&Progress { done: 300, total: 300 }));
}

#[tokio::test]
async fn a_damaged_index_is_rebuilt() {
    let project = Project::new(&[("a.txt", "needle\n")]);
    project.index().await;
    let whole = fs::read(&project.db).unwrap();
    let mut garbled = whole.clone();
    garbled[4096..].fill(0xff);
    for damaged in [b"not a database".repeat(100), whole[..whole.len() / 2].to_vec(), garbled] {
        write(&project.db, damaged);
        assert_eq!(project.paths("needle").await, ["a.txt"]);
    }
}

#[tokio::test]
async fn embeddings_find_what_shares_no_word_and_are_made_once() {
    let mut project = Project::new(&[("auth.py", "def login(): pass\n"), ("cart.py", "def total(): pass\n")]);
    assert_eq!(project.find("authenticate").await.hits, []);
    let model = OpenAi::start();
    model.know_topics(&["login authenticate", "total price"]);
    project.embed_with(&model);
    assert_eq!(project.index().await.embedded, 2);
    assert_eq!(project.paths("authenticate").await[0], "auth.py");
    assert_eq!(project.paths("price").await[0], "cart.py");
    write(&project.root.join("cart.py"), "def total(): return 0\n");
    assert_eq!(project.index().await.embedded, 1);
    project.settings.embeddings_model = Some("another".into());
    assert_eq!(project.index().await.embedded, 2);
}

#[tokio::test]
async fn a_search_goes_by_words_and_says_so_when_the_embeddings_model_fails() {
    let (mut project, model) = (Project::new(&[("a.txt", "needle\n")]), OpenAi::start());
    project.embed_with(&model);
    let found = project.find("needle").await;
    assert_eq!(found.hits.len(), 1);
    assert_has(&found.caveat.unwrap(), &["Searched by words alone", "does not exist"]);
}
