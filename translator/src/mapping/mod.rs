//! How the IR and SPIR-V correspond, as tables that both directions read.

pub mod attributes;
pub mod callees;
pub mod debug;
pub mod friendly;
pub mod intrinsics;
pub mod loops;
pub mod mangling;
pub mod memory;
pub mod metadata;
pub mod opencl;
pub mod operations;
pub mod signatures;

/// Declares a function for each direction from rows of `left <=> right`. Both are a `match`, so
/// nothing is built at start-up, and a repeated row fails to compile.
macro_rules! two_way {
    ($(#[$doc:meta])* $lower:ident, $lift:ident: $left:ty, $right:ty {
        $($($l:ident)::+ <=> $($r:ident)::+,)*
    }) => {
        $(#[$doc])*
        #[inline]
        pub fn $lower(left: $left) -> Option<$right> {
            #[deny(unreachable_patterns)]
            match Some(left) {
                $(Some($($l)::+) => Some($($r)::+),)*
                _ => None,
            }
        }

        #[inline]
        pub fn $lift(right: $right) -> Option<$left> {
            #[deny(unreachable_patterns)]
            match Some(right) {
                $(Some($($r)::+) => Some($($l)::+),)*
                _ => None,
            }
        }
    };
}
pub(crate) use two_way;
