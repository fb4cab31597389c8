//! Scripts, recipes and aliases that are about to run.

use crate::Home;
use ccr_guard_hook::Verdict::*;

#[test]
fn a_shell_script_is_judged_for_the_job_that_its_arguments_choose() {
    let home = Home::new();
    let script = "#!/usr/bin/env bash\nset -euo pipefail\ncd \"$(dirname \"$0\")/..\"\ncase \"${1:-test}\" in\n  \
        test) cargo test ;;\n  ship) git push ;;\n  clean) rm -rf \"$2\" ;;\n  *) ./bin/do test ;;\nesac\n";
    home.write("bin/do", script);
    home.write("deploy.sh", "echo nothing yet\n");
    home.expect(Pass, ["bin/do", "./bin/do test", "bash bin/do clean dist", "bin/do other", "sh deploy.sh"]);
    home.expect(Ask, ["bin/do ship", "cd bin && ./do clean .", "cat bin/do | bash -s ship; bin/do ship"]);
    home.expect(Block, ["bin/do clean ~"]);
    assert_eq!(home.shell("bin/do ship").findings[0].part, "git push (in do)");
}

#[test]
fn package_scripts_are_followed_with_their_hooks_and_arguments() {
    let home = Home::new();
    let scripts = r#"{"scripts": {"test": "jest", "ship": "npm test && npm run up", "up": "vercel --prod",
        "deploy": "echo no", "version-bump": "tsc", "postversion-bump": "git push",
        "clean": "rimraf", "again": "npm run again"}}"#;
    home.write("package.json", scripts);
    home.write("src/a.js", "");
    home.expect(Pass, ["npm test", "npm run deploy", "yarn clean dist", "npm run again", "npm install"]);
    home.expect(
        Ask,
        ["npm run ship", "cd src && pnpm ship", "bun run version-bump", "npm run ship --dry-run", "run-s test up"],
    );
    home.expect(Block, ["npm run clean -- ~"]);
}

#[test]
fn make_recipes_are_followed_through_variables_and_prerequisites() {
    let home = Home::new();
    let makefile = "OUT ?= build\nSRC = a.c b.c\nOBJ := $(SRC:.c=.o)\n.PHONY: all\nall: $(OBJ)\n\t$(CC) -o $@ $^\n\
        clean:\n\t-$(RM) -r $(OUT) $(OBJ)\ninclude more.mk\nship: all upload\n\
        again:\n\t@$(MAKE) ship\nloop:\n\tfor f in a; do \\\n\techo $$f; done\n";
    home.write("Makefile", makefile);
    home.write("more.mk", "upload: ; docker push shop\n");
    home.expect(Pass, ["make", "make -j4 clean all loop", "make -n ship"]);
    home.expect(Ask, ["make ship", "make again", "make clean OUT=../other"]);
    home.expect(Block, ["make clean OUT=/"]);
}

#[test]
fn just_recipes_are_followed_through_parameters_and_aliases() {
    let home = Home::new();
    let justfile = "remote := \"origin\"\nalias s := ship\n\ntest:\n  cargo test\n\n\
        ship: test\n  git push {{remote}}\n\nclean dir='dist':\n  rm -rf {{ dir }}\n";
    home.write("justfile", justfile);
    home.expect(Pass, ["just", "just clean", "just --list"]);
    home.expect(Ask, ["just ship", "just s"]);
    home.expect(Block, ["just clean /etc"]);
}

#[test]
fn git_aliases_are_resolved() {
    let home = Home::new();
    home.git(&["config", "alias.undo", "reset --hard"]);
    home.git(&["config", "alias.st", "status -s"]);
    home.git(&["config", "--global", "alias.wipe", "!f() { rm -rf \"$1\"; }; f"]);
    home.expect(Pass, ["git st", "git wipe dist"]);
    home.expect(Ask, ["git undo", "git config alias.p push && git p"]);
    home.expect(Block, ["git wipe ~"]);
}

#[test]
fn a_new_version_runs_its_hooks() {
    let home = Home::new();
    home.write("package.json", r#"{"scripts": {"postversion": "git push --follow-tags"}}"#);
    home.expect(Ask, ["npm version patch", "pnpm version minor"]);
    home.expect(Pass, ["npm version"]);
}
