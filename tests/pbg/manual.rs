//! The generated pages.

use crate::sandbox::Sandbox;

#[test]
fn the_command_reference_is_current() {
    let page = Sandbox::new().ok(&["man", "--markdown"]);
    assert!(page == include_str!("../../docs/cli.md"), "run `pbg man --markdown >docs/cli.md`");
}
