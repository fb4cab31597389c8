//! A day's work with the real Claude Code, from the owner's phone to a spare number. `--nocapture` prints the chat.

use crate::{install, request_id, transcript::Chat};
use ccr_testkit::{
    agents::Agent,
    installation::{Installation, Running, git},
    model::{Model, Step},
    ntfy::Ntfy,
    openai::{OpenAi, Reply},
    whatsapp::{Phone, Post, Received, Shown},
};
use serde_json::json;
use std::{fs, os::unix::fs::DirBuilderExt, path::PathBuf};

const TOKEN: &str = "export function rotate(session) {\n  return { access: mint(session.user) };\n}\n";
const PUSH: &str = "git push origin fix/refresh";
const RESUMED: &str = "make exactly the same call again";
const DIAGNOSIS: &str = "## Why people are signed out\n\n`rotate` **drops the refresh token**:\n\n\
    ```js\nreturn { access: mint(session.user) };\n```\n\n\
    | Token | Lasts | Kept |\n|---|---|---|\n| access | 15 min | yes |\n| refresh | 30 days | no |\n\n\
    - It hits everyone at their *second* rotation.\n- See [RFC 6749](https://example.com/rfc6749).";

struct Day {
    ccrd: Option<Running>,
    ccr: Installation,
    chat: Chat,
    model: Model,
    listener: OpenAi,
    ntfy: Ntfy,
    origin: PathBuf,
}

#[test]
#[ignore = "needs Claude Code"]
fn a_days_work_is_done_from_the_phone() {
    let mut day = Day::dawn();
    day.asks_why();
    day.shows_and_tells();
    day.chooses_and_waits();
    day.allows_a_push();
    let answer = day.types_the_id_for_a_delete();
    day.runs_two_sessions(&answer);
    day.allows_for_the_session();
    day.allows_after_a_reboot();
    day.allows_in_vain_after_a_reboot();
    day.was_rung_with_headlines_alone();
}

#[track_caller]
fn reads(message: &Received, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.text().unwrap().contains(part)), "{parts:?} in {message:?}");
}

fn commit(file: &str, line: &str, message: &str) -> Step {
    Step::shell(format!("echo '{line}' >> {file} && git add {file} && git commit -qm '{message}'"))
}

impl Day {
    fn dawn() -> Self {
        let (mut ccr, model, listener, ntfy) = (install(), Model::start(), OpenAi::start(), Ntfy::start());
        let (chat, origin) = (Chat::new(ccr.whatsapp(), "15550002222"), ccr.repository());
        fs::write(ccr.project.join("token.js"), TOKEN).unwrap();
        for args in [&["add", "."][..], &["commit", "-qm", "Rotate tokens"], &["push", "-q"]] {
            git(&ccr.project, args);
        }
        ccr.configure(&format!(
            "[agent]\n{}\n[whatsapp]\nspare_number = true\nowners = [\"+1 555 000 2222\"]\npace = \"400ms\"\n\
             [alerts]\nntfy = {:?}\n[transcription]\nbase_url = {:?}\nmodel = \"whisper-1\"\n",
            Agent::Claude.setup(&ccr.home, &model).toml(),
            ntfy.topic(),
            listener.url(),
        ));
        let ccrd = Some(ccr.start());
        ccr.ctl(["project", "add", "shop", "."]);
        ccr.pair(&chat.phone);
        ccr.session_is("main", "idle");
        Self { ccrd, ccr, chat, model, listener, ntfy, origin }
    }

