//! Reads the repository of the code that the user works on.

pub mod checkout;
pub mod remote_name;
pub mod work_tree;
