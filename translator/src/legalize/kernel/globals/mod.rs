//! Leaves only the globals that SPIR-V has, and gives them their first values.

mod constructors;
mod evaluate;
mod initializers;
mod prepare;

pub use constructors::lower_constructors;
pub use initializers::legalize_initializers;
pub use prepare::prepare_globals;
