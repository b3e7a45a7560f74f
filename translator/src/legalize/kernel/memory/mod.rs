//! Settles where memory is, and how it is laid out.

mod layout;
mod long_constants;
mod retype;
mod space_flow;
mod spaces;
mod specialize;

pub use layout::keep_layout;
pub use spaces::infer_address_spaces;
