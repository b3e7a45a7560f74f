//! Links the command statically on GNU/Linux, which takes a third off the time of a small job.
//!
//! `crt-static` would do this, but it applies to every crate, and so rules out the C library and
//! procedural macros. Link arguments can be kept to the command.
//!
//! A release build also has its functions ordered by `start_up.ld`, which takes off another sixth.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Each library that rustc asks for in its shared form, and the archives that stand in for it.
const STAND_INS: [(&str, &[&str]); 3] = [
    ("libgcc_s.so", &["libgcc_eh.a", "libgcc.a"]),
    ("libm.so", &["libm.a"]),
    ("libc.so", &["libc.a", "libgcc_eh.a", "libgcc.a"]),
];

const ORDER: &str = "start_up.ld";
const OPT_OUT: &str = "SPV_TRANSLATE_DYNAMIC";

/// The compiler repeats the name of a file that it cannot find.
fn find(archive: &str) -> Option<String> {
    let output = Command::new("cc").arg(format!("-print-file-name={archive}")).output().ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    Path::new(path.trim()).is_absolute().then(|| format!("\"{}\"", path.trim()))
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed={OPT_OUT}");
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_native = variable("TARGET") == variable("HOST") && variable("RUSTC_LINKER").is_empty();
    if !is_native || !variable("TARGET").ends_with("linux-gnu") || !variable(OPT_OUT).is_empty() {
        return Ok(());
    }
    // gold and mold take no such script.
    if variable("PROFILE") == "release" && !variable("CARGO_ENCODED_RUSTFLAGS").contains("-ld") {
        println!("cargo::rerun-if-changed={ORDER}");
        let script = Path::new(&variable("CARGO_MANIFEST_DIR")).join(ORDER);
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    let folder = PathBuf::from(variable("OUT_DIR"));
    for (shared, archives) in STAND_INS {
        // Some distributions ship the archives apart; the command is then linked as usual.
        let Some(paths) = archives.iter().map(|&name| find(name)).collect::<Option<Vec<_>>>()
        else {
            return Ok(());
        };
        fs::write(folder.join(shared), format!("GROUP({})", paths.join(" ")))?;
    }
    println!("cargo::rustc-cfg=static_glibc");
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}
