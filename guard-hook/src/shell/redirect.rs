//! What a command's redirections read and write.

use super::{Shell, syntax::Redirect};
use crate::{
    files::Change,
    rules::secrets,
    text::{DOWNLOAD, SECRET, known},
};

fn is_socket(path: &str) -> bool {
    path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/")
}

impl Shell<'_> {
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        stdin: &str,
        command: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let (mut input, mut sinks) = (None, Vec::new());
        for redirect in redirects {
            match redirect {
                Redirect::Read(word) => {
                    for path in self.fields(std::slice::from_ref(word)) {
                        input = Some(if is_socket(&path) { DOWNLOAD.into() } else { self.read_through(&path) });
                    }
                }
                Redirect::HereString(word) => input = Some(self.value(word) + "\n"),
                Redirect::HereDocument(body) => input = body.get().map(|word| self.value(word)),
                Redirect::Write { target, append, stdout } => {
                    let paths = self.fields(std::slice::from_ref(target));
                    sinks.extend(paths.into_iter().map(|path| (path, *append, *stdout)));
                }
                Redirect::Duplicate(word) => {
                    let path = self.value(word);
                    if known(&path) && !path.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
                        if is_socket(&path) {
                            input = Some(DOWNLOAD.into());
                        }
                        sinks.push((path, false, true));
                    }
                }
            }
        }
        for (path, append, _) in &sinks {
            self.change(path, if *append { Change::Edit } else { Change::Overwrite });
        }
        sinks.retain(|(_, _, stdout)| *stdout);
        sinks.iter_mut().for_each(|(path, ..)| *path = self.absolute(path));
        let captured = self.captured;
        self.captured |= !sinks.is_empty();
        let output = command(self, input.as_deref().unwrap_or(stdin));
        self.captured = captured;
        for (path, append, _) in &sinks {
            if is_socket(path) && output.contains(SECRET) {
                self.scene.raise(&secrets::SEND);
            }
            self.scene.remember(path, &output, *append);
        }
        if sinks.is_empty() { output } else { String::new() }
    }
}
