//! The bare repository, and git's smart HTTP in front of it.

use super::{Caller, NAME};
use crate::endpoint::{Received, response, with_header};
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::io::{Seek, Write};
use std::process::Command;
use tempfile::TempDir;

pub struct Repository(TempDir);

impl Repository {
    pub fn new() -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        repository.git(&["init", "--bare", "--template=", "--initial-branch=main"]).expect("git init failed");
        repository
    }

    fn command(&self, args: &[&str], input: &[u8]) -> Command {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("GIT_CONFIG_NOSYSTEM", "1");
        git.current_dir(self.0.path()).args(args).stdin(stdin);
        git
    }

    /// None when git fails.
    pub fn git(&self, args: &[&str]) -> Option<String> {
        let output = self.command(args, &[]).output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")])
    }

    pub fn commit(&self, branch: &str, message: &str, files: &[(&str, &str)]) {
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        let mut stream =
            format!("commit refs/heads/{branch}\ncommitter test <test@example.com> now\n{}", data(message));
        stream.extend(self.tip(branch).or_else(|| self.tip("main")).map(|parent| format!("from {parent}\n")));
        stream.extend(files.iter().map(|(path, content)| format!("M 100644 inline {path}\n{}", data(content))));
        let import = self.command(&["fast-import", "--quiet", "--date-format=now"], stream.as_bytes()).status();
        assert!(import.unwrap().success(), "git fast-import failed");
    }

    pub fn serve(&self, request: &Received) -> Response {
        let login = request.header("authorization").and_then(|value| value.strip_prefix("Basic "));
        let login = login.and_then(|login| String::from_utf8(BASE64_STANDARD.decode(login).ok()?).ok());
        let caller = Caller::holding(login.as_deref().and_then(|login| Some(login.split_once(':')?.1)));
        let pushes = request.path.ends_with("/git-receive-pack") || request.query.ends_with("=git-receive-pack");
        let path = request.path.strip_prefix(&format!("/{NAME}")).map(|path| path.trim_start_matches(".git"));
        match (caller, path.filter(|path| path.starts_with('/'))) {
            (Caller::Anonymous | Caller::Unknown, _) => {
                let refusal = response(401, "text/plain", "Invalid username or token.");
                with_header(refusal, "www-authenticate", "Basic realm=\"GitHub\"")
            }
            (_, None) => response(404, "text/plain", "Repository not found."),
            (Caller::Reader, _) if pushes => response(403, "text/plain", "Write access to repository not granted."),
            (_, Some(path)) => self.backend(request, path),
        }
    }

    fn backend(&self, request: &Received, path: &str) -> Response {
        let mut git = self.command(&["http-backend"], &request.body);
        git.env("GIT_PROJECT_ROOT", self.0.path()).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "test"),
            ("PATH_INFO", path),
            ("REQUEST_METHOD", &request.method),
            ("QUERY_STRING", &request.query),
            ("CONTENT_TYPE", request.header("content-type").unwrap_or_default()),
            ("HTTP_CONTENT_ENCODING", request.header("content-encoding").unwrap_or_default()),
            ("GIT_PROTOCOL", request.header("git-protocol").unwrap_or_default()),
        ]);
        let mut head = git.output().unwrap().stdout;
        let body = head.split_off(head.windows(4).position(|bytes| bytes == b"\r\n\r\n").expect("no CGI headers") + 4);
        let head = String::from_utf8(head).unwrap();
        let header = |name: &str| head.lines().find_map(|line| line.strip_prefix(name));
        let status = header("Status: ").map_or(200, |status| status[..3].parse().unwrap());
        response(status, header("Content-Type: ").unwrap_or("text/plain"), body)
    }
}
