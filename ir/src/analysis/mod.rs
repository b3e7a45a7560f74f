//! Facts about a function that passes share.
