//! Commands that run on another machine or in a container, and the big clouds' command lines.

use super::{Call, owned};
use crate::{
    files::{Change, within},
    options::Options,
    rules::{cloud, containers, pattern::only_rehearses},
    shell::Shell,
    text::{DOWNLOAD, UNKNOWN, known, listed},
};

const SSH_FLAGS: &str = "-b -B -c -D -e -E -F -i -I -J -l -L -m -o -O -p -Q -R -S -w -W";
const DOCKER_FLAGS: &str = "-H -c -f -p --host --context --config --log-level --file --project-name --profile \
    --env-file --project-directory";
const RUN_FLAGS: &str = "-e -v -p -u -w -m -h -l --env --env-file --volume --volumes-from --mount --publish --user \
    --workdir --name --network --net --entrypoint --platform --memory --cpus --hostname --label --restart --add-host \
    --cap-add --cap-drop --device --gpus --pid --ipc --pull --shm-size --tmpfs --ulimit --security-opt --link --dns \
    --index --expose --log-driver --health-cmd --group-add --userns --runtime";
const CLOUD_FLAGS: &str = "--profile --region --output --query --endpoint-url --color --cli-read-timeout --ca-bundle \
    --project --zone --format --filter --account --configuration --subscription --name --resource-group --command \
    --context -n -g -o";

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    let after_dashes = || Some(&call.args[call.args.iter().position(|arg| arg == "--")? + 1..]);
    match call.program {
        "ssh" | "mosh" | "autossh" => {
            let (_, rest) = Options::leading(call.args, SSH_FLAGS);
            let (_, command) = Options::leading(rest.get(1..)?, SSH_FLAGS);
            shell.send(&call.unknown_output());
            let words = if command.is_empty() { owned(&["sh"]) } else { owned(&["sh", "-c", &command.join(" ")]) };
            Some(shell.elsewhere(&words, call.stdin))
        }
        "sshpass" => Some(shell.call(Options::leading(call.args, "-p -f -d").1, call.stdin)),
        "docker-compose" => Some(shell.call(&[&owned(&["docker", "compose"]), call.args].concat(), call.stdin)),
        "docker" => docker(shell, call),
        "kubectl" | "lxc" | "incus" | "multipass" if call.args.iter().any(|arg| arg == "exec") => {
            let unmarked = || Options::leading(call.args.split(|arg| arg == "exec").nth(1)?, "-n -c").1.get(1..);
            Some(shell.elsewhere(after_dashes().or_else(unmarked)?, call.stdin))
        }
        "heroku" if call.args.first()? == "run" => {
            let line = Options::leading(&call.args[1..], "-a -r --app --remote").1.join(" ");
            Some(shell.elsewhere(&owned(&["sh", "-c", &line]), call.stdin))
        }
        "fly" | "vagrant" if call.args.first()? == "ssh" => {
            let line = Options::parse(call.args, "-C -c --command").value("-C -c --command")?;
            Some(shell.elsewhere(&owned(&["sh", "-c", line]), call.stdin))
        }
        "aws" | "gcloud" | "az" | "doctl" | "hcloud" | "linode-cli" | "scw" | "oci" | "ibmcloud" | "openstack"
        | "civo" => Some(big_cloud(shell, call)),
        _ => None,
    }
}

impl Shell<'_> {
    fn elsewhere(&mut self, words: &[String], stdin: &str) -> String {
        let outer = std::mem::replace(&mut self.scene.remote, true);
        let output = self.subshell(|shell| {
            shell.variables.set("PWD", UNKNOWN);
            shell.call(words, stdin)
        });
        self.scene.remote = outer;
        output
    }
}

fn docker(shell: &mut Shell, call: &Call) -> Option<String> {
    let mut rest = Options::leading(call.args, DOCKER_FLAGS).1;
    if listed("compose container", rest.first()?) {
        rest = Options::leading(&rest[1..], DOCKER_FLAGS).1;
    }
    let (subcommand, args) = rest.split_first()?;
    if subcommand == "stop" && !args.iter().all(|arg| known(arg)) {
        shell.scene.raise(&containers::REMOVE);
    }
    if let ("cp", [from, to]) = (subcommand.as_str(), &Options::parse(args, "").operands[..]) {
        if from.contains(':') { shell.change(to, Change::Overwrite) } else { drop(shell.read_tree(from)) }
    }
    if !listed("run exec create", subcommand) {
        return None;
    }
    let (options, rest) = Options::leading(args, RUN_FLAGS);
    let mut has_power = options.has("--privileged") || options.value("--pid") == Some("host");
    let bound = options.values("--mount").into_iter().flat_map(|mount| mount.split(','));
    let bound = bound.filter_map(|field| field.strip_prefix("source=").or(field.strip_prefix("src=")));
    let volumes = options.values("-v --volume").into_iter().filter_map(|volume| Some(volume.split_once(':')?.0));
    for source in volumes.chain(bound).filter(|source| source.starts_with(['/', '.'])) {
        let real = shell.scene.resolve(&shell.absolute(source), true);
        has_power |= within(&shell.scene.roots().home, &real) || real == "/etc" || real.ends_with("docker.sock");
        shell.read_tree(source);
    }
    if has_power {
        shell.scene.raise(&containers::PRIVILEGED);
    }
    let words = [&owned(options.value("--entrypoint").as_slice()), rest.get(1..)?].concat();
    Some(shell.elsewhere(&words, call.stdin))
}

fn big_cloud(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, CLOUD_FLAGS);
    let is_reading =
        |word: &&str| listed("list list-* show show-* describe get get-* read ls cat tail logs help", word);
    let changes = match (call.program, &options.operands[..]) {
        ("aws", [service, verb, rest @ ..]) => {
            !listed("s3 configure help history", service) && !listed(cloud::AWS_READS, verb) && rest != ["help"]
        }
        ("aws", _) | (_, []) => false,
        (_, [group, ..]) if listed(cloud::CLOUD_LOCAL, group) => false,
        ("gcloud", ["deploy", words @ ..]) | (_, words) => {
            // In `az snapshot list` the word before the verb is a noun.
            let end = words.iter().position(is_reading).map_or(words.len(), |at| at.saturating_sub(1));
            words[..end].iter().any(|word| listed(cloud::CLOUD_WRITES, word))
        }
    };
    let is_request = options.operands.first() == Some(&"rest")
        && call.args.iter().any(|it| listed("put post patch delete", &it.to_lowercase()));
    if (changes || is_request) && !only_rehearses(call.program, call.args) {
        shell.scene.raise(&cloud::CHANGE);
    }
    if let Some(line) = options.value("--command") {
        shell.elsewhere(&owned(&["sh", "-c", line]), "");
    }
    if let ["s3" | "storage", "cp" | "mv" | "sync" | "rsync", from, to, ..] = options.operands[..] {
        shell.cloud_copy(from, to, call.stdin);
    }
    if options.operands.contains(&"-") { DOWNLOAD.into() } else { UNKNOWN.into() }
}