    /// Sends a prompt, which the model answers with `steps`.
    fn ask(&self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> String {
        self.model.on(prompt, steps);
        self.chat.say(prompt)
    }

    #[track_caller]
    fn sees(&self, words: &str) -> Received {
        self.chat.phone.expect_text(words)
    }

    fn is_pushed(&self) -> bool {
        git(&self.origin, &["rev-parse", "fix/refresh"]) == git(&self.ccr.project, &["rev-parse", "HEAD"])
    }

    fn reboot(&mut self) {
        // A message that is not yet acknowledged would be sent again.
        self.ccr.status_when("nothing waits to be sent", |status| status["link"]["outbox"] == 0);
        self.ccrd.take().unwrap().kill();
        self.chat.note("the machine reboots");
        let runtime = self.ccr.root().join(format!("run-{}", fastrand::u32(..)));
        fs::DirBuilder::new().mode(0o700).create(&runtime).unwrap();
        self.ccr.env.insert("XDG_RUNTIME_DIR".to_owned(), runtime.display().to_string());
        self.ccrd = Some(self.ccr.start());
    }

    fn asks_why(&self) {
        let prompt = self.ask(
            "Why do people get signed out?",
            [Step::shell("grep -n mint token.js > findings.md"), Step::say(DIAGNOSIS)],
        );
        self.chat.phone.expect_reaction(&prompt, "👀");
        self.chat.phone.expect_reaction(&prompt, "✅");
        let answer = self.sees("signed out");
        reads(&answer, &["*drops the refresh token*", "return { access: mint(session.user) };", "refresh  30 days"]);
        assert!(!["**", "##", "|---", "```js"].iter().any(|mark| answer.text().unwrap().contains(mark)), "{answer:?}");
    }

    fn shows_and_tells(&self) {
        let path = self.ccr.home.join(".local/share/ccr/sessions/main/2-attachment.jpeg");
        let look = Step::tool("Read", json!({ "file_path": path }));
        self.model.on("This is what they see", [look, Step::say("That is the same bug: the page gets a 401.")]);
        let picture = include_bytes!("../../supervisor/web/assets/icon.png");
        self.chat.post(Post::image(picture, "This is what they see"));
        self.sees("the same bug");
        assert!(self.model.heard("This is what they see").mentions(path.to_str().unwrap()));
        self.model.request(|request| request.has_image());

        self.listener.script_transcripts([Reply::text("How many people does it affect?")]);
        self.model.on("How many people", [Step::say("Everyone who stays for over half an hour.")]);
        self.chat.post(Post::voice(b"OggS"));
        self.sees("I heard: \"How many people does it affect?\"");
        self.sees("over half an hour");
        assert_eq!(self.listener.uploads()[0].audio, b"OggS");
    }

    fn chooses_and_waits(&self) {
        let question = Step::question("What should happen to the refresh token?", &["Issue a new one", "Keep it"]);
        let plan = Step::plan("# Keep the refresh token\n\n- Carry it over in `rotate`\n- Add a test");
        let work = [
            Step::shell("git switch -qc fix/refresh && sed -i 's/user) }/user), refresh: session.refresh }/' token.js"),
            Step::write(self.ccr.project.join("token.test.js"), "assert(rotate({ refresh: 'r' }).refresh === 'r');\n"),
            Step::shell("rm findings.md && git add . && git commit -qm 'Keep the refresh token on rotation'").held(),
            Step::say("Fixed on `fix/refresh`, with a test."),
        ];
        self.ask("Fix it, but plan first", [question].into_iter().chain(plan).chain(work));
        let asked = self.sees("main asks");
        reads(&asked, &["1. Issue a new one", "2. Keep it"]);
        self.chat.phone.expect_reaction(&self.chat.reply(&asked, "2"), "✅");
        self.model.heard("\"Keep it\"");
        let planned = self.sees("has a plan");
        reads(&planned, &["Carry it over", "1. Go ahead"]);
        self.chat.reply(&planned, "1");

        let edit = |words: &'static str| {
            self.chat.phone.expect(words, &|it| matches!(&it.shown, Shown::Edit { text, .. } if text.contains(words)))
        };
        let Shown::Edit { of: status, .. } = edit("Now: Write token.test.js").shown else { unreachable!() };
        self.model.release();
        self.sees("with a test");
        let ended =
            |it: &Received| matches!(&it.shown, Shown::Edit { of, text } if *of == status && text.contains("worked"));
        self.chat.phone.expect("the last edit", &ended);
        let since = self.chat.phone.seen().received.into_iter().filter(|it| it.at > asked.at);
        assert!(since.filter(|it| it.text().is_some_and(|text| text.contains("is working"))).count() <= 1);

        self.chat.say("/ccr dif");
        self.sees("Did you mean diff?");
        self.chat.say("/ccr diff");
        let patch =
            |it: &Received| matches!(&it.shown, Shown::Document { text, .. } if text.contains("+assert(rotate"));
        self.chat.phone.expect("the diff", &patch);
    }

    fn allows_a_push(&self) {
        self.ask("Push it", [Step::shell(PUSH), Step::say("Pushed `fix/refresh`.")]);
        let prompt = self.sees("main wants to push");
        reads(&prompt, &[PUSH, "New branch, 1 commit: \"Keep the refresh token on rotation\"", "2 files, +2 -1"]);
        assert_eq!(git(&self.origin, &["branch", "--list", "fix/refresh"]), "");
        self.chat.post(Post::reaction(&prompt.id, "👍🏽"));
        self.sees("Pushed");
        assert!(self.is_pushed());
        self.chat.reply(&prompt, "No");
        self.sees("was already allowed");
    }

    fn types_the_id_for_a_delete(&self) -> Received {
        // Made at the desk while the agent is idle, so they are not its own scratch work.
        let exports = self.ccr.project.join("exports");
        fs::create_dir(&exports).unwrap();
        for month in ["jan", "feb", "mar"] {
            fs::write(exports.join(format!("{month}.csv")), "order,total\n".repeat(2000)).unwrap();
        }
        self.ask("Tidy up the old exports", [Step::shell("rm -rf exports"), Step::say("The exports are gone.")]);
        let prompt = self.sees("rm -rf exports");
        reads(&prompt, &["3 files, 72", "Not saved in git", "can't be undone"]);
        self.chat.post(Post::reaction(&prompt.id, "👍"));
        self.sees("needs the id");
        assert!(exports.exists());
        self.chat.say(&format!("Allow {}", request_id(&prompt)));
        let answer = self.sees("are gone");
        assert!(!exports.exists());
        answer
    }

