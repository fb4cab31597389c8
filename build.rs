//! Links `ccr-guard` and `ccrctl` statically where the C library allows it. Loading shared libraries takes longer than
//! their work. ccrd looks up host names, which needs the shared C library.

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
    for arg in static_link_args().unwrap_or_default() {
        println!("cargo::rustc-link-arg-bin=ccr-guard={arg}");
        println!("cargo::rustc-link-arg-bin=ccrctl={arg}");
    }
}

/// `None` unless a program linked with these arguments builds and runs here.
fn static_link_args() -> Option<[String; 3]> {
    let is_native = env::var("TARGET").ok()? == env::var("HOST").ok()?;
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    // Other flags may ask for a sanitizer, another linker or a way of linking of their own.
    if !is_native || !env::var("TARGET").ok()?.ends_with("linux-gnu") || flags.contains("-C") || flags.contains("-Z") {
        return None;
    }
    let out = env::var("OUT_DIR").ok()?;
    let folder = Path::new(&out);
    for (name, archives) in LIBRARIES {
        let archives = archives.replace("lib", "-l:lib");
        fs::write(folder.join(format!("lib{name}.so")), format!("GROUP({archives})\n")).ok()?;
    }
    let args = [format!("-L{out}"), "-static".to_owned(), "-no-pie".to_owned()];
    let (source, program) = (folder.join("probe.rs"), folder.join("probe"));
    fs::write(&source, "fn main() { std::panic::catch_unwind(|| panic!()).unwrap_err(); }").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(&source).arg("-o").arg(&program).args(args.iter().map(|arg| format!("-Clink-arg={arg}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    (succeeds(&mut rustc) && succeeds(&mut Command::new(&program))).then_some(args)
}
