//! Turns old intrinsics and forms into today's.
