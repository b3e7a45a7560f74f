//! Translation between LLVM IR and SPIR-V.
