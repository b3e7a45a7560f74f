//! Turns today's forms into those of a chosen LLVM.
