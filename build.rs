//! Links the binary at a fixed address on Linux. Relocating its tables (HTML entities, Unicode) would
//! copy a megabyte at every start, and hooks start on every prompt and tool call.

fn main() {
    let target = |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
