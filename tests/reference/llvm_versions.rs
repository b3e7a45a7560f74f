//! Bitcode from several LLVMs reads as their text does, and each reads what we write for it.

use crate::common::files;
use crate::tools::{compile, filter, llvm, translate, verify};

const VERSIONS: [u32; 3] = [15, 19, 22];

/// Each test program as each clang compiles it, with debug info.
fn programs() -> impl Iterator<Item = (u32, Vec<u8>)> {
    files("kernels", &["cl"]).into_iter().flat_map(|path| {
        println!("{path:?}");
        let source = std::fs::read(path).unwrap();
        [19, 22].map(|version| {
            (version, compile(version, &["--target=spir64", "-cl-std=CL2.0", "-O2", "-g"], &source))
        })
    })
}

/// Without the comments that tell of use-lists and file names.
fn code(text: &str) -> Vec<&str> {
    text.lines()
        .map(|line| line.split(" ; ").next().unwrap().trim_end())
        .filter(|line| !line.starts_with(';'))
        .collect()
}

#[test]
fn bitcode_reads_as_its_text_does() {
    for (producer, text) in programs() {
        let oldest = translate(&["--rewrite", "--llvm-version=15"], &text);
        for (version, text) in [(producer, text), (15, oldest)] {
            let bitcode = filter(llvm(version, "llvm-as").args(["-", "-o", "-"]), &text);
            let disassembled = filter(llvm(version, "llvm-dis").args(["-", "-o", "-"]), &bitcode);
            let [ours, expected] =
                [bitcode, disassembled].map(|input| verify(22, &translate(&["--rewrite"], &input)));
            assert_eq!(code(&ours), code(&expected), "from LLVM {version}");
        }
    }
}

#[test]
fn each_llvm_reads_the_same_from_our_text_and_our_bitcode() {
    for (_, text) in programs() {
        for version in VERSIONS {
            let wanted = format!("--llvm-version={version}");
            let [as_text, as_bitcode] = ["--emit=ll", "--emit=bc"]
                .map(|form| verify(version, &translate(&["--rewrite", &wanted, form], &text)));
            assert_eq!(code(&as_text), code(&as_bitcode), "for LLVM {version}");
        }
    }
}
