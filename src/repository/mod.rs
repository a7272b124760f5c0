//! What can be learnt of a checkout: from its `.git` folder, from git itself, and from its manifests.

pub mod checkout;
pub mod git;
pub mod manifest;
pub mod naming;
