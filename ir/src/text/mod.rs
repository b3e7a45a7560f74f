//! LLVM's text syntax.
