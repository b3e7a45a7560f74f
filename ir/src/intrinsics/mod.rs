//! LLVM's intrinsics: their names, types and attributes.