    fn runs_two_sessions(&self, from_main: &Received) {
        let notes = commit("README.md", "Open 9 to 5.", "Give the opening hours");
        let push = Step::shell("git push origin HEAD:refs/heads/hours");
        self.model.on("opening hours to the README", [notes, push, Step::say("The hours are on the branch `hours`.")]);
        self.chat.say("/ccr new —project shpo Add our opening hours to the README");
        self.sees("Did you mean shop?");
        self.chat.say("/ccr new —project shop Add our opening hours to the README");
        let second = self.sees("shop wants to push");
        assert_ne!(self.ccr.session("shop")["dir"], self.ccr.session("main")["dir"]);
        assert_eq!(fs::read_to_string(self.ccr.project.join("README.md")).unwrap(), "# Shop\n");

        let steps = [Step::shell("git push origin fix/refresh:main"), Step::say("Understood. I left `main` alone.")];
        self.model.on("Get the fix released", steps);
        self.chat.reply(from_main, "Get the fix released");
        let first = self.sees("fix/refresh:main");
        self.chat.say("Status");
        reads(&self.sees("WhatsApp: up"), &[&request_id(&first), &request_id(&second)]);
        let released = git(&self.origin, &["rev-parse", "main"]);
        self.chat.reply(&first, "No, it needs a review first");
        self.sees("main: Understood");
        self.model.heard("it needs a review first");
        assert_eq!(git(&self.origin, &["rev-parse", "main"]), released);
        self.chat.reply(&second, "Yes");
        let done = self.sees("shop: The hours");
        assert_eq!(git(&self.origin, &["log", "-1", "--format=%s", "hours"]), "Give the opening hours");

        self.chat.say("Use main");
        self.sees("Now talking to main");
        self.model.on("Which hours", [Step::say("9 to 5.")]);
        self.chat.reply(&done, "Which hours did you put?");
        self.sees("shop: 9 to 5.");
    }

    fn allows_for_the_session(&self) {
        let steps = [
            commit("token.js", "// Rotates every 15 minutes.", "Say how often tokens rotate"),
            Step::shell(PUSH),
            commit("token.test.js", "// Covers rotation.", "Say what the test covers"),
            Step::shell(PUSH),
            Step::say("Both comments are pushed."),
        ];
        self.ask("Comment both files, and push as you go", steps);
        self.chat.say(&format!("Allow {} always", request_id(&self.sees("main wants to push"))));
        self.sees("Both comments");
        assert!(self.is_pushed());
    }

    fn allows_after_a_reboot(&mut self) {
        let push = || Step::shell("git push origin fix/refresh:staging");
        self.ask("Put it on staging", [push()]);
        let old = self.sees("fix/refresh:staging");
        self.reboot();
        reads(&self.sees("main was cut off"), &[&request_id(&old)]);
        self.model.on(RESUMED, [push(), push(), Step::say("It is on staging.")]);
        self.chat.post(Post::reaction(&old.id, "👍"));
        assert!(self.model.heard(RESUMED).mentions("Why do people get signed out?"), "the conversation is resumed");

        let again = self.sees("fix/refresh:staging");
        assert_eq!(git(&self.origin, &["rev-parse", "staging"]), git(&self.ccr.project, &["rev-parse", "HEAD"]));
        assert_ne!(request_id(&again), request_id(&old), "the grant works once");
        self.chat.post(Post::reaction(&again.id, "👎"));
        self.sees("It is on staging.");
    }

    fn allows_in_vain_after_a_reboot(&mut self) {
        self.ask("And on the demo site", [Step::shell("git push origin fix/refresh:demo")]);
        let old = request_id(&self.sees("fix/refresh:demo"));
        self.reboot();
        self.sees("main was cut off");
        self.model.on(RESUMED, [Step::shell("git push origin fix/refresh:preview"), Step::say("I pushed nothing.")]);
        self.chat.say(&format!("/ccr allow {old}"));
        self.chat.reply(&self.sees("fix/refresh:preview"), "no");
        self.sees("I pushed nothing.");
        reads(&self.sees("did not use your yes"), &[&old, "fix/refresh:demo"]);
        assert_eq!(git(&self.origin, &["branch", "--list", "demo", "preview"]), "");
    }

    fn was_rung_with_headlines_alone(&self) {
        let headlines = ["main has a question", "main needs your approval", "shop needs your approval"];
        headlines.iter().for_each(|headline| drop(self.ntfy.rings(headline)));
        let rung = self.ntfy.messages();
        assert!(rung.iter().all(|text| headlines.contains(&text.as_str())), "{rung:?}");
    }
}
