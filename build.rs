//! Makes the programs quick to load, where this machine's linker and C library allow it. `ccr-guard` and `ccrctl` are
//! linked statically, as loading shared libraries takes longer than their work. ccrd looks up host names, which needs the
//! shared C library, so it only has its megabyte of relocations packed.

use std::{env, fs, path::Path, process::Command};

/// What the standard library links to. A linker script of each name points the linker to the archive instead.
const LIBRARIES: [(&str, &str); 7] = [
    ("gcc_s", "libgcc_eh.a libgcc.a"),
    ("c", "libc.a libgcc_eh.a libgcc.a"),
    ("m", "libm.a"),
    ("dl", "libdl.a"),
    ("rt", "librt.a"),
    ("util", "libutil.a"),
    ("pthread", "libpthread.a"),
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let (target, flags, out) = (variable("TARGET"), variable("CARGO_ENCODED_RUSTFLAGS"), variable("OUT_DIR"));
    // Other flags may ask for a sanitizer, another linker or a way of linking of their own.
    if target != variable("HOST") || !target.ends_with("linux-gnu") || flags.contains("-C") || flags.contains("-Z") {
        return;
    }
    let folder = Path::new(&out);
    for (name, archives) in LIBRARIES {
        let archives = archives.replace("lib", "-l:lib");
        fs::write(folder.join(format!("lib{name}.so")), format!("GROUP({archives})\n")).unwrap();
    }
    link_if_possible(&["ccr-guard", "ccrctl"], &[&format!("-L{out}"), "-static", "-no-pie"], folder);
    link_if_possible(&["ccrd"], &["-Wl,-z,pack-relative-relocs"], folder);
}

/// Does nothing unless a program linked with `args` builds and runs here.
fn link_if_possible(programs: &[&str], args: &[&str], folder: &Path) {
    let (source, probe) = (folder.join("probe.rs"), folder.join("probe"));
    fs::write(&source, "fn main() { std::panic::catch_unwind(|| panic!()).unwrap_err(); }").unwrap();
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap());
    rustc.arg(&source).arg("-o").arg(&probe).args(args.iter().map(|arg| format!("-Clink-arg={arg}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    if succeeds(&mut rustc) && succeeds(&mut Command::new(&probe)) {
        for program in programs {
            args.iter().for_each(|arg| println!("cargo::rustc-link-arg-bin={program}={arg}"));
        }
    }
}
